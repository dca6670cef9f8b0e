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
	int fd;		/* a pipe that gives end of file when the process ends */
};

/* These release what @task was doing before. The next sample shows their result. */
void steer_task_resize(struct steer_task *task, const struct connection *conn, unsigned int lanes);
void steer_task_remedy(struct steer_task *task, const struct connection *conn,
		       const struct lane_list *lanes, struct remedy remedy);

/* Applies the queue settings that were deferred while the job ran. */
void steer_task_tune(const struct connection *conn);

/* Whether the task has just ended. It returns true only once for each task. */
bool steer_task_has_ended(struct steer_task *task);
/* Stops tracking the task, which runs on to its end. */
void steer_task_release(struct steer_task *task);

#endif
