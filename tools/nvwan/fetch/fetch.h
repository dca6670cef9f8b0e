/* SPDX-License-Identifier: GPL-2.0 */
/* Runs a fetch as a job, or as a series of them. */
#ifndef FETCH_FETCH_H
#define FETCH_FETCH_H

#include "replica/state.h"

extern const struct job_kind fetch_job;

int fetch_check_options(const struct fetch *fetch, struct error *err);
/* Reads --files-from, and checks --manifest against the local @directory. Undo it in any case. */
int fetch_prepare(struct fetch *fetch, const char *directory, struct error *err);
void fetch_unprepare(struct fetch *fetch);
/* Runs one job of the fetch's series. */
int fetch_once(struct fetch *fetch, struct out *out, struct error *err);
/*
 * Runs as many as it takes, which with --follow is without end. Afterwards @fetch tells only the
 * status of the last that started, and whether it was handed over.
 */
int fetch_run(struct fetch *fetch, struct out *out, struct error *err);
/* Lists the entries of a dataset, or those at and below @path. */
int fetch_list(struct fetch *fetch, const char *path, struct out *out, struct error *err);

/* Close @fetch after this. */
void fetch_init(struct fetch *fetch);
/* Reads the index, and makes DIR if it is missing. */
int fetch_open(struct fetch *fetch, struct error *err);
void fetch_close(struct fetch *fetch);

/* index.c: opens the source, and reads and parses its index. */
int fetch_read_index(struct fetch *fetch, struct error *err);

/* report.c: the result. */

void fetch_report_job(struct job *job, struct out *out, struct out *result);
/* Lists what a real run would do. Adds nothing unless the dry run came to its end. */
void fetch_report_plan(struct out *out, struct fetch *fetch);
/* Once the threads have ended: passes on the warnings, and returns the failure if any. */
int fetch_result(struct fetch *fetch, struct error *err);

#endif
