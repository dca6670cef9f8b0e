/* SPDX-License-Identifier: GPL-2.0 */
#ifndef JOB_LOG_H
#define JOB_LOG_H

#include "genl/job_status.h"

#define TRANSFER_LOG_DIR	"/var/log/nvwan"
#define TRANSFER_LOG		TRANSFER_LOG_DIR "/transfers.jsonl"

/*
 * Keeps the entry of a job that runs as @attempt in the record @name, so that it is logged even if
 * its supervisor or the machine dies. Returns a negative errno value on failure.
 */
int transfer_log_hold(const char *name, struct json_object *entry,
		      const struct job_status *attempt);
/* Appends a concluded entry. If it cannot, it warns, and leaves the entry to a sweep. */
void transfer_log_add(const char *name, struct json_object *entry, struct error *err);
/*
 * Logs each job that has ended without a supervisor; for who may not, it does nothing.
 * False if the log cannot be written, so that results should stay in the kernel.
 */
bool transfer_log_sweep(struct error *err);

/* An entry of the transfer log is a JSON object. Documentation/interfaces.rst has its keys. */
#define TRANSFER_VERSION 1

/* With what the kernel knows of a job that began at @job->started. */
struct json_object *transfer_entry_new(const struct job_status *job);
/* Any bytes, as valid UTF-8. An empty text is left out. */
void transfer_entry_text(struct json_object *entry, const char *key, const char *text);
/* The counts and times so far. */
void transfer_entry_update(struct json_object *entry, const struct job_status *job, uint64_t ended);
/* @code is the negative errno value behind @error, or 0 if that is "". */
void transfer_entry_conclude(struct json_object *entry, const char *result, int code,
			     const char *error);

void transfer_entry_describe(struct out *out, struct json_object *entry);
/* One line in the form of GridFTP's transfer log. */
void transfer_entry_print_gridftp(FILE *file, struct json_object *entry);

#endif
