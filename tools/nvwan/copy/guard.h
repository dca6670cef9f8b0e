/* SPDX-License-Identifier: GPL-2.0 */
#ifndef COPY_GUARD_H
#define COPY_GUARD_H

#include "copy/copy.h"

/* Once the set is open: stamps the ends, and refuses a source that is mounted for writing. */
int copy_guard_begin(struct copy *copy, struct error *err);
/* The kernel now watches the files. Fails if a source has changed before that. */
int copy_guard_release(struct copy *copy, struct error *err);
/* While an attempt runs. */
void copy_guard_follow(struct copy *copy);
void copy_guard_note(struct copy_pair *pair, uint32_t doubts);

/*
 * After an attempt that ran to its end: each pair that it finished is settled, has
 * failed, or is to be compared. Returns whether any is to be compared.
 */
bool copy_guard_review(struct job *job, struct error *err);

/* The job has stopped early. Notes in the checkpoints how it left each destination. */
void copy_guard_leave(struct job *job, bool remote_too);
/* Before a later attempt: sees whether the destinations are still so. */
void copy_guard_return(struct copy *copy);

#endif
