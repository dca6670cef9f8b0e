// SPDX-License-Identifier: GPL-2.0
/*
 * The far end of a push. It passes the reads of a mirror on to the near end. The fetch runs in a
 * child: a process that waits for those reads must not also hold the file whose closing ends them.
 */
#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <uapi/nvwan_dataset.h>
#include <unistd.h>

#include "lib/child.h"
#include "sync/receive.h"

#define WANTS_MAX	256
#define COUNTS_MSEC	50

static struct json_object *report_of(struct out *out)
{
	char *text = out_format_json(out, &(struct error){});
	struct json_object *report = json_tokener_parse(text);

	free(text);
	return report;
}

static void run_fetch(struct fetch *fetch)
{
	struct json_object *result = link_message("result");
	const struct buffer *manifest = fetch->options.manifest_text;
	struct out *out = out_new();
	struct error err = {};

	out_json = true;
	if (!fetch_run(fetch, out, &err))
		error_clear(&err);
	job_series_end(fetch->job.series, &err, true);
	sync_put_counts(result, &fetch->job.record.status);
	store_put_flag(result, "started", fetch->job.record.status.id);
	link_put_outcome(result, &err);
	json_object_object_add(result, "report", report_of(out));
	if (manifest && manifest->size)
		store_put_text(result, "manifest", manifest->bytes);
	link_send(&(struct link){ .fd = CHILD_FD }, result);
}

static void send_wants(const struct link *link, int control)
{
	struct nvwan_dataset_want wants[WANTS_MAX];
	ssize_t count = read(control, wants, sizeof(wants)) / (ssize_t)sizeof(*wants);
	struct json_object *message, *ranges;

	if (count <= 0)
		return;
	message = link_message("wants");
	ranges = must(json_object_new_array());
	for (ssize_t i = 0; i < count; i++) {
		json_object_array_add(ranges, must(json_object_new_uint64(wants[i].position)));
		json_object_array_add(ranges, must(json_object_new_uint64(wants[i].offset)));
		json_object_array_add(ranges, must(json_object_new_uint64(wants[i].length)));
	}
	json_object_object_add(message, "ranges", ranges);
	link_send(link, message);
}

/* The child changes @now meanwhile, which at worst mixes the counts of two moments. */
static void send_counts(const struct link *link, const struct job_status *now,
			struct job_status *sent)
{
	struct json_object *message;

	if (now->elapsed < sent->elapsed + COUNTS_MSEC * USEC_PER_MSEC)
		return;
	*sent = *now;
	message = link_message("counts");
	sync_put_counts(message, sent);
	link_send(link, message);
}

static int take_faults(struct link *link, int control, struct error *err)
{
	struct json_object *message;
	int ret;

	while (!(ret = link_poll(link, 0, &message, err)) && message) {
		const struct nvwan_dataset_want want = {
			.position = store_number(message, "position"),
			.error = store_number(message, "errno"),
		};

		if (link_message_is(message, "fault") && write(control, &want, sizeof(want)) < 0)
			ret = error_sys(err, -errno, "cannot fail a read of the mirror");
		json_object_put(message);
		if (ret)
			break;
	}
	return ret;
}

static int relay(struct link *link, int control, struct link *child,
		 const struct job_status *status, struct error *err)
{
	struct pollfd watched[] = {
		{ .fd = control, .events = POLLIN },
		{ .fd = link->fd, .events = POLLIN },
		{ .fd = child->fd, .events = POLLIN },
	};
	struct json_object *result = NULL;
	struct job_status sent = {};

	while (!result) {
		poll(watched, ARRAY_SIZE(watched), COUNTS_MSEC);
		if (watched->revents & POLLHUP)
			return error_set(err, -ENODEV, "the mirror was removed");
		send_wants(link, control);
		send_counts(link, status, &sent);
		if (take_faults(link, control, err))
			return err->code;
		if (link_poll(child, 0, &result, err))
			return error_set(err, -ENOLINK, "the fetch was killed");
	}
	link_send(link, result);
	return 0;
}

/* Faults may still come after the result. Returns NULL once the link has closed. */
static struct json_object *await_request(struct link *link)
{
	struct json_object *message = NULL;
	struct error ignored = {};

	while (!link_message_is(message, "request") && !ignored.code) {
		json_object_put(message);
		link_poll(link, -1, &message, &ignored);
	}
	error_free(&ignored);
	return message;
}

int receive_run(struct link *link, int control, struct fetch *fetch, const char *name,
		struct json_object **next, struct error *err)
{
	struct job_series *series = mmap(NULL, sizeof(*series), PROT_READ | PROT_WRITE,
					 MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	struct link results = { .peer = "", .limit = SIZE_MAX };
	int ends[2], ret;
	pid_t child;

	if (series == MAP_FAILED || socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends))
		return error_sys(err, -errno, "cannot start the fetch");
	/* A change of user cancels the signal at the parent's death, so the child has a link. */
	*series = (struct job_series){ .names = { name }, .link = CHILD_FD, .cancel_fd = -1 };
	fetch->job.series = series;
	child = child_start(&(struct child_setup){ .passed = ends[1], .dies_with_parent = true });
	if (!child) {
		run_fetch(fetch);
		_exit(EXIT_SUCCESS);
	}
	close(ends[1]);
	results.fd = ends[0];
	ret = child < 0 ? error_sys(err, child, "cannot start the fetch") :
			  relay(link, control, &results, &series->record.status, err);
	if (ret && child > 0)
		kill(child, SIGTERM);
	link_close(&results);
	/*
	 * A child that is stopped then ends by the signal, and not with a failure for each file.
	 * After a result the inbox stays, because the near end may still be connecting to it.
	 */
	if (ret)
		sleep_usec(USEC_PER_SEC / 2);
	else
		*next = await_request(link);
	close(control);
	child_wait(child);
	munmap(series, sizeof(*series));
	return ret;
}
