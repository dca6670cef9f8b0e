/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The link carries JSON objects between the two ends of a sync, one on each line. Each has a
 * "type". Documentation/sync.rst lists them.
 */
#ifndef SYNC_LINK_H
#define SYNC_LINK_H

#include "lib/error.h"
#include "lib/store.h"

#define LINK_VERSION 1

struct link {
	int fd;
	const char *peer;	/* its name, for messages */
	size_t limit;		/* of a line's bytes */
	/* Optional: called while a message is awaited. A failure ends the wait. */
	int (*idle)(void *context, struct error *err);
	void *context;
	/* The rest is zero to begin with. */
	char *buffer;
	size_t start, scanned, end;
	bool heard;		/* any message has come */
};

struct json_object *link_message(const char *type);
bool link_message_is(struct json_object *message, const char *type);
/* Puts the message. Several threads may send. A failure shows at the next receive. */
void link_send(const struct link *link, struct json_object *message);
/*
 * Gives the next message, or NULL if there is none within @msec. Fails with -ENOLINK if the link is
 * lost, and with the other end's failure if that is what it sends.
 */
int link_poll(struct link *link, int msec, struct json_object **message, struct error *err);
/* Waits for the next message, which must have that type. */
int link_expect(struct link *link, const char *type, struct json_object **message,
		struct error *err);
void link_close(struct link *link);

/* These carry the warnings and the failure of @err in any message. */
void link_put_outcome(struct json_object *message, const struct error *err);
int link_take_outcome(const struct link *link, struct json_object *message, struct error *err);

#endif
