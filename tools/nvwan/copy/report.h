/* SPDX-License-Identifier: GPL-2.0 */
#ifndef COPY_REPORT_H
#define COPY_REPORT_H

#include "copy/copy.h"

/* For a dry run: what the ends of an opened copy are. */
void copy_report_ends(struct out *out, const struct copy *copy);
/* What became of each pair of a list. */
void copy_report_job(struct job *job, struct out *out, struct out *result);

#endif
