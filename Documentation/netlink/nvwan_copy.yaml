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
  - {name: interval-min, type: const, value: 100000, doc: The least flush interval.}
  - {name: interval-max, type: const, value: 86400000000}
  - {name: namespaces-max, type: const, value: 256, doc: Beneath one destination.}
  - {name: batch-extents-max, type: const, value: 1024}
  - {name: job-extents-max, type: const, value: 262144, doc: In batches not yet reaped.}
  - {name: extent-apart, type: const, value: 1, doc: It shares no read with those before it.}
  - name: extent
    type: struct
    doc: >-
      Bytes of the source, and their place in a regular file. Extents that rise, with
      gaps of at most 64 KiB, share a read. A file that is open with O_DIRECT is
      written directly where that is aligned. Nothing is allocated or flushed.
      Reap the writes to a file before it is compared.
    members:
      - {name: src-offset, type: u64, doc: A whole block of the source.}
      - {name: dst-offset, type: u64}
      - {name: length, type: u64, doc: Not 0.}
      - {name: fd, type: u32}
      - {name: flags, type: u32}
  - name: fault
    type: struct
    doc: An extent's first failure. A read that fails does so for all who share it.
    members:
      - {name: extent, type: u32, doc: The first in its batch is 0.}
      - {name: step, type: u16, doc: It is verify if the ends differ.}
      - {name: error, type: u16, doc: An errno value.}
  - name: claim
    type: struct
    doc: A role in a stream that the buffer has given already; see stream-format.rst.
    members:
      - {name: buffer, type: u64}
      - {name: token, type: u64}
      - {name: patience-ms, type: u64}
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
      - name: continuity
        doc: The target may have lost writes from the offset on, and they were not repeated.
      - {name: hole, doc: Making one in the destination.}
      - {name: read-back}
      - {name: verify, doc: The ends still differ after every repair.}
      - {name: sample, doc: The ends differ in the resumed part. Nothing was written.}
      - {name: compare, doc: A pair that only compares found a difference.}
      - {name: stream, doc: The buffer no longer has the pair's claim.}
  - name: doubt
    type: flags
    doc: Why the ends may differ although all was copied. None of these fails a pair.
    entries:
      - {name: src-written, doc: "Somebody else changed it, or closed it after writing."}
      - {name: dst-written}
      - {name: src-open, doc: Somebody else had the file open or mapped for writing.}
      - {name: dst-open}
      - {name: moved, doc: An end was renamed or removed.}
      - {name: caller, doc: Given at the start by a caller that has checks of its own to make.}

attribute-sets:
  - name: job
    attributes:
      - {name: pad, type: pad}
      - {name: id, type: u32, checks: {min: 1, max: 2147483647}}
      - {name: pair, type: nest, nested-attributes: pair, multi-attr: true}
      - {name: state, type: u32, enum: state}
      - {name: draining, type: flag, doc: Cancelled but still holding its files.}
      - {name: uid, type: u32, doc: Who started it.}
      - {name: pairs, type: u32}
      - {name: total, type: u64, doc: The sum of the pairs' lengths.}
      - {name: read, type: u64}
      - {name: written, type: u64, doc: Falls when writes have to be repeated.}
      - {name: in-flight, type: u64, doc: Reads and writes together.}
      - {name: elapsed, type: u64}
      - {name: error, type: u32, doc: The errno value of the first failure.}
      - {name: error-pair, type: u32, doc: Its pair. The first is 0.}
      - {name: error-step, type: u32, enum: step}
      - {name: error-offset, type: u64, doc: On the side that failed.}
      - name: max-rate
        type: u64
        doc: Bits a second for all pairs together, in the range of a profile's rates.
      - name: flushed
        type: u64
        doc: Known to be durable. In a report, these are the pair's first bytes.
      - {name: rewritten, type: u64, doc: Taken back from written to be sent again.}
      - {name: with-reports, type: flag, doc: Asks for a report on each pair.}
      - {name: report, type: nest, nested-attributes: report, multi-attr: true}
      - {name: paused, type: flag}
      - {name: idle, type: u64, doc: The time since anything completed. Only while it runs.}
      - {name: flush-interval, type: u64, doc: The module's parameter if absent.}
      - {name: resumed, type: u64, doc: The part of written that was done before the job.}
      - {name: holes, type: u64, doc: The part of written that was made without data.}
      - {name: verified, type: u64, doc: Read again from both ends and found equal.}
      - {name: repaired, type: u64, doc: Found to differ and written again.}
      - {name: started, type: u64, doc: Since the epoch.}
      - name: by-source
        type: u64
        doc: This and the next three are the time that each held the job back, over its pairs.
      - {name: by-destination, type: u64}
      - {name: by-cap, type: u64, doc: The job's own or a profile's.}
      - {name: by-budget, type: u64}
      - {name: batch, type: u64, doc: The feeder's name for it.}
      - {name: extents, type: binary, doc: An array of struct extent.}
      - {name: compare, type: flag, doc: The batch reads both ends past the cache and writes none.}
      - {name: faults, type: binary, doc: An array of struct fault. Absent if there is none.}
      - {name: namespaces, type: binary, sub-type: u32, doc: Descriptors of block devices.}
      - {name: since, type: u64, doc: From the last barrier.}
      - {name: doubts, type: u32, enum: doubt, doc: Final once the job has drained.}
      - {name: differing, type: u64, doc: In chunks that differ and were left so.}
      - name: weight
        type: u32
        doc: Its part of a path or device that it shares with other jobs. 1 if absent.
        checks: {min: 1, max: 100}
      - {name: inlet, type: flag, doc: The tap is a source and not a destination.}
      - {name: tap-fd, type: u32}
  - name: report
    subset-of: job
    doc: One pair's own figures. Reports come in the order of the pairs.
    attributes:
      - {name: pad}
      - {name: state}
      - {name: total}
      - {name: read}
      - {name: written}
      - {name: elapsed}
      - {name: error}
      - {name: error-step}
      - {name: error-offset}
      - {name: flushed}
      - {name: rewritten}
      - {name: resumed}
      - {name: holes}
      - {name: verified}
      - {name: repaired}
      - {name: doubts}
      - {name: differing}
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
      - {name: resume, type: u64, doc: This many of its first bytes are already durable.}
      - {name: sample, type: flag, doc: Compare some of those first. Needs a readable dst-fd.}
      - {name: verify, type: flag, doc: Compare all after the flush. Needs a readable dst-fd.}
      - name: sparse
        type: flag
        doc: Keep or zero the holes of a source file. Moves both descriptors' positions.
      - name: scatter
        type: flag
        doc: >-
          Batches say what goes where. The pair is its job's only one, and has only
          src-fd, a block device, and dst-fd, a directory on the file system to be written.
          That may also be another block device, which then takes whole blocks.
      - name: namespaces
        type: binary
        sub-type: u32
        doc: Descriptors of the remote namespaces beneath the destination. Each is flushed too.
      - name: repeatable
        type: flag
        doc: Nothing on the way to those keeps state, so lost writes can be sent again.
      - {name: compare, type: flag, doc: Compare the ends and write nothing.}
      - {name: verify-length, type: u64, doc: Verify only this many first bytes.}
      - {name: claim, type: binary, struct: claim, doc: The other end of the tap is a buffer.}

operations:
  list:
    - name: job-start
      doc: >-
        Checks every pair, then runs them all at once with the sender's
        credentials. No destination range may overlap any other range. The ID
        must be free, and is chosen by the kernel if absent.
      attribute-set: job
      flags: [admin-perm]
      do:
        request:
          attributes: [id, pair, max-rate, paused, flush-interval, doubts, weight]
        reply: &job
          attributes: [id, state, draining, uid, pairs, total, read, written, in-flight,
                       elapsed, error, error-pair, error-step, error-offset, max-rate,
                       flushed, rewritten, report, paused, idle, resumed, holes, verified,
                       repaired, started, by-source, by-destination, by-cap, by-budget,
                       doubts, differing, weight]
    - name: job-get
      doc: Reports jobs that run, drain or wait to be collected.
      attribute-set: job
      do: &by-id
        request:
          attributes: [id, with-reports]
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
        Sent in the network namespace that started a job, when it starts, pauses or
        resumes, when a pair has been flushed under way, when it is cancelled, and
        when it has released its files.
      notify: job-get
      mcgrp: jobs
    - name: job-pause
      doc: Reads no more. What was read is written and flushed.
      attribute-set: job
      flags: [admin-perm]
      do: *by-id
    - name: job-resume
      doc: Ends a pause.
      attribute-set: job
      flags: [admin-perm]
      do: *by-id
    - name: job-feed
      doc: >-
        Gives a batch to a job that scatters. This and the next two work only on the
        socket that started it. A fault of an extent does not fail the job.
      attribute-set: job
      flags: [admin-perm]
      do:
        request:
          attributes: [id, batch, extents, compare]
    - name: job-reap
      doc: Reports a batch that has ended and releases its files, or fails with EAGAIN.
      attribute-set: job
      flags: [admin-perm]
      do:
        request:
          attributes: [id]
        reply:
          attributes: [id, batch, faults]
    - name: job-seal
      doc: >-
        Ends a pause, and lets the job end once its batches have. Those that are not
        reaped by then are forgotten. Closing the socket does the same.
      attribute-set: job
      flags: [admin-perm]
      do:
        request:
          attributes: [id]
    - name: batch-ntf
      doc: A job that had no batch to reap now has one. It can be lost, so also poll.
      attribute-set: job
      event:
        attributes: [id]
      mcgrp: batches
    - name: barrier
      doc: >-
        Flushes remote namespaces, and fails if a target may have lost writes since the
        barrier that returned since. Without since it only returns one. At most
        512 wait at once, and one more gets EBUSY.
      attribute-set: job
      flags: [admin-perm]
      do:
        request:
          attributes: [namespaces, since]
        reply:
          attributes: [since]
    - name: tap
      doc: >-
        Makes a tap, which stands for a pipe as one end of a job's only pair. The other end is a
        block device. The header describes the ioctls of its descriptor.
      attribute-set: job
      flags: [admin-perm]
      do:
        request:
          attributes: [inlet]
        reply:
          attributes: [tap-fd]

mcast-groups:
  list:
    - name: jobs
    - name: batches
