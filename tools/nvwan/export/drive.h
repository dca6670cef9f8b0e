/* SPDX-License-Identifier: GPL-2.0 */
#ifndef EXPORT_DRIVE_H
#define EXPORT_DRIVE_H

#include "export/export.h"
#include "nvme/blockdev.h"

/* A device on its way to being a namespace. */
struct export_drive {
	const char *given;	/* as the user wrote it */
	char path[PATH_MAX];
	dev_t dev;
	char identity[BLOCKDEV_IDENTITY_MAX];
	bool lasting;		/* the identity outlives a reboot */
	bool zoned;		/* which no view can pass on to a writer */
	char uuid[FABRIC_UUID_SIZE];
	unsigned int nsid;
};

/*
 * Checks that each of the devices may be exported, and fills in all of @drives
 * but the NSIDs. They come sorted by identity, so that the order in which they
 * were given or found never decides an NSID. @before is the export as it is.
 */
int export_drives_check(const struct export_options *options, const struct export *before,
			struct export_drive *drives, struct error *err);

#endif
