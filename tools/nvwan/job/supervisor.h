/* SPDX-License-Identifier: GPL-2.0 */
#ifndef JOB_SUPERVISOR_H
#define JOB_SUPERVISOR_H

#include "job/job.h"

/* The process may fork between these two, if only one goes on. */
int supervisor_start(struct job *job, struct error *err);
/* Returns 0 once all is flushed, and verified if that was asked. Logs the job either way. */
int supervisor_run(struct job *job, struct error *err);
/* Once the ends are closed: publishes @outcome for "job wait", if the job has started. */
void supervisor_end(struct job *job, const struct error *outcome, bool seen);

#endif
