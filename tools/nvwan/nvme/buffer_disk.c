// SPDX-License-Identifier: GPL-2.0
/* Reads the state of this host's buffers, and tells a buffer by its NGUID. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <uapi/nvwan_stream.h>

#include "lib/sysfs.h"
#include "nvme/buffer_disk.h"

#define LOW_BITS 48

static bool read_disk(const char *name, struct buffer_disk *disk)
{
	const struct { const char *file; uint64_t *value; } files[] = {
		{ "size", &disk->size }, { "memory", &disk->memory },
		{ "memory_used", &disk->memory_used }, { "spill_used", &disk->spill_used },
		{ "backlog", &disk->backlog }, { "streams", &disk->streams },
		{ "choked", &disk->choked },
	};

	for (size_t i = 0; i < ARRAY_SIZE(files); i++)
		if (sysfs_read_u64(files[i].value, "/sys/block/%s/nvwan_buffer/%s", name,
				   files[i].file))
			return false;
	return view_of_disk(name, &disk->view);
}

bool buffer_disk_get(const char *path, struct buffer_disk *disk)
{
	return str_starts(path, "/dev/") && read_disk(path + strlen("/dev/"), disk);
}

struct buffer_disks buffer_disk_list(void)
{
	struct strlist names = sysfs_list("/sys/block");
	struct buffer_disks disks = {};
	struct buffer_disk disk;

	for (size_t i = 0; i < names.count; i++)
		if (read_disk(names.item[i], &disk))
			memcpy(array_append(&disks.item, &disks.count, sizeof(disk)), &disk,
			       sizeof(disk));
	strlist_free(&names);
	return disks;
}

void buffer_disk_describe(struct out *out, const struct buffer_disk *disk)
{
	out_str(out, "buffer", disk->streams ? "stream" : "scratch");
	out_num(out, "memory", disk->memory, UNIT_BYTES);
	out_num(out, "memory_used", disk->memory_used, UNIT_BYTES);
	if (*disk->view.source)
		out_str(out, "spill", disk->view.source);
	out_nonzero(out, "spill_used", disk->spill_used, UNIT_BYTES);
	out_nonzero(out, "backlog", disk->backlog, UNIT_BYTES);
	out_bool(out, "choked", disk->choked);
}

const char *buffer_nguid(uint64_t id, char nguid[FABRIC_UUID_SIZE])
{
	snprintf(nguid, FABRIC_UUID_SIZE, NVWAN_BUFFER_NGUID_PREFIX "-%04" PRIx64 "-%012llx",
		 id >> LOW_BITS, id & ((1ULL << LOW_BITS) - 1));
	return nguid;
}

uint64_t buffer_id(const char *nguid)
{
	uint64_t high, low;

	if (sscanf(nguid, NVWAN_BUFFER_NGUID_PREFIX "-%4" SCNx64 "-%12" SCNx64, &high, &low) != 2)
		return 0;
	return high << LOW_BITS | low;
}
