/* SPDX-License-Identifier: GPL-2.0 */
#ifndef NVME_BUFFER_DISK_H
#define NVME_BUFFER_DISK_H

#include "lib/output.h"
#include "nvme/view.h"

/* A view that is a buffer, and what its two tiers hold. The source of its view is the spill DIR. */
struct buffer_disk {
	struct view view;
	uint64_t size, memory;
	uint64_t memory_used, spill_used;
	uint64_t backlog;		/* what its stream's sender is ahead of the receiver */
	uint64_t streams, choked;	/* 0 or 1 */
};

struct buffer_disks {
	struct buffer_disk *item;
	size_t count;
};

/* Returns false if the device is not a buffer. */
bool buffer_disk_get(const char *path, struct buffer_disk *disk);
/* Free the item. */
struct buffer_disks buffer_disk_list(void);
void buffer_disk_describe(struct out *out, const struct buffer_disk *disk);

/* Returns @nguid. */
const char *buffer_nguid(uint64_t id, char nguid[FABRIC_UUID_SIZE]);
/* Returns the ID of the buffer that has this NGUID, or 0 if that is not a buffer's. */
uint64_t buffer_id(const char *nguid);

#endif
