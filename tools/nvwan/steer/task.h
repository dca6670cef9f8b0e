/* SPDX-License-Identifier: GPL-2.0 */
#ifndef STEER_TASK_H
#define STEER_TASK_H

#include "steer/health.h"

/*
 * A change of lanes blocks for seconds where no signal can interrupt it, so
 * each is made by a process of its own, which may outlive the job.
 */
struct steer_task {
	bool running;
	int fd;		/* reaches its end when the process does */
};

/* Each lets go of what @task was doing. Neither reports: the next sample shows the result. */
void steer_task_resize(struct steer_task *task, const struct connection *conn, unsigned int lanes);
void steer_task_remedy(struct steer_task *task, const struct connection *conn,
		       const struct lane_list *lanes, struct remedy remedy);

/* Does the tuning that lanes were spared while the job ran. */
void steer_task_catch_up(const struct connection *conn);

/* True once for each task. */
bool steer_task_has_ended(struct steer_task *task);
/* Lets it finish unwatched. */
void steer_task_release(struct steer_task *task);

#endif
