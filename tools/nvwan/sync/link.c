// SPDX-License-Identifier: GPL-2.0
/* Sends and receives the messages of a sync. */
#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "lib/channel.h"
#include "sync/link.h"

#define READ_SIZE	65536
#define IDLE_MSEC	250
#define ERRNO_MAX	4095
#define WARNINGS_MAX	2000
/* A shell's status for a command that it cannot find. */
#define EXIT_NOT_FOUND	127

struct json_object *link_message(const char *type)
{
	struct json_object *message = must(json_object_new_object());

	store_put_text(message, "type", type);
	return message;
}

bool link_message_is(struct json_object *message, const char *type)
{
	return !strcmp(store_text(message, "type"), type);
}

void link_send(const struct link *link, struct json_object *message)
{
	static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
	/* The first newline ends whatever a login script has printed. */
	char *line = xasprintf("\n%s\n",
			       json_object_to_json_string_ext(message, JSON_C_TO_STRING_PLAIN));

	pthread_mutex_lock(&lock);
	channel_send(link->fd, line, strlen(line), NULL, 0);
	pthread_mutex_unlock(&lock);
	free(line);
	json_object_put(message);
}

void link_put_outcome(struct json_object *message, const struct error *err)
{
	store_put_number(message, "errno", -err->code);
	store_put_text(message, "error", err->code ? err->message : "");
	store_put_list(message, "warnings", &err->warnings);
}

int link_take_outcome(const struct link *link, struct json_object *message, struct error *err)
{
	uint64_t code = store_number(message, "errno");
	struct strlist warnings = {};

	store_list(message, "warnings", &warnings);
	for (size_t i = 0; i < warnings.count && i < WARNINGS_MAX; i++)
		error_warn(err, "%s: %s", link->peer, warnings.item[i]);
	strlist_free(&warnings);
	if (!code)
		return 0;
	return error_set(err, code > ERRNO_MAX ? -EPROTO : -(int)code, "%s: %s", link->peer,
			 store_text(message, "error"));
}

/* @lost is what the pump says of ssh's end, or NULL. */
static int explain_loss(const struct link *link, struct json_object *lost, struct error *err)
{
	const char *said = store_text(lost, "errors"), *colon = *said ? ": " : "";

	if (link->heard)
		return error_set(err, -ENOLINK, "the link to %s is lost%s%s", link->peer, colon,
				 said);
	if (store_number(lost, "status") == EXIT_NOT_FOUND)
		return error_set(err, -ENOLINK,
				 "nvwan is not installed on %s, or ssh is not here%s%s",
				 link->peer, colon, said);
	return error_set(err, -ENOLINK, "cannot run 'nvwan peer' on %s%s%s", link->peer, colon,
			 said);
}

static char *take_line(struct link *link)
{
	char *line = link->buffer + link->start, *end;

	if (link->scanned == link->end)
		return NULL;
	end = memchr(link->buffer + link->scanned, '\n', link->end - link->scanned);
	link->scanned = end ? (size_t)(end + 1 - link->buffer) : link->end;
	if (!end)
		return NULL;
	*end = '\0';
	link->start = link->scanned;
	return line;
}

static int read_more(struct link *link, struct error *err)
{
	ssize_t got;

	link->end -= link->start;
	link->scanned = link->end;
	if (link->start)
		memmove(link->buffer, link->buffer + link->start, link->end);
	link->start = 0;
	if (link->end > link->limit)
		return error_set(err, -EMSGSIZE, "%s sent a message of more than %zu bytes",
				 link->peer, link->limit);
	link->buffer = must(realloc(link->buffer, link->end + READ_SIZE));
	got = read(link->fd, link->buffer + link->end, READ_SIZE);
	if (got <= 0)
		return explain_loss(link, NULL, err);
	link->end += got;
	return 0;
}

static int take_message(struct link *link, struct json_object **message, struct error *err)
{
	int ret = 0;

	if (link_message_is(*message, "lost"))
		ret = explain_loss(link, *message, err);
	else if (link_message_is(*message, "error"))
		ret = link_take_outcome(link, *message, err) ?: explain_loss(link, NULL, err);
	link->heard |= !ret;
	if (ret) {
		json_object_put(*message);
		*message = NULL;
	}
	return ret;
}

/* A line that is no message is from a login script, or was cut short by the loss of the link. */
int link_poll(struct link *link, int msec, struct json_object **message, struct error *err)
{
	for (*message = NULL;; msec = 0) {
		for (char *line; (line = take_line(link));) {
			*message = json_tokener_parse(line);
			if (*store_text(*message, "type"))
				return take_message(link, message, err);
			json_object_put(*message);
			*message = NULL;
		}
		if (!channel_can_read(link->fd, msec))
			return 0;
		if (read_more(link, err))
			return err->code;
	}
}

int link_expect(struct link *link, const char *type, struct json_object **message,
		struct error *err)
{
	int ret;

	do
		ret = link_poll(link, IDLE_MSEC, message, err);
	while (!ret && !*message && !(ret = link->idle ? link->idle(link->context, err) : 0));
	if (!ret && !link_message_is(*message, type))
		ret = error_set(err, -EPROTO, "%s sent '%.32s' in place of '%s'", link->peer,
				store_text(*message, "type"), type);
	return ret;
}

void link_close(struct link *link)
{
	close(link->fd);
	free(link->buffer);
}
