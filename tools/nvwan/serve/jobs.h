/* SPDX-License-Identifier: GPL-2.0 */
#ifndef SERVE_JOBS_H
#define SERVE_JOBS_H

#include "serve/spec.h"

/* Returns once the job has started. Gives the command's *@output, or NULL. */
int jobs_start(const struct spec *spec, char **output, struct error *err);
/* Call it about once a second. It starts a thread to resume each job that lost its supervisor. */
void jobs_tick(void);
/* Returns the number of jobs that are still to be resumed. */
unsigned int jobs_count_waiting(void);

#endif
