/* SPDX-License-Identifier: GPL-2.0 */
#ifndef JOB_LOG_ENTRY_H
#define JOB_LOG_ENTRY_H

#include "genl/job_status.h"

/* An entry of the transfer log is a JSON object. Documentation/interfaces.rst has its keys. */
#define TRANSFER_VERSION 1

/* With what the kernel knows of a job that began at @job->started. */
struct json_object *transfer_entry_new(const struct job_status *job);
/* Any bytes, as valid UTF-8. An empty text is left out. */
void transfer_entry_text(struct json_object *entry, const char *key, const char *text);
/* The counts and times so far. */
void transfer_entry_update(struct json_object *entry, const struct job_status *job, uint64_t ended);
/* @error may be "". */
void transfer_entry_conclude(struct json_object *entry, const char *result, const char *error);

void transfer_entry_describe(struct out *out, struct json_object *entry);
/* One line in the form of GridFTP's transfer log. */
void transfer_entry_print_gridftp(FILE *file, struct json_object *entry);

#endif
