/* SPDX-License-Identifier: GPL-2.0 */
#ifndef JOB_RECORD_H
#define JOB_RECORD_H

#include <limits.h>

#include "genl/engine.h"
#include "lib/store.h"

/*
 * The record of a job. Its live part changes several times a second and must work on a full
 * disk, so it is in /run, under the job's ID. Its lasting part is on disk, under a UUID, for as
 * long as it has something that must outlive a reboot. Failures are negative errno values.
 */

#define JOB_LABEL_MAX		255
#define JOB_NAME_SIZE		40
#define JOB_LIVE_DIR		STORE_RUNTIME "/live"
#define JOB_RECORD_DIR		STORE_PERSISTENT "/jobs"
/* By this the service tells a supervisor the name of the record that has its request. */
#define JOB_NAME_VARIABLE	"NVWAN_JOB"

/*
 * The live part is what a supervisor knows and the kernel does not. It is kept until a reboot, or
 * until NVWAN_COPY_RESULTS_MAX later jobs have started and the kernel no longer has the job.
 */
struct job_record {
	struct job_status status;
	char name[JOB_NAME_SIZE];	/* of the lasting part; "" if it has none */
	char source[PATH_MAX];		/* or the list */
	char destination[PATH_MAX];	/* "" for a list */
	uid_t owner;
	char label[JOB_LABEL_MAX + 1];
	/* The disks under the first two ends, as in "nvme0n1"; "" if there is none. */
	char disks[2][NAME_MAX + 1];	/* by JOB_BY_SOURCE and JOB_BY_DESTINATION */
	char waiting[JOB_WAITING_MAX];
	/* The start of the attempt whose result is in the log, though the kernel still has it. */
	uint64_t logged;
	bool follows;			/* it is a cycle of --follow; not stored */
	bool seen;			/* somebody has been told how it ended */
	struct error outcome;		/* the reader frees it */
};

/* What the user asks of a supervisor, which may have no job in the kernel just then. */
enum job_command {
	JOB_RUN = 'r',
	JOB_PAUSE = 'p',
	JOB_CANCEL = 'c',
};

/*
 * Takes the lowest free ID above *@id and all others. The job counts as supervised while the
 * descriptor that this returns is open.
 */
int job_record_claim(uint32_t *id);
/* Removes the oldest records, but none of a job that @in_kernel lists. */
void job_record_prune(const struct job_list *in_kernel);
bool job_record_is_supervised(uint32_t id);
enum job_command job_record_command(int claim);
int job_record_set_command(uint32_t id, enum job_command command);
int job_record_save(const struct job_record *record);
int job_record_load(uint32_t id, struct job_record *record);
int job_record_decode(struct json_object *root, uint32_t id, struct job_record *record);
/* Notes that the result of this attempt is in the log. The job has no supervisor. */
int job_record_set_logged(const struct job_status *attempt);
void job_record_remove(uint32_t id);
/* In order, and 0 after the last. Free it. */
uint32_t *job_record_ids(void);

/*
 * The items of the lasting part are JOB_REQUEST, while the service is to resume the job, and each
 * run that is not in the log yet, under the UUID of its entry. A change is on disk at the return.
 */
#define JOB_REQUEST "request"
struct strlist job_record_names(void);
struct strlist job_record_items(const char *name);
/* Put *@value. Returns -EPROTO if a newer nvwan wrote it, and -EBADMSG if it is damaged. */
int job_record_get(const char *name, const char *item, struct json_object **value);
/* Takes over @value. */
int job_record_put(const char *name, const char *item, struct json_object *value);
int job_record_drop(const char *name, const char *item);
/*
 * Returns a descriptor that the service passes to the job's supervisor, or -EBUSY while any process
 * has one. A request that nobody holds is to be resumed, whether or not the service saw why.
 */
int job_record_hold(const char *name);

/* Moves what version 0.1 has left of its jobs into records. */
void job_record_migrate(void);

#endif
