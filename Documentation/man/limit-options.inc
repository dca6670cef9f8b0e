--detach
  Check, start the job, print its ID and return.

--label TEXT
  A project or run, for **nvwan log** and the metrics. At most 255 bytes.

--deadline TIME
  Fail if the job is not done after this time, as in ``90min``.

--min-rate RATE
  Fail if the job is slower than this.

--min-rate-time TIME
  The time over which that rate is taken: ``1min`` unless given.

--outage-time TIME
  How long to try to connect again once a device has gone: ``1h`` unless given.

--weight N
  The job's part of a path or drive that it shares with this machine's other jobs, from 1 to 100.
  It is 1 unless given.

--max-rate RATE
  Cap the payload of the whole job, as in ``500M`` or ``1.2GB/s``.
