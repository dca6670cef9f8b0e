/* SPDX-License-Identifier: GPL-2.0 */
#ifndef COPY_PAIR_H
#define COPY_PAIR_H

#include "copy/copy.h"

/* The checks of one pair, in this order. The first opens nothing, and none writes. */
int copy_plan_look(struct copy_plan *plan, struct error *err);
int copy_plan_open(struct copy_plan *plan, struct error *err);
int copy_plan_judge(const struct copy_plan *plan, bool force, struct error *err);
/* In place of the last, for a pair that only compares: fails it if the sizes differ. */
void copy_plan_compare_sizes(struct copy_plan *plan);

/* In place of those three, for a source that only a dataset's device can be. */
int copy_open_dataset(struct copy_end *src, struct error *err);

/* Makes the destination, if it is a file that does not exist. */
int copy_plan_create(struct copy_plan *plan, struct error *err);
/* Opens a closed remote end under whatever name it has now. -ENODEV if it has none. */
int copy_plan_reopen(struct copy_plan *plan, struct copy_end *end, struct error *err);
/* Leaves the pair out of later attempts. */
void copy_plan_fail(struct copy_plan *plan, const struct error *why);
/* The end whose I/O failed, or NULL. */
const struct copy_end *copy_plan_failed_end(const struct copy_plan *plan);

void copy_end_close(struct copy_end *end);
bool copy_end_is_readable(const struct copy_end *end);

/* Whether writing one could change the other. Both have been looked at. */
bool copy_ends_overlap(const struct copy_end *a, const struct copy_end *b);

/* Free it. */
char *copy_end_directory(const struct copy_end *end);

#endif
