.. include:: limit-options.inc

The options of a connection apply to every URL, which itself gives the NQN, the port, the transport
and the first address. Without a URL they are refused, except for **--no-digest**, which then
accepts a device whose connection has no digests. **--lanes** does not change a connection that was
made to stay.

-a ADDR, --traddr ADDR
  Another address of the same target, for another rail. It may be repeated. All URLs must then name
  one export.

.. include:: connection-options.inc
