/* SPDX-License-Identifier: GPL-2.0 WITH Linux-syscall-note */
/*
 * The "nvwan" generic netlink family: paths, profiles and counters.
 *
 * Rates are in bits a second, sizes in bytes, times in microseconds. An
 * address is 4 or 16 bytes in network order. Numbers here never change, and
 * new ones are only appended. See Documentation/netlink/nvwan.yaml.
 */
#ifndef _UAPI_NVWAN_H
#define _UAPI_NVWAN_H

#define NVWAN_FAMILY_NAME	"nvwan"
#define NVWAN_FAMILY_VERSION	1
#define NVWAN_MCGRP_PATHS	"paths"
#define NVWAN_MCGRP_STATS	"stats"

/* A profile's name is made of letters, digits, '.', '_' and '-'. */
#define NVWAN_PROFILE_NAME_MAX	31
#define NVWAN_PROFILES_MAX	256
#define NVWAN_CC_NAME_MAX	15

#define NVWAN_RATE_MIN		100000ULL
#define NVWAN_RATE_MAX		10000000000000ULL
#define NVWAN_RTT_MIN		1U
#define NVWAN_RTT_MAX		10000000U
#define NVWAN_WINDOW_MIN	(128ULL << 10)
#define NVWAN_WINDOW_MAX	(64ULL << 30)

/*
 * How the NQNs start that nvwan makes up. The kernel scans no device that a host of such a name
 * has connected. Each sync has new names, which the counters cut to their prefix.
 */
#define NVWAN_NQN_PRIVATE	"nqn.2014-08.org.nvmexpress:uuid:6e767761-6e"
#define NVWAN_NQN_SYNC		NVWAN_NQN_PRIVATE "73"
#define NVWAN_NQN_USER		NVWAN_NQN_PRIVATE "75"

/* Bucket N holds latencies up to FIRST << N. The last has no bound. */
#define NVWAN_LATENCY_FIRST	64U
#define NVWAN_LATENCY_BUCKETS	19

enum nvwan_cmd {
	NVWAN_CMD_UNSPEC,
	NVWAN_CMD_PATH_GET,	/* dump */
	NVWAN_CMD_PROFILE_GET,	/* dump */
	NVWAN_CMD_PROFILE_SET,	/* admin: creates, or replaces whole */
	NVWAN_CMD_PROFILE_DEL,	/* admin */
	NVWAN_CMD_ACCOUNT_GET,	/* dump */
	NVWAN_CMD_TOTALS_GET,	/* dump */
	NVWAN_CMD_TARGET_GET,
	NVWAN_CMD_TARGET_SET,	/* admin, and CAP_SYS_MODULE */
	/* To the "paths" group, as they happen. */
	NVWAN_CMD_PATH_NTF,	/* new, or changed */
	NVWAN_CMD_PATH_DEL_NTF,
	NVWAN_CMD_TARGET_NTF,
	/* To the "stats" group of the first network namespace, each second, if changed. */
	NVWAN_CMD_ACCOUNT_NTF,
	NVWAN_CMD_TOTALS_NTF,

	NVWAN_CMD_ADMISSION_SET,	/* admin, and CAP_SYS_MODULE */
	NVWAN_CMD_LISTENERS_GET,	/* ESRCH if there are none */
};

enum nvwan_role {
	NVWAN_ROLE_HOST,
	NVWAN_ROLE_TARGET,
};

enum nvwan_transport {
	NVWAN_TRANSPORT_TCP,
	NVWAN_TRANSPORT_RDMA,
};

enum nvwan_mode {
	NVWAN_MODE_LAN,		/* a near peer: stock settings */
	NVWAN_MODE_WAN,		/* tuned */
	NVWAN_MODE_OFF,		/* a profile asks for stock settings */
};

/* What decided the window. */
enum nvwan_limit {
	NVWAN_LIMIT_NONE,	/* the path is not tuned */
	NVWAN_LIMIT_INITIAL,	/* the first guess: no load measured yet */
	NVWAN_LIMIT_MEASURED,	/* the measured rate and round trip */
	NVWAN_LIMIT_PROFILE,	/* a profile's window or rate */
	NVWAN_LIMIT_MAX_RATE,	/* a profile's rate cap */
	NVWAN_LIMIT_BUDGET,	/* the memory budget */
	NVWAN_LIMIT_LOCAL_SCALE, /* a connection older than the module */
	NVWAN_LIMIT_PEER_SCALE,	/* the peer's small TCP window scale */
};

/* Whether the commands that nvmet serves are counted. */
enum nvwan_target_state {
	NVWAN_TARGET_ABSENT,	/* nvmet is not loaded */
	NVWAN_TARGET_UNTRACED,	/* it lacks the tracepoints */
	NVWAN_TARGET_WAITING,	/* for its layout */
	NVWAN_TARGET_COUNTING,
	NVWAN_TARGET_REFUTED,	/* a request did not match the layout */
};

enum nvwan_path_attr {
	NVWAN_A_PATH_UNSPEC,
	NVWAN_A_PATH_PAD,
	NVWAN_A_PATH_ID,		/* u32: also its name in sysfs */
	NVWAN_A_PATH_ROLE,		/* u32: enum nvwan_role */
	NVWAN_A_PATH_TRANSPORT,		/* u32: enum nvwan_transport */
	NVWAN_A_PATH_PEER,		/* address */
	NVWAN_A_PATH_LOCAL,		/* address, where known */
	NVWAN_A_PATH_NETNS,		/* u32: inode of the network namespace */
	NVWAN_A_PATH_MODE,		/* u32: enum nvwan_mode */
	NVWAN_A_PATH_LIMIT,		/* u32: enum nvwan_limit */
	NVWAN_A_PATH_RTT,		/* u32: measured; 0 until known */
	NVWAN_A_PATH_RATE,		/* u64: over the last second or so */
	NVWAN_A_PATH_WINDOW,		/* u64: 0 unless tuned */
	NVWAN_A_PATH_READAHEAD,		/* u64: largest among its namespaces */
	NVWAN_A_PATH_BUFFERS,		/* u64: sum of the socket limits set */
	NVWAN_A_PATH_CONNECTIONS,	/* u32: open TCP connections */
	NVWAN_A_PATH_LANES,		/* u32: controllers, on a host */
	NVWAN_A_PATH_CC,		/* string: congestion control, on TCP */
	NVWAN_A_PATH_PROFILE,		/* string: if one matches */
	NVWAN_A_PATH_MAX_RATE,		/* u64: if capped */
	NVWAN_A_PATH_TOS,		/* u8: if a profile sets it */
	NVWAN_A_PATH_DEVICE,		/* string, repeated: "nvme0n1" */
	NVWAN_A_PATH_RETRANSMITS,	/* u64: TCP segments sent again */
	NVWAN_A_PATH_TOTALS,		/* u32: the ID of its totals */
	/* On TCP, while it has a connection, at this moment. */
	NVWAN_A_PATH_UNSENT,		/* u64: given to TCP, and not yet sent */
	NVWAN_A_PATH_UNACKED,		/* u64: given to TCP, and not yet acknowledged */
	NVWAN_A_PATH_QUIET,		/* u64: since a segment last came or went */
	NVWAN_A_PATH_LOCAL_SCALE,	/* u8: the smallest window scale of this end */
	NVWAN_A_PATH_PEER_SCALE,	/* u8: and of the peer */
	NVWAN_A_PATH_OWN_TOS,		/* s32: the sockets were made with it; -1 if they differ */

	NVWAN_A_PATH_QUEUEING,		/* u32: what queues added to the round trip lately */

	__NVWAN_A_PATH_MAX,
	NVWAN_A_PATH_MAX = __NVWAN_A_PATH_MAX - 1
};

/* All but the name are optional. The longest matching prefix wins. */
enum nvwan_profile_attr {
	NVWAN_A_PROFILE_UNSPEC,
	NVWAN_A_PROFILE_PAD,
	NVWAN_A_PROFILE_NAME,		/* string */
	NVWAN_A_PROFILE_PEER,		/* address; absent: every peer */
	NVWAN_A_PROFILE_PREFIX_LEN,	/* u8; absent: the whole address */
	NVWAN_A_PROFILE_RATE,		/* u64: in place of the measured rate */
	NVWAN_A_PROFILE_RTT,		/* u32: in place of the measured one */
	NVWAN_A_PROFILE_WINDOW,		/* u64 */
	NVWAN_A_PROFILE_MAX_RATE,	/* u64 */
	NVWAN_A_PROFILE_CC,		/* string */
	NVWAN_A_PROFILE_TOS,		/* u8 */
	NVWAN_A_PROFILE_OFF,		/* flag: excludes every other override */

	__NVWAN_A_PROFILE_MAX,
	NVWAN_A_PROFILE_MAX = __NVWAN_A_PROFILE_MAX - 1
};

/* One namespace's reads and writes, through one path or for one host. */
enum nvwan_account_attr {
	NVWAN_A_ACCOUNT_UNSPEC,
	NVWAN_A_ACCOUNT_ID,		/* u32 */
	NVWAN_A_ACCOUNT_ROLE,		/* u32: enum nvwan_role */
	NVWAN_A_ACCOUNT_OVERFLOW,	/* flag: all that found no room; it has no names */
	NVWAN_A_ACCOUNT_TRANSPORT,	/* u32: on a host */
	NVWAN_A_ACCOUNT_PEER,		/* address: on a host, where known */
	NVWAN_A_ACCOUNT_LOCAL,		/* address: likewise */
	NVWAN_A_ACCOUNT_SUBSYSNQN,	/* string of any bytes */
	NVWAN_A_ACCOUNT_HOSTNQN,	/* string of any bytes: on a target */
	NVWAN_A_ACCOUNT_NSID,		/* u32: 0 for namespaces that do not exist */
	NVWAN_A_ACCOUNT_READ,		/* nest: enum nvwan_counts_attr */
	NVWAN_A_ACCOUNT_WRITE,		/* nest: likewise */

	__NVWAN_A_ACCOUNT_MAX,
	NVWAN_A_ACCOUNT_MAX = __NVWAN_A_ACCOUNT_MAX - 1
};

enum nvwan_counts_attr {
	NVWAN_A_COUNTS_UNSPEC,
	NVWAN_A_COUNTS_PAD,
	NVWAN_A_COUNTS_BYTES,		/* u64: of commands that succeeded */
	NVWAN_A_COUNTS_COMMANDS,	/* u64: that completed, with an error or not */
	NVWAN_A_COUNTS_ERRORS,		/* u64 */
	NVWAN_A_COUNTS_IN_FLIGHT,	/* u64: bytes */
	NVWAN_A_COUNTS_LATENCY_SUM,	/* u64: of the commands in the buckets */
	NVWAN_A_COUNTS_LATENCY,		/* a u64 for each bucket; not cumulative */

	__NVWAN_A_COUNTS_MAX,
	NVWAN_A_COUNTS_MAX = __NVWAN_A_COUNTS_MAX - 1
};

/* What all paths between two addresses have done. RDMA has only RECONNECTS. */
enum nvwan_totals_attr {
	NVWAN_A_TOTALS_UNSPEC,
	NVWAN_A_TOTALS_PAD,
	NVWAN_A_TOTALS_ID,		/* u32 */
	NVWAN_A_TOTALS_OVERFLOW,	/* flag: it has none of the next four */
	NVWAN_A_TOTALS_ROLE,		/* u32: enum nvwan_role */
	NVWAN_A_TOTALS_TRANSPORT,	/* u32: enum nvwan_transport */
	NVWAN_A_TOTALS_PEER,		/* address */
	NVWAN_A_TOTALS_LOCAL,		/* address, where known */
	NVWAN_A_TOTALS_SENT,		/* u64: acknowledged, with NVMe's headers */
	NVWAN_A_TOTALS_RECEIVED,	/* u64 */
	NVWAN_A_TOTALS_SEGMENTS_SENT,	/* u64: with data */
	NVWAN_A_TOTALS_SEGMENTS_RECEIVED, /* u64: with data */
	NVWAN_A_TOTALS_RETRANSMITS,	/* u64: segments */
	NVWAN_A_TOTALS_OUT_OF_ORDER,	/* u64: segments received behind a gap */
	NVWAN_A_TOTALS_RECONNECTS,	/* u64: of controllers, on a host */
	/* The time for which this end's sending was held back. */
	NVWAN_A_TOTALS_BY_NETWORK,	/* u64 */
	NVWAN_A_TOTALS_BY_RECEIVER,	/* u64: the peer's window */
	NVWAN_A_TOTALS_BY_SENDER,	/* u64: its own buffer */
	NVWAN_A_TOTALS_DIGEST_ERRORS,	/* u64: PDUs that arrived damaged */
	NVWAN_A_TOTALS_PEER_CLOSES,	/* u64: connections that the peer closed in order */
	NVWAN_A_TOTALS_DUPLICATES,	/* u64: segments that the peer says it got twice */

	__NVWAN_A_TOTALS_MAX,
	NVWAN_A_TOTALS_MAX = __NVWAN_A_TOTALS_MAX - 1
};

/* TARGET_SET needs all but the state. */
enum nvwan_target_attr {
	NVWAN_A_TARGET_UNSPEC,
	NVWAN_A_TARGET_STATE,		/* u32: enum nvwan_target_state */
	NVWAN_A_TARGET_GENERATION,	/* u32: changes when nvmet is loaded */
	/* Each a u32: the offset of a member of nvmet_req, nvmet_sq or nvmet_ctrl. */
	NVWAN_A_TARGET_REQ_CMD,
	NVWAN_A_TARGET_REQ_CQE,
	NVWAN_A_TARGET_REQ_SQ,
	NVWAN_A_TARGET_REQ_NS,
	NVWAN_A_TARGET_REQ_TRANSFER_LEN,
	NVWAN_A_TARGET_SQ_CTRL,
	NVWAN_A_TARGET_SQ_QID,
	NVWAN_A_TARGET_CTRL_SUBSYSNQN,
	NVWAN_A_TARGET_CTRL_HOSTNQN,
	/* Both in place of CTRL_SUBSYSNQN, where only nvmet_subsys has the name. */
	NVWAN_A_TARGET_CTRL_SUBSYS,
	NVWAN_A_TARGET_SUBSYS_SUBSYSNQN,

	__NVWAN_A_TARGET_MAX,
	NVWAN_A_TARGET_MAX = __NVWAN_A_TARGET_MAX - 1
};

/* Each a u32: the offset of a member of nvmet_tcp_cmd, nvmet_req or nvmet_tcp_queue. */
enum nvwan_admission_attr {
	NVWAN_A_ADMISSION_UNSPEC,
	NVWAN_A_ADMISSION_CMD_REQ,
	NVWAN_A_ADMISSION_CMD_QUEUE,
	NVWAN_A_ADMISSION_REQ_SQ,
	NVWAN_A_ADMISSION_QUEUE_SQ,
	NVWAN_A_ADMISSION_QUEUE_SOCK,
	NVWAN_A_ADMISSION_QUEUE_KEY,

	__NVWAN_A_ADMISSION_MAX,
	NVWAN_A_ADMISSION_MAX = __NVWAN_A_ADMISSION_MAX - 1
};

enum nvwan_listeners_attr {
	NVWAN_A_LISTENERS_UNSPEC,
	NVWAN_A_LISTENERS_GROUP,	/* u32: a multicast group of any generic family */

	__NVWAN_A_LISTENERS_MAX,
	NVWAN_A_LISTENERS_MAX = __NVWAN_A_LISTENERS_MAX - 1
};

#endif
