/* SPDX-License-Identifier: GPL-2.0 */
#ifndef COPY_GUARD_H
#define COPY_GUARD_H

#include "job/supervisor.h"

/* Once the set is open: stamps the ends, and refuses a source that is mounted for writing. */
int copy_guard_begin(struct copy_set *set, struct error *err);
/* The kernel now watches the files. Fails if a source has changed before that. */
int copy_guard_release(struct copy_set *set, struct error *err);
/* While an attempt runs. */
void copy_guard_follow(struct copy_set *set);
void copy_guard_note(struct copy_plan *plan, uint32_t doubts);

/*
 * After an attempt that ran to its end: each pair that it finished is settled, has
 * failed, or is to be compared. Returns whether any is to be compared.
 */
bool copy_guard_review(struct supervisor *sup, struct error *err);

/* The job has stopped early. Notes in the checkpoints how it left each destination. */
void copy_guard_leave(struct supervisor *sup, bool remote_too);
/* Before a later attempt: sees whether the destinations are still so. */
void copy_guard_return(struct copy_set *set);

#endif
