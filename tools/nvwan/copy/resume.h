/* SPDX-License-Identifier: GPL-2.0 */
#ifndef COPY_RESUME_H
#define COPY_RESUME_H

#include "copy/copy.h"

/* Takes a pair's range and progress from its checkpoint. Its ends have been looked at. */
int copy_resume_load(const struct copy *copy, struct copy_pair *pair, struct error *err);
/* Settles the range of a pair whose source is open, with or without a checkpoint. */
int copy_resume_measure(const struct copy *copy, struct copy_pair *pair, struct error *err);
/* Whether the source is a file that has been written since its pair was measured. */
bool copy_source_has_changed(const struct copy_pair *pair);

/*
 * Brings the checkpoints up to the pairs' reports; with @all, even those that have
 * not moved. Only that can fail: if one is left that no longer tells the truth.
 */
int copy_resume_save(struct copy *copy, bool all, struct error *err);
void copy_resume_forget(struct copy_pair *pair, struct error *err);

#endif
