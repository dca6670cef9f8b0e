/* SPDX-License-Identifier: GPL-2.0 */
#ifndef NVME_BACKING_H
#define NVME_BACKING_H

#include "lib/error.h"

/* The remote namespaces that hold a file, directory or device. All zeroes is none. */
struct backing {
	int *fds;		/* of their whole disks, open for reading */
	size_t count;
	/* Something on the way writes data of its own, as a file system or a thin volume does. */
	bool stateful;
};

/*
 * Looks through partitions, dm, md, loop devices and file systems. Where a file system
 * hides its devices, as ZFS and FUSE do, every namespace that it might hold counts.
 * Free @backing even after a failure, which means that one could not be opened.
 */
int backing_find(int fd, struct backing *backing, struct error *err);
void backing_free(struct backing *backing);

#endif
