/* SPDX-License-Identifier: GPL-2.0 */
/* Sparse sources. Everything here sleeps, and runs with the job's credentials. */
#ifndef _NVWAN_COPY_HOLES_H
#define _NVWAN_COPY_HOLES_H

#include "job.h"

bool copy_hole_find(const struct copy_pair *pair, u64 from, struct copy_range *hole);
int copy_holes_scan(struct copy_side *dst);

#endif
