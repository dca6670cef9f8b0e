/* SPDX-License-Identifier: GPL-2.0 */
#ifndef NVWAN_TOOL_SERVE_JOBS_H
#define NVWAN_TOOL_SERVE_JOBS_H

#include "serve_order.h"

/* Returns once the job has started. Gives the command's *@output, or NULL. */
int jobs_start(const struct order *order, char **output, struct error *err);
/* About once a second: resumes the jobs that have lost their supervisor, in other threads. */
void jobs_tick(void);
/* How many are still to be resumed. */
unsigned int jobs_waiting(void);

#endif
