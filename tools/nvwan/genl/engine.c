// SPDX-License-Identifier: GPL-2.0
/*
 * The netlink client of the copy engine, nvwan_copy. It starts and controls jobs, reads their
 * status, and feeds batches of files to a scatter job.
 */
#include <errno.h>
#include <netlink/genl/genl.h>
#include <poll.h>

#include "genl/engine.h"

/* The attributes of one pair take less than this. */
#define PAIR_SIZE (160 + NVWAN_COPY_NAMESPACES_MAX * sizeof(int))
/* The attributes of a feed request, other than its extents, take less than this. */
#define FEED_HEAD_SIZE 128

static int open_family(struct netlink *nl, struct error *err)
{
	return netlink_open(nl, NVWAN_COPY_FAMILY_NAME, NVWAN_COPY_FAMILY_VERSION, err);
}

int engine_open(struct engine *client, struct error *err)
{
	int ret;

	*client = (struct engine){};
	ret = open_family(&client->requests, err) ?: open_family(&client->events, err) ?:
	      netlink_join(&client->events, NVWAN_COPY_MCGRP_JOBS, err);
	if (ret)
		engine_close(client);
	return ret;
}

void engine_close(struct engine *client)
{
	netlink_close(&client->events);
	netlink_close(&client->requests);
}

static struct job_status job_from_attrs(struct nlattr **attrs)
{
	struct job_status job = {
		.id = netlink_uint(attrs[NVWAN_COPY_A_JOB_ID]),
		.state = netlink_uint(attrs[NVWAN_COPY_A_JOB_STATE]),
		.draining = attrs[NVWAN_COPY_A_JOB_DRAINING],
		.paused = attrs[NVWAN_COPY_A_JOB_PAUSED],
		.doubts = netlink_uint(attrs[NVWAN_COPY_A_JOB_DOUBTS]),
		.idle = netlink_uint(attrs[NVWAN_COPY_A_JOB_IDLE]),
		.elapsed = netlink_uint(attrs[NVWAN_COPY_A_JOB_ELAPSED]),
		.error = -(int)netlink_uint(attrs[NVWAN_COPY_A_JOB_ERROR]),
		.error_pair = netlink_uint(attrs[NVWAN_COPY_A_JOB_ERROR_PAIR]),
		.error_step = netlink_uint(attrs[NVWAN_COPY_A_JOB_ERROR_STEP]),
		.error_offset = netlink_uint(attrs[NVWAN_COPY_A_JOB_ERROR_OFFSET]),
		.uid = netlink_uint(attrs[NVWAN_COPY_A_JOB_UID]),
		.started = netlink_uint(attrs[NVWAN_COPY_A_JOB_STARTED]),
		.max_rate = netlink_uint(attrs[NVWAN_COPY_A_JOB_MAX_RATE]),
		.in_flight = netlink_uint(attrs[NVWAN_COPY_A_JOB_IN_FLIGHT]),
	};

	for (int i = 0; i < JOB_WAITS; i++)
		job.waited[i] = netlink_uint(attrs[NVWAN_COPY_A_JOB_BY_SOURCE + i]);
	for (const struct job_count *count = job_counts; count->key; count++)
		*job_count(&job, count) = netlink_uint(attrs[count->attribute]);
	return job;
}

/* Where parse_job() stores a job's status, and those of @count of its pairs. */
struct job_reply {
	struct job_status *job;
	struct job_status *reports;
	size_t count;
};

static int parse_job(struct nlmsghdr *reply, void *context)
{
	struct nlattr *attrs[NVWAN_COPY_A_JOB_MAX + 1], *attr;
	int rest, ret = netlink_parse(reply, attrs, NVWAN_COPY_A_JOB_MAX);
	const struct job_reply *answer = context;
	size_t found = 0;

	if (ret)
		return ret;
	*answer->job = job_from_attrs(attrs);
	nlmsg_for_each_attr(attr, reply, GENL_HDRLEN, rest)
		if (nla_type(attr) == NVWAN_COPY_A_JOB_REPORT && found < answer->count &&
		    !nla_parse_nested(attrs, NVWAN_COPY_A_JOB_MAX, attr, NULL))
			answer->reports[found++] = job_from_attrs(attrs);
	return found == answer->count ? 0 : -EPROTO;
}

static bool put_namespaces(struct nl_msg *msg, const struct engine_pair *pair)
{
	if (!pair->namespace_count)
		return true;
	return !nla_put(msg, NVWAN_COPY_A_PAIR_NAMESPACES,
			pair->namespace_count * sizeof(*pair->namespaces), pair->namespaces) &&
	       !(pair->repeatable && nla_put_flag(msg, NVWAN_COPY_A_PAIR_REPEATABLE));
}

static bool put_range(struct nl_msg *msg, const struct engine_pair *pair)
{
	return !nla_put_u64(msg, NVWAN_COPY_A_PAIR_SRC_OFFSET, pair->src_offset) &&
	       !nla_put_u64(msg, NVWAN_COPY_A_PAIR_DST_OFFSET, pair->dst_offset) &&
	       !nla_put_u64(msg, NVWAN_COPY_A_PAIR_LENGTH, pair->length) &&
	       !(pair->truncate && nla_put_flag(msg, NVWAN_COPY_A_PAIR_TRUNCATE)) &&
	       !nla_put_u64(msg, NVWAN_COPY_A_PAIR_RESUME, pair->resume) &&
	       !(pair->sample && nla_put_flag(msg, NVWAN_COPY_A_PAIR_SAMPLE)) &&
	       !nla_put_u64(msg, NVWAN_COPY_A_PAIR_VERIFY_LENGTH, pair->verify) &&
	       !(pair->compare && nla_put_flag(msg, NVWAN_COPY_A_PAIR_COMPARE)) &&
	       !(pair->claim &&
		 nla_put(msg, NVWAN_COPY_A_PAIR_CLAIM, sizeof(*pair->claim), pair->claim)) &&
	       (pair->taps || !nla_put_flag(msg, NVWAN_COPY_A_PAIR_SPARSE)) &&
	       put_namespaces(msg, pair);
}

static bool put_pair(struct nl_msg *msg, const struct engine_pair *pair)
{
	struct nlattr *nest = nla_nest_start(msg, NLA_F_NESTED | NVWAN_COPY_A_JOB_PAIR);

	return nest &&
	       !nla_put_u32(msg, NVWAN_COPY_A_PAIR_SRC_FD, pair->src_fd) &&
	       !nla_put_u32(msg, NVWAN_COPY_A_PAIR_DST_FD, pair->dst_fd) &&
	       (pair->scatter ? !nla_put_flag(msg, NVWAN_COPY_A_PAIR_SCATTER) :
				put_range(msg, pair)) &&
	       !nla_nest_end(msg, nest);
}

int engine_start_paused(struct engine *client, const struct engine_pair *pairs, size_t count,
			const struct engine_options *options, struct job_status *job,
			struct error *err)
{
	struct nl_msg *msg = netlink_message(&client->requests, NVWAN_COPY_CMD_JOB_START, 0);
	struct job_reply answer = { .job = job };

	/* nlmsg_expand() also fails if the message is large enough, so its result is ignored. */
	nlmsg_expand(msg, (count + 1) * PAIR_SIZE);
	nla_put_flag(msg, NVWAN_COPY_A_JOB_PAUSED);
	if (options->id)
		nla_put_u32(msg, NVWAN_COPY_A_JOB_ID, options->id);
	if (options->weight)
		nla_put_u32(msg, NVWAN_COPY_A_JOB_WEIGHT, options->weight);
	if (options->max_rate)
		nla_put_u64(msg, NVWAN_COPY_A_JOB_MAX_RATE, options->max_rate);
	if (options->flush_interval)
		nla_put_u64(msg, NVWAN_COPY_A_JOB_FLUSH_INTERVAL, options->flush_interval);
	if (options->needs_review)
		nla_put_u32(msg, NVWAN_COPY_A_JOB_DOUBTS, NVWAN_COPY_DOUBT_CALLER);
	for (size_t i = 0; i < count; i++) {
		if (!put_pair(msg, &pairs[i])) {
			nlmsg_free(msg);
			return error_sys(err, -ENOMEM, "cannot start the copy");
		}
	}
	return netlink_request(&client->requests, msg, parse_job, &answer, "cannot start the copy",
			       err);
}

static struct nl_msg *job_message(struct engine *client, int command, uint32_t id)
{
	struct nl_msg *msg = netlink_message(&client->requests, command, 0);

	nla_put_u32(msg, NVWAN_COPY_A_JOB_ID, id);
	return msg;
}

int engine_request(struct engine *client, int command, struct job_status *job,
		   struct job_status *reports, size_t count, struct error *err)
{
	static const char *const verbs[] = {
		[NVWAN_COPY_CMD_JOB_GET] = "follow",
		[NVWAN_COPY_CMD_JOB_CANCEL] = "cancel",
		[NVWAN_COPY_CMD_JOB_COLLECT] = "collect",
		[NVWAN_COPY_CMD_JOB_PAUSE] = "pause",
		[NVWAN_COPY_CMD_JOB_RESUME] = "resume",
	};
	struct nl_msg *msg = job_message(client, command, job->id);
	struct job_reply answer = { job, reports, count };
	char what[64];

	snprintf(what, sizeof(what), "cannot %s job %u", verbs[command], job->id);
	if (count)
		nla_put_flag(msg, NVWAN_COPY_A_JOB_WITH_REPORTS);
	return netlink_request(&client->requests, msg, parse_job, &answer, what, err);
}

int engine_parse(struct nlmsghdr *message, struct job_status *job)
{
	struct job_reply answer = { .job = job };

	return parse_job(message, &answer);
}

static int parse_listed(struct nlmsghdr *reply, void *context)
{
	struct job_list *jobs = context;

	return engine_parse(reply, array_append(&jobs->item, &jobs->count, sizeof(*jobs->item)));
}

int engine_list(struct engine *client, struct job_list *jobs, struct error *err)
{
	struct nl_msg *msg = netlink_message(&client->requests, NVWAN_COPY_CMD_JOB_GET, NLM_F_DUMP);

	return netlink_request(&client->requests, msg, parse_listed, jobs, "cannot list the jobs",
			       err);
}

bool engine_sleep(struct engine *client, int fd, uint64_t usec)
{
	struct pollfd fds[] = {
		{ .fd = nl_socket_get_fd(client->events.sock), .events = POLLIN },
		{ .fd = fd, .events = POLLIN },
	};
	char byte;

	poll(fds, ARRAY_SIZE(fds), usec / USEC_PER_MSEC);
	/* Events can be lost, so they are discarded, and the caller asks for the state. */
	while (recv(fds[0].fd, &byte, sizeof(byte), MSG_DONTWAIT) > 0)
		continue;
	return fds[1].revents;
}

static int parse_tap(struct nlmsghdr *reply, void *fd)
{
	struct nlattr *attrs[NVWAN_COPY_A_JOB_MAX + 1];
	int ret = netlink_parse(reply, attrs, NVWAN_COPY_A_JOB_MAX);

	if (!ret)
		*(int *)fd = netlink_uint(attrs[NVWAN_COPY_A_JOB_TAP_FD]);
	return ret;
}

int engine_new_tap(bool inlet, struct error *err)
{
	struct netlink nl;
	struct nl_msg *msg;
	int fd, ret = open_family(&nl, err);

	if (ret)
		return ret;
	msg = netlink_message(&nl, NVWAN_COPY_CMD_TAP, 0);
	if (inlet)
		nla_put_flag(msg, NVWAN_COPY_A_JOB_INLET);
	ret = netlink_request(&nl, msg, parse_tap, &fd, "cannot start a stream", err);
	netlink_close(&nl);
	return ret ?: fd;
}

int engine_feed(struct engine *client, uint32_t id, const struct engine_batch *batch,
		struct error *err)
{
	static const char what[] = "cannot hand files to the kernel";
	struct nl_msg *msg = job_message(client, NVWAN_COPY_CMD_JOB_FEED, id);
	size_t size = batch->count * sizeof(*batch->extents);

	/* nlmsg_expand() also fails if the message is large enough, so its result is ignored. */
	nlmsg_expand(msg, FEED_HEAD_SIZE + size);
	nla_put_u64(msg, NVWAN_COPY_A_JOB_BATCH, batch->name);
	if (batch->compare)
		nla_put_flag(msg, NVWAN_COPY_A_JOB_COMPARE);
	if (nla_put(msg, NVWAN_COPY_A_JOB_EXTENTS, size, batch->extents)) {
		nlmsg_free(msg);
		return error_sys(err, -ENOMEM, what);
	}
	return netlink_request(&client->requests, msg, NULL, NULL, what, err);
}

static int parse_harvest(struct nlmsghdr *reply, void *context)
{
	struct nlattr *attrs[NVWAN_COPY_A_JOB_MAX + 1];
	struct engine_batch_result *harvest = context;
	int ret = netlink_parse(reply, attrs, NVWAN_COPY_A_JOB_MAX);

	if (ret)
		return ret;
	harvest->name = netlink_uint(attrs[NVWAN_COPY_A_JOB_BATCH]);
	harvest->count = nla_memcpy(harvest->faults, attrs[NVWAN_COPY_A_JOB_FAULTS],
				    sizeof(harvest->faults)) / sizeof(*harvest->faults);
	return 0;
}

int engine_reap(struct engine *client, uint32_t id, struct engine_batch_result *harvest,
		struct error *err)
{
	return netlink_request(&client->requests, job_message(client, NVWAN_COPY_CMD_JOB_REAP, id),
			       parse_harvest, harvest, "cannot learn what the kernel wrote", err);
}

int engine_seal(struct engine *client, uint32_t id, struct error *err)
{
	return netlink_request(&client->requests, job_message(client, NVWAN_COPY_CMD_JOB_SEAL, id),
			       NULL, NULL, "cannot end the job", err);
}
