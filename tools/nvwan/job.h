/* SPDX-License-Identifier: GPL-2.0 */
#ifndef NVWAN_TOOL_JOB_H
#define NVWAN_TOOL_JOB_H

#include "job_status.h"
#include "netlink.h"

struct job_pair {
	int src_fd, dst_fd;
	uint64_t src_offset, dst_offset, length;
	bool truncate;		/* the destination file ends with the range */
};

struct job_client {
	struct netlink requests;
	struct netlink events;
};

int job_client_open(struct job_client *client, struct error *err);
void job_client_close(struct job_client *client);

/* The kernel takes its own references to the descriptors. @max_rate may be 0. */
int job_start(struct job_client *client, const struct job_pair *pairs, size_t count,
	      uint64_t max_rate, struct job *job, struct error *err);

/* Each takes the ID from @job, and brings the rest up to date. */
int job_get(struct job_client *client, struct job *job, struct error *err);
int job_cancel(struct job_client *client, struct job *job, struct error *err);
/* Also fills in a report for each of the job's @count pairs. */
int job_collect(struct job_client *client, struct job *job, struct job *reports, size_t count,
		struct error *err);

/*
 * Sleeps until some job changes state, @usec pass, or @fd can be read, and
 * returns whether it was the last. @fd may be -1.
 */
bool job_sleep(struct job_client *client, int fd, uint64_t usec);

#endif
