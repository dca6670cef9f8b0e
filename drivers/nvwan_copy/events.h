/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _NVWAN_COPY_EVENTS_H
#define _NVWAN_COPY_EVENTS_H

#include "job.h"

/* Both need copy_lock. An event can be lost, so a listener must also be able to ask. */
void copy_events_job(const struct copy_job *job);
void copy_events_batch(const struct copy_job *job);

#endif
