/* SPDX-License-Identifier: GPL-2.0 */
#ifndef JOB_OUTAGE_H
#define JOB_OUTAGE_H

#include "genl/job_status.h"
#include "job/endpoint.h"

/* Watches the connections under a job, and brings back one that was lost. */
struct outage;

/* The ends are open, and must outlive this. */
struct outage *outage_start(const struct endpoints *ends);
void outage_stop(struct outage *outage);

/* Call it a few times a second. Fills @waiting, and returns true, while a connection is down. */
bool outage_watch(struct outage *outage, char waiting[JOB_WAITING_MAX]);
/* The job has not moved for a while, so a connection that goes next was not in order. */
void outage_note_stall(struct outage *outage);
/* A stall that the job has got over no longer explains why a connection goes. */
void outage_note_progress(struct outage *outage);

/*
 * Call it a few times a second, after outage_watch(). Sets @stop if waiting is of no use or not
 * safe: the export was deleted, damage persists, or a lane without digests has come.
 */
void outage_judge(struct outage *outage, const struct job_status *job, struct error *stop);

/* After an attempt: whether an outage took the device of an end that failed, which is then lost. */
bool outage_took_device(struct outage *outage);

/*
 * One step towards having every device again; it does not block. Returns 1 with
 * @waiting while there is more to do, and 0 once the ends are open again.
 */
int outage_recover(struct outage *outage, char waiting[JOB_WAITING_MAX], struct error *err);

/*
 * A host sends its queued I/O to a target that is back before it looks at what is there. These two
 * look, for an end whose connection has been down since the last look.
 *
 * Call the first a few times a second. It does not wait, and gives -EAGAIN while it cannot tell, or
 * -ESTALE for another namespace.
 */
int outage_confirm(struct outage *outage, const struct endpoint *end);
int outage_check_identity(const struct outage *outage, const struct endpoint *end,
			  struct error *err);

#endif
