/* SPDX-License-Identifier: GPL-2.0 */
#ifndef STEER_TASK_H
#define STEER_TASK_H

#include "connect/lanes.h"
#include "steer/health.h"

/*
 * A change of lanes blocks for seconds where no signal can interrupt it, so
 * each is made by a process of its own, which may outlive the job.
 */
struct errand {
	bool running;
	int fd;		/* reaches its end when the process does */
};

/* Each lets go of what @errand was doing. Neither reports: the next view shows the result. */
void errand_resize(struct errand *errand, const struct record *record, unsigned int lanes);
void errand_remedy(struct errand *errand, const struct record *record,
		   const struct lane_list *lanes, struct remedy remedy);

/* Does the tuning that lanes were spared while the job ran. */
void errand_catch_up(const struct record *record);

/* True once for each errand. */
bool errand_has_ended(struct errand *errand);
/* Lets it finish unwatched. */
void errand_release(struct errand *errand);

#endif
