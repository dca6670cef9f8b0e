// SPDX-License-Identifier: GPL-2.0
/* The near end of a push: walks the source, and has it sent. With --follow it does so again. */
#include <errno.h>
#include <string.h>
#include <uapi/nvwan_dataset.h>
#include <unistd.h>

#include "export/lease.h"
#include "export/steps.h"
#include "lib/caller.h"
#include "lib/module.h"
#include "sync/session.h"

#define TICK_USEC (100 * USEC_PER_MSEC)

struct sending {
	struct session *session;
	struct sync_source source;
	struct export_tree *tree;
	int lease;			/* of the views; 0 before the first */
	char sent[SUM_TEXT_SIZE];	/* the fingerprint of the last tree */
};

static int walk(struct sending *sending, struct error *err)
{
	const struct fetch *fetch = &sending->session->fetch;
	const char *user = NULL;

	if (sync_source_find(fetch->job.options.source, &sending->source, err) ||
	    caller_impose(&user, err) || module_load(NVWAN_DATASET_FAMILY_NAME, err) ||
	    export_tree_open(&sending->tree, sending->source.directory, &fetch->options.exclude,
			     user, err))
		return err->code;
	sending->tree->only = sending->source.only;
	sending->tree->checksums = fetch->options.checksums;
	return export_tree_walk(sending->tree, err);
}

static void forget_walk(struct sending *sending)
{
	export_tree_free(sending->tree);
	sync_source_free(&sending->source);
	sending->tree = NULL;
	sending->source = (struct sync_source){};
}

static int ask_for_inbox(struct sending *sending, struct error *err)
{
	struct session *session = sending->session;
	struct json_object *request = session_request(session, "push");

	sync_put_source(request, &sending->source);
	sync_put_options(request, &session->fetch);
	store_put_number(request, "size", sending->tree->map.size);
	if (!sending->lease) {
		sending->lease = session_agree(session, request, err) ?:
				 lease_take(LEASE_VIEW, session->names.nqn, -1, err);
		return sending->lease < 0 ? sending->lease : 0;
	}
	link_send(&session->link, request);
	json_object_put(session->offer);
	return link_expect(&session->link, "offer", &session->offer, err);
}

static int send_tree(struct sending *sending, struct out *out, struct error *err)
{
	struct session *session = sending->session;
	const struct export_tree *tree = sending->tree;
	struct view view = { .generation = 1 };
	char image[VIEW_PATH_SIZE];
	int ret;

	session->answered = false;
	str_copy(sending->sent, tree->fingerprint, sizeof(sending->sent));
	if (ask_for_inbox(sending, err))
		return err->code;
	str_copy(view.nqn, session->names.nqn, sizeof(view.nqn));
	ret = view_add(&view, tree, image, err) ?: push_run(session, image, tree, out, err);
	if (!ret && !session->handed_over && tree->unreadable &&
	    !session->fetch.options.names.count)
		return error_set(err, -EIO, "%s was sent in part: %llu could not be read",
				 tree->given, (unsigned long long)tree->unreadable);
	return ret;
}

/* Walks the source at each interval, until it has changed or a retry is due. */
static int await_change(struct sending *sending, uint64_t walk_at, uint64_t retry_at,
			struct out *out, struct error *err)
{
	struct session *session = sending->session;
	struct job_series *series = session->series;

	while (!job_series_rest(series, NULL, err)) {
		if (monotonic_usec() < walk_at) {
			sleep_usec(TICK_USEC);
			continue;
		}
		walk_at = monotonic_usec() + session->options->refresh;
		forget_walk(sending);
		if (walk(sending, err)) {
			job_series_note_trouble(series, &session->fetch.job.options, err);
			retry_at = job_series_end_cycle(series, out, err);
		} else if (strcmp(sending->sent, sending->tree->fingerprint) ||
			   monotonic_usec() >= retry_at) {
			return 0;
		} else if (!*series->failure) {
			job_series_note_current(series, sending->tree->footer.walked_at);
		}
		error_free(err);
	}
	return err->code;
}

/* Without the far end's result, only a new session can tell what state that is in. */
static int follow(struct sending *sending, struct out *out, struct error *err)
{
	struct session *session = sending->session;
	struct fetch *fetch = &session->fetch;

	while (!session->handed_over && session->answered && session->series->record.status.id) {
		uint64_t waited = usec_since(sending->tree->footer.walked_at);
		uint64_t interval = session->options->refresh;
		uint64_t walk_at = monotonic_usec() + (interval > waited ? interval - waited : 0);
		struct error ignored = {};

		fetch->job.options.detach = false;
		fetch->options.must_exist = true;
		fetch->options.known |= !err->code;
		fetch->options.verified |= !err->code;
		view_release_unused(session->names.nqn, &ignored);
		if (await_change(sending, walk_at, job_series_end_cycle(session->series, out, err),
				 out, err))
			break;
		if (!send_tree(sending, out, err))
			error_clear(err);
	}
	return err->code;
}

/* The tree is walked while ssh logs in. */
int session_push(struct session *session, struct out *out, struct error *err)
{
	struct sending sending = { .session = session };
	int ret = walk(&sending, err) ?: send_tree(&sending, out, err);

	if (!ret)
		error_clear(err);
	if (session->fetch.job.options.follow)
		ret = follow(&sending, out, err);
	if (sending.lease > 0)
		close(sending.lease);
	forget_walk(&sending);
	return ret;
}
