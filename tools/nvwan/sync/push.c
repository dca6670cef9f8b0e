// SPDX-License-Identifier: GPL-2.0
/*
 * The job at the near end of a push. The far end runs the fetch, and says which bytes of the
 * dataset it wants. This job has the kernel write them to the far end's inbox.
 */
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <uapi/nvwan.h>
#include <unistd.h>

#include "replica/manifest.h"
#include "sync/session.h"

#define POLL_MSEC 50

struct push {
	struct job job;
	struct session *session;
	uint64_t indexed_at;
	struct endpoint *src, *dst;
	pthread_t feeder;
	bool feeds;
	atomic_bool stopping;

	pthread_mutex_t lock;		/* for the fields below, while the feeder runs */
	struct job_status counts;	/* the far end's */
	struct json_object *result;
	struct error failure;
};

static struct push *push_of(struct job *job)
{
	return (struct push *)job;
}

static int push_submit(struct job *job, uint32_t id, struct error *err)
{
	const struct engine_options options = {
		.id = id, .weight = job->options.weight, .max_rate = job->options.max_rate,
	};
	const struct push *push = push_of(job);
	const struct engine_pair pair = { push->src->fd, push->dst->fd, .scatter = true };

	fcntl(pair.src_fd, F_SETFL, O_DIRECT);
	fcntl(pair.dst_fd, F_SETFL, O_DIRECT);
	return engine_start_paused(&job->engine, &pair, 1, &options, &job->record.status, err);
}

/* Each want is a batch that is named by its position, so a fault needs no table to find it. */
static int feed(struct push *push, uint32_t id, struct json_object *wants, struct error *err)
{
	struct json_object *numbers = json_object_object_get(wants, "ranges");
	size_t count = json_object_is_type(numbers, json_type_array) ?
		       json_object_array_length(numbers) : 0;
	static struct engine_batch batch = { .count = 1 };
	int ret = 0;

	for (size_t i = 0; !ret && i + 3 <= count; i += 3) {
		batch.name = json_object_get_uint64(json_object_array_get_idx(numbers, i));
		*batch.extents = (struct nvwan_copy_extent){
			.dst_offset = batch.name,
			.src_offset = json_object_get_uint64(json_object_array_get_idx(numbers,
										       i + 1)),
			.length = json_object_get_uint64(json_object_array_get_idx(numbers, i + 2)),
			.fd = push->dst->fd,
			.flags = NVWAN_COPY_EXTENT_APART,
		};
		ret = engine_feed(&push->job.engine, id, &batch, err);
	}
	return ret;
}

static void *feed_thread(void *context)
{
	struct push *push = context;
	uint32_t id = push->counts.id;
	struct json_object *message;
	struct error err = {}, ignored = {};

	while (!push->stopping && !err.code && !push->result) {
		if (link_poll(&push->session->link, POLL_MSEC, &message, &err) || !message)
			continue;
		if (link_message_is(message, "wants"))
			feed(push, id, message, &err);
		pthread_mutex_lock(&push->lock);
		if (link_message_is(message, "counts") || link_message_is(message, "result"))
			sync_take_counts(message, &push->counts);
		if (link_message_is(message, "result"))
			push->result = json_object_get(message);
		pthread_mutex_unlock(&push->lock);
		json_object_put(message);
	}
	pthread_mutex_lock(&push->lock);
	if (!push->failure.code && !push->stopping)
		error_set(&push->failure, err.code, "%s", err.message);
	pthread_mutex_unlock(&push->lock);
	if (push->result)
		engine_seal(&push->job.engine, id, &ignored);
	error_free(&err);
	return NULL;
}

/* The kernel's own counts would include the index, and what is only compared. */
static void push_absorb(struct job *job, const struct job_status *reports)
{
	struct job_status *status = &job->record.status;
	struct push *push = push_of(job);

	pthread_mutex_lock(&push->lock);
	for (const struct job_count *count = job_counts; count->key; count++)
		*job_count(status, count) = *job_count(&push->counts, count);
	memcpy(status->files, push->counts.files, sizeof(status->files));
	status->metadata_only = push->counts.metadata_only;
	pthread_mutex_unlock(&push->lock);
	status->fetches = true;
	status->indexed_at = push->indexed_at;
	status->idle = status->in_flight ? status->idle : 0;
	status->elapsed += job->attempt_at - job->started_at;
}

/* A read fails if its file has changed, which is for the far end's fetch to deal with. */
static void take_fault(struct push *push, uint64_t position, const struct nvwan_copy_fault *fault)
{
	struct json_object *message;

	if (fault->step > NVWAN_COPY_STEP_SOURCE_END) {
		pthread_mutex_lock(&push->lock);
		if (!push->failure.code)
			error_sys(&push->failure,
				  endpoint_is_gone(push->dst) ? -ENOLINK : -fault->error,
				  "cannot send to %s", push->dst->name);
		pthread_mutex_unlock(&push->lock);
		return;
	}
	message = link_message("fault");
	store_put_number(message, "position", position);
	store_put_number(message, "errno", fault->error);
	link_send(&push->session->link, message);
}

static bool push_follow(struct job *job, struct error *err)
{
	struct engine_batch_result harvest;
	struct push *push = push_of(job);
	struct error ignored = {};
	bool failed;

	if (!push->feeds) {
		int ret;

		push->counts.id = job->record.status.id;
		ret = pthread_create(&push->feeder, NULL, feed_thread, push);
		if (ret)
			return error_sys(&push->failure, -ret, "cannot start a thread");
		push->feeds = true;
	}
	while (!engine_reap(&job->engine, job->record.status.id, &harvest, &ignored))
		if (harvest.count)
			take_fault(push, harvest.name, harvest.faults);
	pthread_mutex_lock(&push->lock);
	failed = push->failure.code;
	pthread_mutex_unlock(&push->lock);
	return failed;
}

static void stop_feeding(struct push *push)
{
	push->stopping = true;
	if (push->feeds)
		pthread_join(push->feeder, NULL);
	push->feeds = false;
}

/* Only the far end knows whether the files are whole and flushed. */
static int push_conclude(struct job *job, struct error *err)
{
	struct push *push = push_of(job);
	const struct error *why = job->stop.code ? &job->stop : &push->failure;
	const char *manifest = push->session->fetch.options.manifest_path;

	stop_feeding(push);
	if (push->result) {
		job->record.status.state = NVWAN_COPY_STATE_DONE;
		sync_take_counts(push->result, &job->record.status);
		if (manifest && json_object_object_get(push->result, "manifest") &&
		    manifest_save(manifest, store_text(push->result, "manifest"), err))
			return err->code;
		return link_take_outcome(&push->session->link, push->result, err);
	}
	return error_set(err, why->code ?: -ECANCELED,
			 "%s: %s is incomplete; sync again to continue",
			 why->code ? why->message : "cancelled", push->dst->name);
}

/* Copies a list of the far end's report, with the keys that this end knows. */
static struct out *report_list(struct out *out, struct json_object *from, const char *key)
{
	static const char *const keys[] = { "action", "path", "reason", "cause" };
	struct json_object *items = json_object_object_get(from, key);
	size_t count = json_object_is_type(items, json_type_array) ?
		       json_object_array_length(items) : 0;
	struct out *list = out_list(out, key);

	for (size_t i = 0; i < count; i++) {
		struct json_object *item = json_object_array_get_idx(items, i);
		struct out *record = out_record(list, NULL);

		for (size_t j = 0; j < ARRAY_SIZE(keys); j++)
			if (json_object_object_get(item, keys[j]))
				out_str(record, keys[j], store_text(item, keys[j]));
	}
	return list;
}

static void report_plan(const struct push *push, struct out *out)
{
	struct json_object *report = json_object_object_get(push->result, "report");
	struct json_object *far = json_object_object_get(report, "plan");
	struct out *plan;

	if (!far)
		return;
	report_list(out, report, "changes");
	plan = out_record(out, "plan");
	for (int i = 0; i < JOB_FILES; i++)
		if (i != FILES_COPIED && i <= FILES_FAILED)
			out_num(plan, job_files_keys[i], store_number(far, job_files_keys[i]),
				UNIT_COUNT);
	out_num(plan, "total", store_number(far, "total_bytes"), UNIT_BYTES);
	out_json_only(report_list(plan, far, "failures"));
}

static void push_report(struct job *job, struct out *out, struct out *result)
{
	const struct push *push = push_of(job);
	struct json_object *far = json_object_object_get(push->result, "report");

	far = json_object_object_get(far, "job");
	out_json_only(report_list(result, far, "failures"));
	if (job->options.verify) {
		struct out *differing = report_list(result, far, "differing");

		if (job->options.dry_run)
			out_json_only(differing);
	}
	report_plan(push, out);
}

static const struct job_kind push_job = {
	.feeds = true,
	.submit = push_submit,
	.absorb = push_absorb,
	.follow = push_follow,
	.conclude = push_conclude,
	.report = push_report,
};

static int open_end(struct endpoint *end, struct error *err)
{
	if (endpoint_look(end, err))
		return err->code;
	endpoint_place(end);
	return endpoint_open(end, err);
}

int push_run(struct session *session, const char *image, const struct export_tree *tree,
	     struct out *out, struct error *err)
{
	struct push push = {
		.job = session->fetch.job, .session = session, .lock = PTHREAD_MUTEX_INITIALIZER,
		.indexed_at = tree->footer.walked_at,
	};
	char *url = xasprintf("%s/%u", session->url,
			      (unsigned int)store_number(session->offer, "nsid"));
	uint64_t certain = store_number(session->offer, "is_new") ? tree->map.size : 0;
	struct job *job = &push.job;
	int ret;

	job_init(job, &push_job);
	ret = endpoints_add(&job->ends, image, url, 0, &push.src, &push.dst, err);
	free(url);
	push.dst->writes = true;
	ret = ret ?: job_connect(job, certain, err) ?:
	      open_end(push.src, err) ?: open_end(push.dst, err) ?: job_run(job, out, err);
	stop_feeding(&push);
	/* The far end's index and plan come through a job, even for a dry run. */
	if (job->options.dry_run && !job->options.verify && !job->handed_over) {
		out_clear(out);
		report_plan(&push, out);
	}
	session->started = job->record.status.id && (!push.result || !ret ||
						     store_number(push.result, "started"));
	session->handed_over = job->handed_over;
	session->answered = push.result;
	json_object_put(push.result);
	return job_end(job, ret, err);
}
