--allow HOSTNQN
  A host that may connect. It may be repeated, and needs a key, ``--tls`` or ``--trusted-network``.

--allow-any
  Let in every host that can reach the port.

--trusted-network
  Accept the hosts of ``--allow`` in clear text. A key then is for DH-HMAC-CHAP, and without one
  anybody can pass for such a host.

--writable
  Let hosts write to the devices.

--read-only
  Fail every write, which is the default.
