/* SPDX-License-Identifier: GPL-2.0 WITH Linux-syscall-note */
/*
 * The "nvwan" generic netlink family: paths and profiles.
 *
 * Rates are in bits a second, sizes in bytes, times in microseconds. An
 * address is 4 or 16 bytes in network order. Numbers here never change, and
 * new ones are only appended. See Documentation/netlink/nvwan.yaml.
 */
#ifndef _UAPI_NVWAN_H
#define _UAPI_NVWAN_H

#define NVWAN_FAMILY_NAME	"nvwan"
#define NVWAN_FAMILY_VERSION	1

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

enum nvwan_cmd {
	NVWAN_CMD_UNSPEC,
	NVWAN_CMD_PATH_GET,	/* dump */
	NVWAN_CMD_PROFILE_GET,	/* dump */
	NVWAN_CMD_PROFILE_SET,	/* admin: creates, or replaces whole */
	NVWAN_CMD_PROFILE_DEL,	/* admin */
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

#endif
