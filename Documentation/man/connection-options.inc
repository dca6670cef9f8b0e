.. include:: lane-options.inc

-q HOSTNQN, --hostnqn HOSTNQN
  This host's name. The default is in ``/etc/nvme/hostnqn``, or else is derived from the
  machine's UUID, its ID or its host name.

--key FILE
  Encrypt, with the key that the export has for this host.

--no-tls
  Use that key for DH-HMAC-CHAP instead, as an export with ``--trusted-network`` does. RDMA implies
  it.

--tls
  Encrypt, with the key in the kernel's keyring.

-S FILE, --dhchap-secret FILE
  The file with this host's DH-HMAC-CHAP secret.

-C FILE, --dhchap-ctrl-secret FILE
  The file with the secret that the target must prove.
