/* SPDX-License-Identifier: GPL-2.0 */
#ifndef SYNC_SESSION_H
#define SYNC_SESSION_H

#include "export/tree.h"
#include "sync/protocol.h"
#include "sync/sync.h"

/* The near end of one session. */
struct session {
	const struct sync_options *options;
	struct fetch fetch;		/* a copy of the options, which the session completes */
	const char *path;		/* at the far end */
	struct link link;
	struct job_series *series;

	/* These are zero to begin with. */
	struct json_object *offer;
	struct sync_names names;
	struct secrets secrets;
	struct strlist rails;
	char *url;
	int lease;
	bool started;			/* it has had a job */
	bool answered;			/* the far end has given the result of the last push */
	bool handed_over;
};

struct json_object *session_request(const struct session *session, const char *type);
/* Sends and puts @request, takes the offer, and fills in the URL and the connection's options. */
int session_agree(struct session *session, struct json_object *request, struct error *err);
int session_pull(struct session *session, struct out *out, struct error *err);
void session_close(struct session *session);

/* send.c */
int session_push(struct session *session, struct out *out, struct error *err);
/* push.c: runs the job that sends @tree, whose view is @image, to the inbox of the last offer. */
int push_run(struct session *session, const char *image, const struct export_tree *tree,
	     struct out *out, struct error *err);

#endif
