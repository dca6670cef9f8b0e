# SPDX-License-Identifier: GPL-2.0 WITH Linux-syscall-note
---
name: nvwan_copy
protocol: genetlink-legacy
version: 1
uapi-header: uapi/nvwan_copy.h
doc: >-
  Transfers that the kernel runs between open files and block devices. Sizes
  and offsets are in bytes, times in microseconds.

definitions:
  - {name: jobs-max, type: const, value: 128, doc: Jobs that run or drain at once.}
  - {name: job-pairs-max, type: const, value: 256, doc: Pairs in one job.}
  - {name: pairs-max, type: const, value: 1024, doc: Pairs in all jobs that run or drain.}
  - name: results-max
    type: const
    value: 256
    doc: Uncollected results. One more pushes out the oldest.
  - name: state
    type: enum
    entries:
      - {name: running}
      - {name: done, doc: All is written and flushed.}
      - {name: failed, doc: At least one pair failed. The others ran to their end.}
      - {name: cancelled}
  - name: step
    type: enum
    doc: The step that failed. The first two are the source's.
    entries:
      - {name: read}
      - {name: source-end, doc: The source shrank while it was being read.}
      - {name: write}
      - {name: allocate}
      - {name: truncate}
      - {name: flush}

attribute-sets:
  - name: job
    attributes:
      - {name: pad, type: pad}
      - {name: id, type: u32, checks: {min: 1}}
      - {name: pair, type: nest, nested-attributes: pair, multi-attr: true}
      - {name: state, type: u32, enum: state}
      - {name: draining, type: flag, doc: Cancelled but still holding its files.}
      - {name: uid, type: u32, doc: Who started it.}
      - {name: pairs, type: u32}
      - {name: total, type: u64, doc: The sum of the pairs' lengths.}
      - {name: read, type: u64}
      - {name: written, type: u64, doc: Not known to be flushed until the state is done.}
      - {name: in-flight, type: u64, doc: Reads and writes together.}
      - {name: elapsed, type: u64}
      - {name: error, type: u32, doc: The errno value of the first failure.}
      - {name: error-pair, type: u32, doc: Its pair. The first is 0.}
      - {name: error-step, type: u32, enum: step}
      - {name: error-offset, type: u64, doc: On the side that failed.}
  - name: pair
    attributes:
      - {name: pad, type: pad}
      - name: src-fd
        type: u32
        doc: >-
          A block device or regular file that the sender has open for reading.
          A file gets direct I/O if the descriptor has O_DIRECT.
      - {name: src-offset, type: u64, doc: 0 if absent.}
      - {name: dst-fd, type: u32, doc: Likewise for writing and without O_APPEND.}
      - {name: dst-offset, type: u64, doc: 0 if absent.}
      - {name: length, type: u64}
      - {name: truncate, type: flag, doc: The destination file is to end with the range.}

operations:
  list:
    - name: job-start
      doc: >-
        Checks every pair, then runs them all at once with the sender's
        credentials. No destination range may overlap any other range.
      attribute-set: job
      flags: [admin-perm]
      do:
        request:
          attributes: [pair]
        reply: &job
          attributes: [id, state, draining, uid, pairs, total, read, written, in-flight,
                       elapsed, error, error-pair, error-step, error-offset]
    - name: job-get
      doc: Reports jobs that run, drain or wait to be collected.
      attribute-set: job
      do: &by-id
        request:
          attributes: [id]
        reply: *job
      dump:
        reply: *job
    - name: job-cancel
      doc: Stops issuing I/O and returns at once. A job that has ended is left as it is.
      attribute-set: job
      flags: [admin-perm]
      do: *by-id
    - name: job-collect
      doc: Reports a job that no longer runs, and forgets it.
      attribute-set: job
      flags: [admin-perm]
      do: *by-id
    - name: job-ntf
      doc: >-
        Sent in the network namespace that started a job, when it is cancelled
        and when it has released its files.
      notify: job-get
      mcgrp: jobs

mcast-groups:
  list:
    - name: jobs
