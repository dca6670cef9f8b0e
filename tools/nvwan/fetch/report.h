/* SPDX-License-Identifier: GPL-2.0 */
#ifndef FETCH_REPORT_H
#define FETCH_REPORT_H

#include "fetch/fetch.h"

void fetch_report_job(struct job *job, struct out *out, struct out *result);
/* What a dry run would do. Prints nothing unless the run came to its end. */
void fetch_report_plan(struct out *out, struct fetch *fetch);
/* After a dry run with --verify: fails if a real one would change anything. */
int fetch_check_same(const struct fetch *fetch, struct error *err);

#endif
