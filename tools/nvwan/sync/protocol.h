/* SPDX-License-Identifier: GPL-2.0 */
/* What both ends of a sync must make in the same way. */
#ifndef SYNC_PROTOCOL_H
#define SYNC_PROTOCOL_H

#include "fetch/fetch.h"
#include "sync/link.h"

/* The far end's port. A port has TLS for all of its exports, so clear text takes the next. */
#define SYNC_PORT_DEFAULT 4421

/* Each end adds a random part, so that neither can choose the names. */
struct sync_names {
	char nqn[NQN_MAX + 1], host[NQN_MAX + 1];
};

void sync_put_nonce(struct json_object *message);
struct sync_names sync_derive_names(struct json_object *request, struct json_object *offer);

/* What a sender's PATH stands for. Free it with sync_source_free(). */
struct sync_source {
	char *directory;
	char *only;	/* the name in it, if PATH is not a directory; or NULL */
};

int sync_source_find(const char *path, struct sync_source *source, struct error *err);
void sync_source_free(struct sync_source *source);
/* These tell the receiver's fetch of it. The message must outlive the fetch. */
void sync_put_source(struct json_object *message, const struct sync_source *source);
void sync_take_source(struct json_object *message, struct fetch *fetch);
int sync_take_checksums(struct json_object *message, enum sum_algorithm *algorithm,
			struct error *err);

/* The options of a push that concern the receiver. Free the lists in either case. */
void sync_put_options(struct json_object *message, const struct fetch *fetch);
int sync_take_options(struct json_object *message, struct fetch *fetch, struct error *err);

/* The receiver's counts. */
void sync_put_counts(struct json_object *message, const struct job_status *status);
void sync_take_counts(struct json_object *message, struct job_status *status);

#endif
