/* SPDX-License-Identifier: GPL-2.0 */
#ifndef COPY_REPORT_H
#define COPY_REPORT_H

#include "copy/copy.h"

/* What the ends of an opened and surveyed set are. */
void copy_report_plans(struct out *out, const struct copy_set *set);
/* What became of a set that was started. Returns the record that it adds. */
struct out *copy_report_job(struct out *out, const struct copy_set *set,
			    const struct job_status *job);

#endif
