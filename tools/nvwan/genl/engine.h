/* SPDX-License-Identifier: GPL-2.0 */
#ifndef GENL_ENGINE_H
#define GENL_ENGINE_H

#include "genl/job_status.h"
#include "genl/netlink.h"

struct engine_pair {
	int src_fd, dst_fd;
	uint64_t src_offset, dst_offset, length;
	uint64_t resume;	/* its first bytes that are already durable */
	uint64_t verify;	/* its first bytes that are compared and repaired at the end */
	bool truncate;		/* the destination file ends with the range */
	bool sample;		/* compare some of the resumed bytes first */
	bool compare;		/* compare all, and write nothing */
	bool scatter;		/* it has only the descriptors, and is fed batches */
	bool taps;		/* one end is a tap */
	const struct nvwan_copy_claim *claim;	/* if the other is a stream's buffer */
	bool repeatable;	/* writes that a target has lost may simply be made again */
	const int *namespaces;	/* descriptors of the remote ones beneath the destination */
	size_t namespace_count;
};

/* The module chooses a default for each member that is 0. */
struct engine_options {
	uint32_t id;
	uint32_t weight;
	uint64_t max_rate;
	uint64_t flush_interval;
	bool needs_review;	/* the tool must check the result before it counts as done */
};

struct job_list {
	struct job_status *item;
	size_t count;
};

struct engine {
	struct netlink requests;
	struct netlink events;
};

int engine_open(struct engine *client, struct error *err);
void engine_close(struct engine *client);

/* The kernel takes its own references to the descriptors. */
int engine_start_paused(struct engine *client, const struct engine_pair *pairs, size_t count,
			const struct engine_options *options, struct job_status *job,
			struct error *err);

/*
 * Sends a command that takes an ID, which comes from @job, and brings the rest up to
 * date. Also fills in a report for each of the job's pairs, unless @count is 0.
 */
int engine_request(struct engine *client, int command, struct job_status *job,
		   struct job_status *reports, size_t count, struct error *err);
/* Appends every job that the kernel has. */
int engine_list(struct engine *client, struct job_list *jobs, struct error *err);
/* Reads an event. */
int engine_parse(struct nlmsghdr *message, struct job_status *job);

/*
 * Sleeps until some job changes state, @usec pass, or @fd can be read, and
 * returns whether it was the last. @fd may be -1.
 */
bool engine_sleep(struct engine *client, int fd, uint64_t usec);

/* Returns the descriptor of a new tap, whose ioctls are in uapi/nvwan_copy.h. */
int engine_new_tap(bool inlet, struct error *err);

struct engine_batch {
	uint64_t name;
	bool compare;
	size_t count;
	struct nvwan_copy_extent extents[NVWAN_COPY_BATCH_EXTENTS_MAX];
};

struct engine_batch_result {
	uint64_t name;
	size_t count;
	struct nvwan_copy_fault faults[NVWAN_COPY_BATCH_EXTENTS_MAX];
};

/* These are for a scatter job, on the client that started it. Any thread may call them. */
int engine_feed(struct engine *client, uint32_t id, const struct engine_batch *batch,
		struct error *err);
/* -EAGAIN if no batch has ended. */
int engine_reap(struct engine *client, uint32_t id, struct engine_batch_result *harvest,
		struct error *err);
int engine_seal(struct engine *client, uint32_t id, struct error *err);

#endif
