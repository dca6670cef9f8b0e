/* SPDX-License-Identifier: GPL-2.0 */
#ifndef GENL_ENGINE_H
#define GENL_ENGINE_H

#include "genl/job_status.h"
#include "genl/netlink.h"
#include "nvme/backing.h"

struct job_pair {
	int src_fd, dst_fd;
	uint64_t src_offset, dst_offset, length;
	uint64_t resume;	/* its first bytes that are already durable */
	uint64_t verify;	/* its first bytes that are compared and repaired at the end */
	bool truncate;		/* the destination file ends with the range */
	bool sample;		/* compare some of the resumed bytes first */
	bool compare;		/* compare all, and write nothing */
	bool scatter;		/* it has only the descriptors, and is fed batches */
	const struct backing *backing;	/* of the destination; or NULL */
};

/* 0 leaves each to the module. */
struct job_options {
	uint32_t id;
	uint64_t max_rate;
	uint64_t flush_interval;
	bool needs_review;	/* the kernel's word alone is not to count as success */
};

struct job_list {
	struct job *item;
	size_t count;
};

struct job_client {
	struct netlink requests;
	struct netlink events;
};

int job_client_open(struct job_client *client, struct error *err);
void job_client_close(struct job_client *client);

/* The kernel takes its own references to the descriptors. */
int job_start_paused(struct job_client *client, const struct job_pair *pairs, size_t count,
		     const struct job_options *options, struct job *job, struct error *err);

/*
 * Sends a command that takes an ID, which comes from @job, and brings the rest up to
 * date. Also fills in a report for each of the job's pairs, unless @count is 0.
 */
int job_request(struct job_client *client, int command, struct job *job, struct job *reports,
		size_t count, struct error *err);
/* Appends every job that the kernel has. */
int job_list(struct job_client *client, struct job_list *jobs, struct error *err);
/* Reads an event. */
int job_parse(struct nlmsghdr *message, struct job *job);

/*
 * Sleeps until some job changes state, @usec pass, or @fd can be read, and
 * returns whether it was the last. @fd may be -1.
 */
bool job_sleep(struct job_client *client, int fd, uint64_t usec);

#endif
