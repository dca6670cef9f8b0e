--allow HOSTNQN
  A host that may connect. It may be repeated.

--allow-any
  Let in every host that can reach the port.

--writable
  Let hosts write to the devices.

--read-only
  Fail every write, which is the default.
