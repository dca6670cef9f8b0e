/* SPDX-License-Identifier: GPL-2.0 WITH Linux-syscall-note */
/*
 * The "nvwan_dataset" generic netlink family: block devices that show the files
 * of a tree, or another block device. Only a relay can be written.
 *
 * Sizes and offsets are in bytes. Numbers here never change, and new ones are
 * only appended. See Documentation/netlink/nvwan_dataset.yaml.
 */
#ifndef _UAPI_NVWAN_DATASET_H
#define _UAPI_NVWAN_DATASET_H

#include <linux/types.h>

#define NVWAN_DATASET_FAMILY_NAME	"nvwan_dataset"
#define NVWAN_DATASET_FAMILY_VERSION	1

/* A device's name is this and 16 random hexadecimal digits. */
#define NVWAN_DATASET_PREFIX		"nvwan-"
/* How the NGUID of a tree's namespace starts, as sysfs shows it. It spells "nvwantar". */
#define NVWAN_DATASET_NGUID_PREFIX	"6e767761-6e74-6172"
#define NVWAN_DATASET_DEVICES_MAX	4096
#define NVWAN_DATASET_LABEL_MAX		4000
#define NVWAN_DATASET_SIZE_MAX		(3ULL << 61)
/* A chunk of the map, and one component of a path. */
#define NVWAN_DATASET_CHUNK_MAX		16384
#define NVWAN_DATASET_NAME_MAX		1023
/* From this size on a file is read directly, where its alignment allows. */
#define NVWAN_DATASET_LARGE		1048576

enum nvwan_dataset_cmd {
	NVWAN_DATASET_CMD_UNSPEC,
	NVWAN_DATASET_CMD_ADD,		/* admin: returns the name */
	NVWAN_DATASET_CMD_DEL,		/* admin: by name; waits for reads under way */
};

enum nvwan_dataset_attr {
	NVWAN_DATASET_A_UNSPEC,
	NVWAN_DATASET_A_NAME,		/* string */
	NVWAN_DATASET_A_LABEL,		/* string: shown in sysfs, and not interpreted */
	NVWAN_DATASET_A_SOURCE_FD,	/* u32: a directory or a block device */

	/* For a directory, all of these. For a block device, none. */
	NVWAN_DATASET_A_MAP_FD,		/* u32 */
	NVWAN_DATASET_A_SIZE,		/* u64: of the device, in whole sectors */
	NVWAN_DATASET_A_MARKS,		/* u64: where in the map they start */
	NVWAN_DATASET_A_MARK_COUNT,	/* u32 */

	/* flag, for a block device: read ahead, and take writes if it is open for them */
	NVWAN_DATASET_A_RELAY,

	__NVWAN_DATASET_A_MAX,
	NVWAN_DATASET_A_MAX = __NVWAN_DATASET_A_MAX - 1
};

/*
 * The map is a file that says what the device holds, in this machine's byte
 * order. It has chunks of records, paths of directories, and an array of marks.
 * What no record covers reads as zeroes.
 */

/* One for each chunk, by rising start. */
struct nvwan_dataset_mark {
	__u64 start;		/* on the device */
	__u64 position;		/* in the map */
	__u64 size;		/* in the map */
};

enum nvwan_dataset_record_type {
	NVWAN_DATASET_RECORD_BYTES,	/* the payload is on the device as it is */
	NVWAN_DATASET_RECORD_FILE,	/* the payload is a nvwan_dataset_file, then a name */
};

/* Its payload follows it, and then the next record, with no alignment. */
struct nvwan_dataset_record {
	__u16 type;
	__u16 gap;		/* zeroes on the device before it */
	__u16 size;		/* of the payload; not 0 */
};

/* Stands for all the contents of a regular file, for as long as it is like this. */
struct nvwan_dataset_file {
	__u64 size;
	__u64 inode;
	__s64 mtime, ctime;
	__u32 mtime_ns, ctime_ns;
	/* Its directory's path in the map: each component ends in a slash. */
	__u64 path_position, path_size;
};

/* Adds a word to a hash. Each step is one-to-one, so a change of one word always shows. */
static inline __u64 nvwan_dataset_mix(__u64 hash, __u64 word)
{
	hash = (hash ^ word) * 0x9e3779b97f4a7c15ULL;
	hash = (hash ^ hash >> 32) * 0xd6e8feb86659fd93ULL;
	return hash ^ hash >> 29;
}

#endif
