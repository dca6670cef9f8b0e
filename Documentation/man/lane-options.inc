--lanes <N|auto>
  How many controllers the connection has: 1 to 64, or ``auto``, which is the default.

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
