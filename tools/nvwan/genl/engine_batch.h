/* SPDX-License-Identifier: GPL-2.0 */
#ifndef GENL_ENGINE_BATCH_H
#define GENL_ENGINE_BATCH_H

#include "genl/engine.h"

struct engine_batch {
	uint64_t name;
	bool compare;
	size_t count;
	struct nvwan_copy_extent extents[NVWAN_COPY_BATCH_EXTENTS_MAX];
};

struct engine_harvest {
	uint64_t name;
	size_t count;
	struct nvwan_copy_fault faults[NVWAN_COPY_BATCH_EXTENTS_MAX];
};

/* For a job that scatters, on the client that started it. Any thread may call them. */
int engine_feed(struct engine *client, uint32_t id, const struct engine_batch *batch,
		struct error *err);
/* -EAGAIN if no batch has ended. */
int engine_reap(struct engine *client, uint32_t id, struct engine_harvest *harvest,
		struct error *err);
int engine_seal(struct engine *client, uint32_t id, struct error *err);

#endif
