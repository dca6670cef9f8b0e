/* SPDX-License-Identifier: GPL-2.0 WITH Linux-syscall-note */
/*
 * The "nvwan_dataset" generic netlink family: block devices that show the files
 * of a tree, or another block device, or one of another machine, or memory.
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
#define NVWAN_DATASET_DEPTH_MAX		4096
/* The names in one request for states. */
#define NVWAN_DATASET_STATES_MAX	256
/* How much of a file one hash covers. */
#define NVWAN_DATASET_PIECE		65536
/* A buffer spills in chunks of this size, and its spill file is as long as whole ones. */
#define NVWAN_DATASET_SPILL_CHUNK	262144
/* The least memory of a buffer that spills. */
#define NVWAN_DATASET_MEMORY_MIN(size)	((1ULL << 20) + ((size) >> 40 << 20))

enum nvwan_dataset_cmd {
	NVWAN_DATASET_CMD_UNSPEC,
	NVWAN_DATASET_CMD_ADD,		/* admin: returns the name */
	NVWAN_DATASET_CMD_DEL,		/* admin: by name; waits for reads under way */
	NVWAN_DATASET_CMD_INSPECT,	/* admin: returns the states of files in a directory */
	NVWAN_DATASET_CMD_MIRROR,	/* admin: returns two names and a descriptor */
	NVWAN_DATASET_CMD_BUFFER,	/* admin: returns the name */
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

	NVWAN_DATASET_A_FILES,		/* binary: names, each with a final zero byte */
	NVWAN_DATASET_A_STATES,		/* binary: a nvwan_dataset_state for each */

	/* binary, for a block device without a relay: each nvwan_dataset_image in its stack */
	NVWAN_DATASET_A_IMAGES,

	NVWAN_DATASET_A_INBOX,		/* string: the name of a mirror's writable device */
	NVWAN_DATASET_A_CONTROL_FD,	/* u32 */

	/* A buffer needs the size and the first two of these. */
	NVWAN_DATASET_A_ID,		/* u64: random; a stream's messages must have it */
	NVWAN_DATASET_A_MEMORY,		/* u64: at most the size, and less only with a spill file */
	NVWAN_DATASET_A_SPILL_FD,	/* u32: open for direct reading and writing */
	NVWAN_DATASET_A_NODE,		/* u32: the NUMA node of its memory */

	__NVWAN_DATASET_A_MAX,
	NVWAN_DATASET_A_MAX = __NVWAN_DATASET_A_MAX - 1
};

enum nvwan_dataset_flag {
	/* It is open for writing on this host, or has a shared mapping that can be written. */
	NVWAN_DATASET_BUSY	= 1,
	/* Its times can miss a store through a mapping, so its version counts writers too. */
	NVWAN_DATASET_WATCHED	= 2,
	/* Its inode number and times prove nothing, so only its contents can tell a change. */
	NVWAN_DATASET_HASHED	= 4,
	/* Its times come from a server, which has its own clock and hears late of a writer here. */
	NVWAN_DATASET_REMOTE	= 8,
	/* Only in a guard, with NVWAN_DATASET_HASHED: the file may have become longer. */
	NVWAN_DATASET_GROWING	= 16,
};

/* A regular file that a loop device shows. Its other writers count as writers of the drive. */
struct nvwan_dataset_image {
	__u32 fd;
	__u32 writers;		/* how many of the drive's loop devices have it open for writing */
};

/*
 * A read of a mirror's image. Reading the control file gives those that are new, and never waits.
 * Writing one back fails that read: with EREMOTEIO if that is its error, and otherwise with EIO.
 * A process that has that file must not read the image, or a kill could not end it.
 */
struct nvwan_dataset_want {
	__u64 position;		/* in the inbox, where the bytes are to be written */
	__u64 offset;		/* in the image */
	__u32 length;
	__u32 error;
};

/* What stat() does not tell of a regular file. */
struct nvwan_dataset_state {
	__u64 generation;	/* changes when its inode number is reused, or a watch begins */
	__u64 version;		/* if it is watched; or else 0 */
	__u32 flags;
	__u32 error;		/* a positive errno value; ESTALE if it is gone or not regular */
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
	NVWAN_DATASET_RECORD_GUARDED,	/* the same, after a nvwan_dataset_guard */
	/*
	 * The payload is that of a guarded file. The record stands for one sector of zeroes,
	 * whose first byte is 1 unless the file is known to be as it is described.
	 */
	NVWAN_DATASET_RECORD_CHECK,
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

/* A test for changes where the inode number and the times are not enough. */
struct nvwan_dataset_guard {
	__u64 flags;		/* those of its state, but not NVWAN_DATASET_BUSY */
	/* A watched file's version, or where in the map the hashes of a file's pieces start. */
	__u64 value;
};

/* Adds a word to a hash. Each step is one-to-one, so a change of one word always shows. */
static inline __u64 nvwan_dataset_mix(__u64 hash, __u64 word)
{
	hash = (hash ^ word) * 0x9e3779b97f4a7c15ULL;
	hash = (hash ^ hash >> 32) * 0xd6e8feb86659fd93ULL;
	return hash ^ hash >> 29;
}

/* The hash of one piece of a file. It finds accidents, and is not cryptographic. */
static inline __u64 nvwan_dataset_hash(const void *piece, __u32 size)
{
	const char *bytes = (const char *)piece;
	__u64 hash = size, word;

	for (; size >= sizeof(word); size -= sizeof(word), bytes += sizeof(word)) {
		__builtin_memcpy(&word, bytes, sizeof(word));
		hash = nvwan_dataset_mix(hash, word);
	}
	while (size--)
		hash = nvwan_dataset_mix(hash, (__u8)*bytes++);
	return hash;
}

#endif
