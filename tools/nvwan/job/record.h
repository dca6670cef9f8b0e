/* SPDX-License-Identifier: GPL-2.0 */
#ifndef JOB_RECORD_H
#define JOB_RECORD_H

#include <limits.h>

#include "genl/job_status.h"
#include "job/ticket.h"

#define JOB_LABEL_MAX 255

/*
 * What a supervisor knows of its job and the kernel does not. It is kept until a
 * reboot, or until NVWAN_COPY_RESULTS_MAX later jobs have ended.
 */
struct job_file {
	struct job_status job;
	char source[PATH_MAX];		/* or the list */
	char destination[PATH_MAX];	/* "" for a list */
	char label[JOB_LABEL_MAX + 1];
	/* The disks under the first pair, as in "nvme0n1"; "" if there is none. */
	char disks[2][NAME_MAX + 1];	/* by JOB_BY_SOURCE and JOB_BY_DESTINATION */
	char waiting[JOB_WAITING_MAX];
	char ticket[TICKET_PATH_MAX];	/* "" unless the service started it */
	bool seen;			/* somebody has been told how it ended */
	struct error outcome;		/* the reader frees it */
};

/* What the user asks of a supervisor, which may have no job in the kernel just then. */
enum job_wish {
	JOB_WISH_RUN = 'r',
	JOB_WISH_PAUSE = 'p',
	JOB_WISH_CANCEL = 'c',
};

/* Failures are negative errno values. */

/* Takes the lowest free ID above *@id and all others. Returns the supervisor's descriptor. */
int job_file_claim(uint32_t *id);
enum job_wish job_file_wish(int claim);
int job_file_save(const struct job_file *file);
void job_file_remove(uint32_t id);

/* In order, and 0 after the last. Free it. */
uint32_t *job_file_ids(void);
int job_file_load(uint32_t id, struct job_file *file);
bool job_file_is_supervised(uint32_t id);
int job_file_set_wish(uint32_t id, enum job_wish wish);

#endif
