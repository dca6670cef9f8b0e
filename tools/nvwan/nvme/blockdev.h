/* SPDX-License-Identifier: GPL-2.0 */
#ifndef NVME_BLOCKDEV_H
#define NVME_BLOCKDEV_H

#include <limits.h>
#include <sys/stat.h>

#include "lib/error.h"

#define BLOCKDEV_IDENTITY_MAX 1024
#define BLOCKDEV_USE_TEXT_MAX (PATH_MAX + 32)

/* The kernel's name for it, as in "nvme0n1p2". */
int blockdev_name(dev_t dev, char name[NAME_MAX + 1]);
/* Returns the device that has this kernel name, or 0 if there is none or it is hidden. */
dev_t blockdev_number(const char *name);
/* Opens its node in /dev. Returns the descriptor, or a negative errno value. */
int blockdev_open(dev_t dev, int flags);
/* Whether it is a disk that rests on other devices. */
bool blockdev_is_stacked(dev_t dev);
/* The disk that holds a partition; any other device is its own. */
dev_t blockdev_disk(dev_t dev);
/* Whether they are the same, one rests on the other, or they are loop devices over one file. */
bool blockdev_overlap(dev_t a, dev_t b);

/* A device, and then all that it rests on; empty for device 0. Free the item. */
struct blockdev_stack {
	dev_t *item;
	size_t count;
};

struct blockdev_stack blockdev_stack(dev_t dev);
/* Its partitions, and the devices that are stacked directly on it. Free the item. */
struct blockdev_stack blockdev_above(dev_t dev);
/* Whether they are the same or one rests on the other, without reading sysfs again. */
bool blockdev_stacks_overlap(const struct blockdev_stack *a, const struct blockdev_stack *b);

/* Who uses a device or any that overlaps it. Each text is "" if nobody does. */
struct blockdev_use {
	char mounted[PATH_MAX];		/* a mount point */
	char mounted_rw[PATH_MAX];	/* one whose file system can write */
	char swap[PATH_MAX];		/* a swap device */
	char holder[NAME_MAX + 1];	/* a device stacked on it, as in "dm-0" */
	char exported[NAME_MAX + 1];	/* the NQN under which nvmet serves it */
	/* Opened exclusively: mounted, swap, held, or by what we cannot see from here. */
	bool claimed;
};

/* Call it before opening @path exclusively, or your own claim counts as a use. */
int blockdev_use(const char *path, dev_t dev, struct blockdev_use *use, struct error *err);
/* Whether a file system that can write is mounted from some of this device or image file. */
bool blockdev_mounted_rw(const struct stat *st, char mount[PATH_MAX]);
/* Whether it is in use at all, with @text as in "mounted on /data". */
bool blockdev_use_text(const struct blockdev_use *use, char text[BLOCKDEV_USE_TEXT_MAX]);
/* Whether nvmet serves this regular file, or a device that overlaps this one. */
bool blockdev_exported(const struct stat *st, char nqn[NAME_MAX + 1]);

/*
 * Looks for a file system, a partition table or another signature. Returns 1
 * with @what as in "an ext4 file system", 0 if there is none, or an error.
 */
int blockdev_contents(int fd, const char *path, char *what, size_t size, struct error *err);

/*
 * Gives a text that identifies this device whatever its name in /dev is. Returns whether the text
 * is still valid after a reboot. It is not if the device reports no identifier, or if another
 * device on this host reports the same one. The text is stored and hashed into UUIDs, so its format
 * must never change.
 */
bool blockdev_identity(dev_t dev, char identity[BLOCKDEV_IDENTITY_MAX]);
/* The path of the device that has this identity, and a name with @prefix; or NULL. Free it. */
char *blockdev_find(const char *identity, const char *prefix);
/* An identity for a regular file. It survives a rename where the file system has birth times. */
void file_identity(const char *path, char identity[BLOCKDEV_IDENTITY_MAX]);

#endif
