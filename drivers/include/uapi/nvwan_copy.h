/* SPDX-License-Identifier: GPL-2.0 WITH Linux-syscall-note */
/*
 * The "nvwan_copy" generic netlink family: transfers that the kernel runs.
 *
 * Sizes and offsets are in bytes, times in microseconds. Numbers here never
 * change, and new ones are only appended. See
 * Documentation/netlink/nvwan_copy.yaml.
 */
#ifndef _UAPI_NVWAN_COPY_H
#define _UAPI_NVWAN_COPY_H

#include <linux/ioctl.h>
#include <linux/types.h>

#define NVWAN_COPY_FAMILY_NAME		"nvwan_copy"
#define NVWAN_COPY_FAMILY_VERSION	1
#define NVWAN_COPY_MCGRP_JOBS		"jobs"
#define NVWAN_COPY_MCGRP_BATCHES	"batches"

/* Jobs that run or drain at once, and their pairs: in one job, and in all. */
#define NVWAN_COPY_JOBS_MAX		128
#define NVWAN_COPY_JOB_PAIRS_MAX	256
#define NVWAN_COPY_PAIRS_MAX		1024
/* The weight of a job beside others, from 1. */
#define NVWAN_COPY_WEIGHT_MAX		100
/* Uncollected results. One more pushes out the oldest. */
#define NVWAN_COPY_RESULTS_MAX		256
/* The range of a job's own flush interval. */
#define NVWAN_COPY_INTERVAL_MIN		100000ULL
#define NVWAN_COPY_INTERVAL_MAX		86400000000ULL
/* Extents: in one batch, and in all of a job's batches that are not yet reaped. */
#define NVWAN_COPY_BATCH_EXTENTS_MAX	1024
#define NVWAN_COPY_JOB_EXTENTS_MAX	262144
/* Remote namespaces beneath one destination, or in one barrier. */
#define NVWAN_COPY_NAMESPACES_MAX	256
/* The processes that one tap watches. */
#define NVWAN_COPY_PRODUCERS_MAX	1024

enum nvwan_copy_cmd {
	NVWAN_COPY_CMD_UNSPEC,
	NVWAN_COPY_CMD_JOB_START,	/* admin: takes pairs, returns the ID */
	NVWAN_COPY_CMD_JOB_GET,		/* by ID, or dump */
	NVWAN_COPY_CMD_JOB_CANCEL,	/* admin: never waits for I/O */
	NVWAN_COPY_CMD_JOB_COLLECT,	/* admin: returns a result, forgets it */
	NVWAN_COPY_CMD_JOB_NTF,		/* a job began, changed its state, or flushed */
	NVWAN_COPY_CMD_JOB_PAUSE,	/* admin: what was read is written and flushed */
	NVWAN_COPY_CMD_JOB_RESUME,	/* admin */

	/* For a job that scatters, and only on the socket that started it. */
	NVWAN_COPY_CMD_JOB_FEED,	/* admin: takes a batch of extents */
	NVWAN_COPY_CMD_JOB_REAP,	/* admin: returns a batch that has ended, or EAGAIN */
	NVWAN_COPY_CMD_JOB_SEAL,	/* admin: ends the job; reap first, or faults are lost */
	NVWAN_COPY_CMD_BATCH_NTF,	/* that job has a batch to reap; it can be lost */

	/* admin: flushes NAMESPACES; ECONNRESET if one may have lost writes made after SINCE */
	NVWAN_COPY_CMD_BARRIER,
	NVWAN_COPY_CMD_TAP,		/* admin: returns the descriptor of a new tap */
};

enum nvwan_copy_state {
	NVWAN_COPY_STATE_RUNNING,
	NVWAN_COPY_STATE_DONE,		/* all is written and flushed */
	NVWAN_COPY_STATE_FAILED,	/* at least one pair failed */
	NVWAN_COPY_STATE_CANCELLED,
};

/* The step that failed. The first two are the source's. */
enum nvwan_copy_step {
	NVWAN_COPY_STEP_READ,
	NVWAN_COPY_STEP_SOURCE_END,	/* it shrank while being read */
	NVWAN_COPY_STEP_WRITE,
	NVWAN_COPY_STEP_ALLOCATE,
	NVWAN_COPY_STEP_TRUNCATE,
	NVWAN_COPY_STEP_FLUSH,
	NVWAN_COPY_STEP_CONTINUITY,	/* the target may have lost writes */
	NVWAN_COPY_STEP_HOLE,		/* making one in the destination */
	NVWAN_COPY_STEP_READ_BACK,
	NVWAN_COPY_STEP_VERIFY,		/* it still differs after every repair */
	NVWAN_COPY_STEP_SAMPLE,		/* the resumed part differs */
	NVWAN_COPY_STEP_COMPARE,	/* a pair that only compares found a difference */
	NVWAN_COPY_STEP_STREAM,		/* the buffer no longer has the pair's claim */
};

/* Why the ends may differ, although all was copied. None of these fails a pair. */
enum nvwan_copy_doubt {
	/* Somebody else changed it, or closed it after having it open for writing. */
	NVWAN_COPY_DOUBT_SRC_WRITTEN	= 1 << 0,
	NVWAN_COPY_DOUBT_DST_WRITTEN	= 1 << 1,
	/* Somebody else had the file open or mapped for writing. */
	NVWAN_COPY_DOUBT_SRC_OPEN	= 1 << 2,
	NVWAN_COPY_DOUBT_DST_OPEN	= 1 << 3,
	/* An end was renamed or removed. */
	NVWAN_COPY_DOUBT_MOVED		= 1 << 4,
	/* Given at the start, by a caller that has checks of its own to make at the end. */
	NVWAN_COPY_DOUBT_CALLER		= 1 << 5,
};

enum nvwan_copy_job_attr {
	NVWAN_COPY_A_JOB_UNSPEC,
	NVWAN_COPY_A_JOB_PAD,
	NVWAN_COPY_A_JOB_ID,		/* u32: 1 to 2^31 - 1; JOB_START may choose it */
	NVWAN_COPY_A_JOB_PAIR,		/* nest, repeated: only in JOB_START */
	NVWAN_COPY_A_JOB_STATE,		/* u32: enum nvwan_copy_state */
	NVWAN_COPY_A_JOB_DRAINING,	/* flag: cancelled, with I/O in flight */
	NVWAN_COPY_A_JOB_UID,		/* u32: who started it */
	NVWAN_COPY_A_JOB_PAIRS,		/* u32 */
	NVWAN_COPY_A_JOB_TOTAL,		/* u64: sum of the pairs' lengths */
	NVWAN_COPY_A_JOB_READ,		/* u64 */
	NVWAN_COPY_A_JOB_WRITTEN,	/* u64: falls when writes are repeated */
	NVWAN_COPY_A_JOB_IN_FLIGHT,	/* u64: reads and writes together */
	NVWAN_COPY_A_JOB_ELAPSED,	/* u64 */
	/* The first failure, if there was one. */
	NVWAN_COPY_A_JOB_ERROR,		/* u32: a positive errno value */
	NVWAN_COPY_A_JOB_ERROR_PAIR,	/* u32: index, from 0 */
	NVWAN_COPY_A_JOB_ERROR_STEP,	/* u32: enum nvwan_copy_step */
	NVWAN_COPY_A_JOB_ERROR_OFFSET,	/* u64: on the side that failed */

	NVWAN_COPY_A_JOB_MAX_RATE,	/* u64: bits a second; absent: no cap */
	NVWAN_COPY_A_JOB_FLUSHED,	/* u64: of WRITTEN, known to be durable */
	NVWAN_COPY_A_JOB_REWRITTEN,	/* u64: taken back from WRITTEN */
	NVWAN_COPY_A_JOB_WITH_REPORTS,	/* flag: in a request by ID */
	/* Nest, one for each pair in order: its own STATE, counts, time and failure. */
	NVWAN_COPY_A_JOB_REPORT,

	NVWAN_COPY_A_JOB_PAUSED,	/* flag: also in JOB_START */
	NVWAN_COPY_A_JOB_IDLE,		/* u64: time since anything completed */
	NVWAN_COPY_A_JOB_FLUSH_INTERVAL, /* u64: only in JOB_START */
	NVWAN_COPY_A_JOB_RESUMED,	/* u64: of WRITTEN, done before the job */
	NVWAN_COPY_A_JOB_HOLES,		/* u64: of WRITTEN, made without data */
	NVWAN_COPY_A_JOB_VERIFIED,	/* u64: read again, and found equal */
	NVWAN_COPY_A_JOB_REPAIRED,	/* u64: found to differ, and written again */

	NVWAN_COPY_A_JOB_STARTED,	/* u64: since the epoch */
	/* The time for which each held the job back, averaged over its pairs. */
	NVWAN_COPY_A_JOB_BY_SOURCE,	/* u64 */
	NVWAN_COPY_A_JOB_BY_DESTINATION, /* u64 */
	NVWAN_COPY_A_JOB_BY_CAP,	/* u64: its own, or a profile's */
	NVWAN_COPY_A_JOB_BY_BUDGET,	/* u64 */

	NVWAN_COPY_A_JOB_BATCH,		/* u64: the feeder's name for it */
	NVWAN_COPY_A_JOB_EXTENTS,	/* array of struct nvwan_copy_extent */
	NVWAN_COPY_A_JOB_COMPARE,	/* flag: the batch reads both sides, and writes none */
	NVWAN_COPY_A_JOB_FAULTS,	/* array of struct nvwan_copy_fault; absent: none */

	NVWAN_COPY_A_JOB_NAMESPACES,	/* array of u32: descriptors of block devices */
	NVWAN_COPY_A_JOB_SINCE,		/* u64: from the last barrier; absent: only get one */
	NVWAN_COPY_A_JOB_DOUBTS,	/* u32: enum nvwan_copy_doubt; final once it has drained */
	NVWAN_COPY_A_JOB_DIFFERING,	/* u64: in chunks that differ, and were left so */
	NVWAN_COPY_A_JOB_WEIGHT,	/* u32: its part of what it shares; absent: 1 */

	NVWAN_COPY_A_JOB_INLET,		/* flag: the tap is a source, and not a destination */
	NVWAN_COPY_A_JOB_TAP_FD,	/* u32 */

	__NVWAN_COPY_A_JOB_MAX,
	NVWAN_COPY_A_JOB_MAX = __NVWAN_COPY_A_JOB_MAX - 1
};

enum nvwan_copy_pair_attr {
	NVWAN_COPY_A_PAIR_UNSPEC,
	NVWAN_COPY_A_PAIR_PAD,
	NVWAN_COPY_A_PAIR_SRC_FD,	/* u32 */
	NVWAN_COPY_A_PAIR_SRC_OFFSET,	/* u64; absent: 0 */
	NVWAN_COPY_A_PAIR_DST_FD,	/* u32 */
	NVWAN_COPY_A_PAIR_DST_OFFSET,	/* u64; absent: 0 */
	NVWAN_COPY_A_PAIR_LENGTH,	/* u64 */
	NVWAN_COPY_A_PAIR_TRUNCATE,	/* flag: the file ends with the range */
	NVWAN_COPY_A_PAIR_RESUME,	/* u64: its first bytes are already durable */
	NVWAN_COPY_A_PAIR_SAMPLE,	/* flag: compare some of those first */
	NVWAN_COPY_A_PAIR_VERIFY,	/* flag: compare all after the flush */
	NVWAN_COPY_A_PAIR_SPARSE,	/* flag: do not move the source's holes as data */
	/*
	 * flag: the source is a block device, DST_FD is another, or a directory on the
	 * file system to be written, and batches say what goes where. It is the job's one
	 * pair, and has only the two descriptors. Closing the socket seals the job.
	 */
	NVWAN_COPY_A_PAIR_SCATTER,
	/* array of u32: descriptors of the remote namespaces beneath the destination */
	NVWAN_COPY_A_PAIR_NAMESPACES,
	NVWAN_COPY_A_PAIR_REPEATABLE,	/* flag: nothing on the way there keeps state */
	NVWAN_COPY_A_PAIR_COMPARE,	/* flag: compare the ends, and write nothing */
	NVWAN_COPY_A_PAIR_VERIFY_LENGTH,	/* u64: verify only this many first bytes */
	NVWAN_COPY_A_PAIR_CLAIM,	/* struct nvwan_copy_claim: a tap's device is a buffer */

	__NVWAN_COPY_A_PAIR_MAX,
	NVWAN_COPY_A_PAIR_MAX = __NVWAN_COPY_A_PAIR_MAX - 1
};

/* It shares no read of the source with the extents before it. */
#define NVWAN_COPY_EXTENT_APART	1U

/*
 * Bytes of the source, and their place in a regular file. Extents that rise and lie
 * close share one read. A file that is open with O_DIRECT is written directly where
 * that is aligned, and should have its size and space already. Nothing is flushed.
 * Reap the writes to a file before it is compared. A job whose destination is a device
 * also takes whole blocks of that, by the same open file.
 */
struct nvwan_copy_extent {
	__u64 src_offset;	/* a whole block of the source */
	__u64 dst_offset;
	__u64 length;		/* not 0 */
	__u32 fd;
	__u32 flags;
};

/* The first failure of an extent. A read that fails does so for all who share it. */
struct nvwan_copy_fault {
	__u32 extent;		/* index in its batch, from 0 */
	__u16 step;		/* READ, SOURCE_END, WRITE, READ_BACK, or VERIFY: it differs */
	__u16 error;		/* a positive errno value */
};

/*
 * A tap stands for a pipe as one end of a job's only pair, whose other end is a block device. That
 * end's offset is the place of the first byte, and the length is the most. Closing the tap cancels
 * its job. A later job can go on where that one failed, unless it was writing a plain device.
 */

/* A role in a stream that the buffer has given already; see nvwan_stream.h. */
struct nvwan_copy_claim {
	__u64 buffer, token, patience_ms;
};

struct nvwan_copy_pump {
	__u32 fd;
	__u32 most;
};

/* The offsets count from the first byte. */
struct nvwan_copy_tap_view {
	__u64 start;		/* the bytes before this have left the tap */
	__u64 end;		/* those before this have come in */
	__u64 limit;		/* how far the device can take bytes, or give them */
	__u64 peer_silence_ms;
	__u8 state;		/* enum nvwan_stream_state */
	__u8 has_peer, choked;
	__u8 unused[5];
};

#define NVWAN_COPY_TAP_IOCTL		0xb7
/*
 * Moves some bytes from a file to an inlet, or from an outlet to a file, and returns their number,
 * or 0 at the end. It waits for bytes and for room, but fails with EAGAIN at a full pipe.
 */
#define NVWAN_COPY_TAP_PUMP		_IOW(NVWAN_COPY_TAP_IOCTL, 0x80, struct nvwan_copy_pump)
/* An outlet's bytes before this offset are safe, and the buffer may free them. */
#define NVWAN_COPY_TAP_RELEASE		_IOW(NVWAN_COPY_TAP_IOCTL, 0x81, __u64)
/* Nothing more will be pumped, so the job can end. An argument of 1 says that a producer failed. */
#define NVWAN_COPY_TAP_FINISH		_IO(NVWAN_COPY_TAP_IOCTL, 0x82)
#define NVWAN_COPY_TAP_LOOK		_IOR(NVWAN_COPY_TAP_IOCTL, 0x83, struct nvwan_copy_tap_view)
/* Takes a process ID, and returns an index. For that, the next returns a wait status or EAGAIN. */
#define NVWAN_COPY_TAP_WATCH		_IO(NVWAN_COPY_TAP_IOCTL, 0x84)
#define NVWAN_COPY_TAP_WAIT_STATUS	_IO(NVWAN_COPY_TAP_IOCTL, 0x85)

#endif
