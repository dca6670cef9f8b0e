// SPDX-License-Identifier: GPL-2.0
/* Checks that this host has room for a buffer, and makes one. */
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <linux/magic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/vfs.h>
#include <uapi/nvwan_dataset.h>
#include <uapi/nvwan_stream.h>
#include <unistd.h>

#include "export/steps.h"
#include "lib/caller.h"
#include "lib/file.h"
#include "lib/module.h"

#define BUDGET_FILE	"/sys/module/nvwan/parameters/memory_budget"
/* A buffer that spills takes this part of the budget by default. */
#define BUDGET_PARTS	4

int export_buffer_check_options(const struct export_options *options, struct error *err)
{
	uint64_t least = MIN(NVWAN_DATASET_MEMORY_MIN(options->buffer), options->buffer);
	char text[UNITS_TEXT_MAX];

	if (!options->buffer && (options->memory || options->spill))
		return error_usage(err, "--memory and --spill need --buffer");
	if (!options->buffer)
		return 0;
	if (options->devices.count || options->excludes.count || options->user)
		return error_usage(err, "--buffer takes no DEVICE, DIR, --exclude or --user");
	if (options->read_only)
		return error_usage(err, "a buffer is writable, and does not go with --read-only");
	if (options->buffer % NVWAN_BUFFER_GRAIN)
		return error_usage(err, "--buffer must be a multiple of %d bytes, as 1MiB is",
				   NVWAN_BUFFER_GRAIN);
	if (options->memory > options->buffer)
		return error_usage(err, "--memory is more than the --buffer");
	if (options->memory && options->memory < options->buffer && !options->spill)
		return error_usage(err, "--memory is less than the --buffer: give --spill DIR");
	if (options->memory && options->memory < least)
		return error_usage(err, "a buffer of that size needs --memory of at least %s",
				   units_format(text, least, UNIT_BYTES));
	return 0;
}

static uint64_t available_memory(void)
{
	char text[1024], *line;

	sysfs_read(text, sizeof(text), "/proc/meminfo");
	line = strstr(text, "MemAvailable:");
	return line ? strtoull(strchr(line, ':') + 1, NULL, 10) * 1024 : 0;
}

static int refuse_size(int code, const char *what, uint64_t needed, uint64_t room,
		       const char *remedy, struct error *err)
{
	char needed_text[UNITS_TEXT_MAX], room_text[UNITS_TEXT_MAX];

	return error_set(err, code, "the buffer needs %s, and %s has room for %s: %s",
			 units_format(needed_text, needed, UNIT_BYTES), what,
			 units_format(room_text, room, UNIT_BYTES), remedy);
}

/* Other buffers may still take what they have not filled. */
static int check_memory(const struct export_buffer *buffer, const struct buffer_disks *others,
			uint64_t budget, struct error *err)
{
	uint64_t available = available_memory(), room = budget - budget / 4;

	for (const struct buffer_disk *disk = others->item; disk < others->item + others->count;
	     disk++) {
		room -= MIN(room, disk->memory);
		available -= MIN(available, disk->memory - MIN(disk->memory, disk->memory_used));
	}
	if (buffer->memory > available)
		return refuse_size(-ENOMEM, "this host's memory", buffer->memory, available,
				   "give less --memory, and --spill DIR", err);
	if (buffer->memory > room)
		return refuse_size(-ENOMEM, "nvwan's memory budget", buffer->memory, room,
				   "give less --memory and --spill DIR, or raise " BUDGET_FILE,
				   err);
	return 0;
}

/* Any part of a buffer may be in the file at some time, so that can grow to the whole size. */
static int check_spill(const struct export_buffer *buffer, const struct buffer_disks *others,
		       struct error *err)
{
	const char *directory = buffer->view.source;
	struct stat st, other;
	struct statfs fs;
	uint64_t room;

	if (stat(directory, &st) || statfs(directory, &fs))
		return error_sys(err, -errno, "cannot spill to %s", directory);
	if (!S_ISDIR(st.st_mode))
		return error_sys(err, -ENOTDIR, "cannot spill to %s", directory);
	if (fs.f_type == TMPFS_MAGIC || fs.f_type == RAMFS_MAGIC)
		return error_set(err, -EINVAL, "cannot spill to %s: it is in memory itself",
				 directory);
	room = (uint64_t)fs.f_bavail * fs.f_frsize;
	for (const struct buffer_disk *disk = others->item; disk < others->item + others->count;
	     disk++)
		if (!stat(disk->view.source, &other) && other.st_dev == st.st_dev)
			room -= MIN(room, disk->size - MIN(disk->size, disk->spill_used));
	if (buffer->size > room)
		return refuse_size(-ENOSPC, directory, buffer->size, room,
				   "make room there, or give a smaller --buffer", err);
	return 0;
}

static int check_room(struct export_buffer *buffer, struct error *err)
{
	struct buffer_disks others = buffer_disk_list();
	bool spills = *buffer->view.source;
	uint64_t budget;
	int ret = module_load(NVWAN_DATASET_FAMILY_NAME, err);

	sysfs_read_u64(&budget, BUDGET_FILE);
	if (!buffer->memory)
		buffer->memory = !spills ? buffer->size :
				 MIN(buffer->size, MAX(budget / BUDGET_PARTS,
						       NVWAN_DATASET_MEMORY_MIN(buffer->size)));
	ret = ret ?: (spills ? check_spill(buffer, &others, err) : 0) ?:
	      check_memory(buffer, &others, budget, err);
	free(others.item);
	return ret;
}

static int check_same(const struct export_buffer *buffer, const struct buffer_disk *disk,
		      struct error *err)
{
	if (disk->size == buffer->size && disk->memory == (buffer->memory ?: disk->memory) &&
	    !strcmp(disk->view.source, buffer->view.source))
		return 0;
	return error_set(err, -EEXIST, "%s has a buffer with another %s: %s", disk->view.nqn,
			 "size, --memory or --spill", "delete the export first to change that");
}

static int node_of(const union address *address)
{
	char interface[IF_NAMESIZE], directory[64];

	address_interface(address, interface);
	snprintf(directory, sizeof(directory), "/sys/class/net/%s", interface);
	return *interface ? sysfs_numa_node(directory) : -1;
}

int export_buffer_plan(struct export_buffer *buffer, const struct export_options *options,
		       const struct export *before, const union address *address, struct error *err)
{
	char directory[PATH_MAX] = "";
	struct buffer_disk disk;

	*buffer = (struct export_buffer){
		.view.writable = true, .size = options->buffer, .memory = options->memory,
		.node = node_of(address),
	};
	/* It would take the memory of everybody's transfers, and space beyond a user's quota. */
	if (caller_is_user())
		return error_set(err, -EPERM, "only root can make a buffer");
	str_copy(buffer->view.nqn, options->fabric.nqn, sizeof(buffer->view.nqn));
	if (options->spill && !realpath(options->spill, directory))
		return error_sys(err, -errno, "cannot spill to %s", options->spill);
	if (!str_copy(buffer->view.source, directory, sizeof(buffer->view.source)))
		return error_sys(err, -ENAMETOOLONG, "cannot spill to %s", options->spill);
	if (before->namespace_count && buffer_disk_get(before->namespaces->device, &disk))
		return check_same(buffer, &disk, err);
	if (before->namespace_count)
		return error_set(err, -EEXIST, "%s exports something else: %s", buffer->view.nqn,
				 "take another NQN for the buffer");
	buffer->id = random_id();
	return check_room(buffer, err);
}

/* The file has no name, so its space is free again however the buffer ends. */
static int open_spill(const struct export_buffer *buffer, int *fd, struct error *err)
{
	*fd = operand_open(buffer->view.source, O_TMPFILE | O_EXCL | O_RDWR | O_DIRECT | O_CLOEXEC,
			   0600);
	if (*fd < 0 || ftruncate(*fd, roundup(buffer->size, NVWAN_DATASET_SPILL_CHUNK)))
		return error_sys(err, -errno, "cannot make an unnamed file for direct I/O in %s",
				 buffer->view.source);
	return 0;
}

void export_buffer_add(struct nvmet_change *change, const struct export_buffer *buffer,
		       unsigned int nsid, const char *uuid)
{
	char path[VIEW_PATH_SIZE] = "", nguid[FABRIC_UUID_SIZE];
	int spill = -1;

	if (!change->code && buffer->memory < buffer->size)
		change->code = open_spill(buffer, &spill, change->err);
	change->code = change->code ?: view_add_buffer(buffer, spill, path, change->err);
	if (spill >= 0)
		close(spill);
	export_namespace_enable(change, buffer->view.nqn, nsid, uuid,
				buffer_nguid(buffer->id, nguid), path);
}
