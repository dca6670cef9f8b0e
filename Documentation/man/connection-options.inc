--lanes <N|auto>
  How many controllers the connection has: 1 to 64, or ``auto``, which is the default.

-q HOSTNQN, --hostnqn HOSTNQN
  This host's name. The default is in ``/etc/nvme/hostnqn``, or else is derived from the
  machine's UUID, its ID or its host name.

-w ADDR, --host-traddr ADDR
  The source address. Give one for all rails, one for each, or several for one target address.

-f NAME, --host-iface NAME
  The interface or VRF that TCP leaves by, given as often as ``-w`` may be. Under
  ``ip vrf exec``, the default is that VRF.

--no-digest
  Do not checksum headers and data on TCP. Without this option, lanes that lack digests are
  replaced; see Documentation/security.rst.

-g, --hdr-digest
  Checksum headers and data, which is the default.

-G, --data-digest
  The same as ``-g``.

--tls
  Encrypt, with the key in the kernel's keyring.

-S FILE, --dhchap-secret FILE
  The file with this host's DH-HMAC-CHAP secret.

-C FILE, --dhchap-ctrl-secret FILE
  The file with the secret that the target must prove.
