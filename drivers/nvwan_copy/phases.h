/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _NVWAN_COPY_PHASES_H
#define _NVWAN_COPY_PHASES_H

#include "job.h"

void copy_phases_init(struct copy_pair *pair, struct copy_job *job);
/* Needs copy_lock. */
void copy_phases_start(struct copy_pair *pair);

#endif
