/* SPDX-License-Identifier: GPL-2.0 */
#ifndef COPY_PAIR_H
#define COPY_PAIR_H

#include "copy/copy.h"

/* The checks of one pair, in this order. The first opens nothing, and none writes. */
int copy_pair_look(struct copy_pair *pair, struct error *err);
int copy_pair_open(struct copy_pair *pair, struct error *err);
int copy_pair_judge(const struct copy_pair *pair, bool force, struct error *err);
/* In place of the last, for a pair that only compares: fails it if the sizes differ. */
void copy_pair_compare_sizes(struct copy_pair *pair);

/* Makes the destination, if it is a file that does not exist. */
int copy_pair_create(struct copy_pair *pair, struct error *err);
/* Leaves the pair out of later attempts. */
void copy_pair_fail(struct copy_pair *pair, const struct error *why);
/* The end whose I/O failed, or NULL. */
const struct endpoint *copy_pair_failed_end(const struct copy_pair *pair);

#endif
