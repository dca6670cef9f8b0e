/* SPDX-License-Identifier: GPL-2.0 */
#ifndef DATASET_PROBE_H
#define DATASET_PROBE_H

#include "dataset/index.h"

/* A read of a dataset's footer that nobody waits for. All zeroes when none is under way. */
struct probe {
	int pipe;
};

/* Does nothing while the last one is under way. */
void probe_start(struct probe *probe, const char *device);
/* Returns -EAGAIN if no read has just ended, and another error if it has failed. */
int probe_take(struct probe *probe, struct dataset_footer *footer);
void probe_end(struct probe *probe);

#endif
