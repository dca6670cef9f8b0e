/* SPDX-License-Identifier: GPL-2.0 */
#ifndef NVME_NVMET_H
#define NVME_NVMET_H

#include <limits.h>
#include <sys/stat.h>

#include "lib/error.h"
#include "lib/sysfs.h"

#define NVMET_SUBSYSTEM	NVMET_ROOT "/subsystems/%s"
#define NVMET_NAMESPACE	NVMET_SUBSYSTEM "/namespaces/%s"
#define NVMET_PORT	NVMET_ROOT "/ports/%s"
#define NVMET_HOST	NVMET_ROOT "/hosts/%s"

/* The model name by which a subsystem is known to be nvwan's. */
#define NVMET_MODEL	"nvwan"

struct nvmet_namespace {
	char nqn[NAME_MAX + 1];
	char nsid[NAME_MAX + 1];	/* as its directory spells it */
	char path[PATH_MAX];		/* of the device or file that it serves */
	struct stat st;			/* of that path; all zeroes unless it is being served */
	bool enabled;
};

struct nvmet_namespaces {
	struct nvmet_namespace *item;
	size_t count;
};

/* Those of one subsystem, or with NULL of all, whoever made them. Free the item. */
struct nvmet_namespaces nvmet_namespaces(const char *nqn);

/*
 * A series of changes to nvmet's configuration that is applied fully or not at all. After the first
 * failure, which is in @err, further steps do nothing.
 */
struct nvmet_change {
	struct error *err;
	int code;
	int lock;
	struct nvmet_undo *undo;	/* the latest step first */
};

/* Mounts configfs if nvmet is loaded but out of sight, as under "ip netns exec". */
int nvmet_mount(struct error *err);
/* Mounts configfs likewise, and takes the lock that serialises nvwan's changes to nvmet. */
int nvmet_begin(struct nvmet_change *change, struct error *err);
/* Undoes every step if one failed or @code is not 0. Returns the failure. */
int nvmet_end(struct nvmet_change *change, int code);

/* Does nothing if the directory exists. */
__printf(2, 3) void nvmet_mkdir(struct nvmet_change *change, const char *format, ...);
/* Does nothing if @dir/@file holds the value. */
void nvmet_set(struct nvmet_change *change, const char *dir, const char *file, const char *value);
/* The same, but no message holds the value, and only root can read it back. */
void nvmet_set_secret(struct nvmet_change *change, const char *dir, const char *file,
		      const char *value);
/* Links @target into @dir/@group under its own name, unless it is there. */
void nvmet_link(struct nvmet_change *change, const char *target, const char *dir,
		const char *group);

/* These two cannot be undone, and run even after a failure. A missing path is no error. */
__printf(2, 3) void nvmet_remove(struct nvmet_change *change, const char *format, ...);
/* For a port or host: removes it if nvwan made it and nothing uses it. */
__printf(1, 2) void nvmet_release(const char *format, ...);

#endif
