/* SPDX-License-Identifier: GPL-2.0 */
#ifndef COPY_CHECKPOINT_H
#define COPY_CHECKPOINT_H

#include "lib/store.h"
#include "nvme/blockdev.h"

#define CHECKPOINT_DIR STORE_PERSISTENT "/checkpoints"

/*
 * How far one pair has durably come. A destination has at most one, so that any
 * later copy to it replaces it. The ends are known by identity, never by name.
 */
struct checkpoint {
	char source[BLOCKDEV_IDENTITY_MAX];
	char destination[BLOCKDEV_IDENTITY_MAX];
	uint64_t source_size;
	uint64_t source_modified;	/* nanoseconds; 0 for a device */
	uint64_t src_offset, dst_offset, length;
	uint64_t flushed;		/* the first bytes of @length */
	uint64_t unconfirmed;		/* its first bytes that must still be compared */
	/* What the source's stamp was, and the least that it must have counted as read. */
	uint64_t source_stamp, source_read;
	uint64_t destination_stamp;	/* as the copy left it; 0 if that is not known */
	uint64_t next_due;		/* Unix time by which a later checkpoint comes */
	bool truncate;
	bool force;
	/* A repair can undo flushed bytes, so once asked for, verification must finish. */
	bool verify;
	bool verified;
	bool damaged;			/* verification has found differences */
};

struct json_object *checkpoint_encode(const struct checkpoint *checkpoint);
/* -EPROTO if a newer nvwan wrote it, and -EBADMSG if it is damaged. */
int checkpoint_decode(struct json_object *root, struct checkpoint *checkpoint);

/* -ENOENT if @destination has none. */
int checkpoint_load(const char *destination, struct checkpoint *checkpoint, struct error *err);
bool checkpoint_exists_from(const char *source);
/* Both are on disk when they return. */
int checkpoint_save(const struct checkpoint *checkpoint, struct error *err);
int checkpoint_remove(const char *destination, struct error *err);

#endif
