/* SPDX-License-Identifier: GPL-2.0 */
#ifndef STATUS_CHECKUP_H
#define STATUS_CHECKUP_H

#include "status/bottleneck.h"
#include "status/snapshot.h"

/* Adds a record for each setting that bears on @path, one of @now's. Text shows the warnings. */
void checkup_path(struct out *list, const struct snapshot *now, const struct path *path,
		  const struct evidence *evidence);

#endif
