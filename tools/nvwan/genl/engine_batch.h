/* SPDX-License-Identifier: GPL-2.0 */
#ifndef GENL_ENGINE_BATCH_H
#define GENL_ENGINE_BATCH_H

#include "genl/engine.h"

struct job_batch {
	uint64_t name;
	bool compare;
	size_t count;
	struct nvwan_copy_extent extents[NVWAN_COPY_BATCH_EXTENTS_MAX];
};

struct job_harvest {
	uint64_t name;
	size_t count;
	struct nvwan_copy_fault faults[NVWAN_COPY_BATCH_EXTENTS_MAX];
};

/* For a job that scatters, on the client that started it. Any thread may call them. */
int job_feed(struct job_client *client, uint32_t id, const struct job_batch *batch,
	     struct error *err);
/* -EAGAIN if no batch has ended. */
int job_reap(struct job_client *client, uint32_t id, struct job_harvest *harvest,
	     struct error *err);
int job_seal(struct job_client *client, uint32_t id, struct error *err);

#endif
