/* SPDX-License-Identifier: GPL-2.0 */
#ifndef SERVE_JOBS_H
#define SERVE_JOBS_H

#include "serve/spec.h"

/* Returns once the job has started. Gives the command's *@output, or NULL. */
int jobs_start(const struct spec *spec, char **output, struct error *err);
/* About once a second: resumes the jobs that have lost their supervisor, in other threads. */
void jobs_tick(void);
/* How many are still to be resumed. */
unsigned int jobs_count_waiting(void);

#endif
