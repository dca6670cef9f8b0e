-n NQN, --nqn NQN
  The export's name.

-a ADDR, --traddr ADDR
  An address of the target. It may be repeated.

-s PORT, --trsvcid PORT
  The target's port, by default 4420.

-t TRANSPORT, --transport TRANSPORT
  ``tcp``, which is the default, or ``rdma``.
