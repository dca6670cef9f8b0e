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

#endif
