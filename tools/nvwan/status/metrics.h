/* SPDX-License-Identifier: GPL-2.0 */
#ifndef STATUS_METRICS_H
#define STATUS_METRICS_H

#include "status/snapshot.h"

/* In the text format of Prometheus. */
void metrics_print(FILE *file, const struct snapshot *snapshot, enum nvwan_target_state target);
/* The same into a file that anybody may read, and that is replaced at once or not at all. */
int metrics_save(const char *path, const struct snapshot *snapshot, enum nvwan_target_state target,
		 struct error *err);

#endif
