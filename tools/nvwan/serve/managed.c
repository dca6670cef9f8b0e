// SPDX-License-Identifier: GPL-2.0
/* The list of what is kept: who may change an item, and when it is tried again. */
#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "serve/change.h"
#include "serve/managed.h"
#include "serve/run.h"

#define DELAY_MIN	USEC_PER_SEC
#define DELAY_MAX	(15 * USEC_PER_SEC)
#define CLAIM_SECONDS	10
#define WORKERS_MAX	16
#define REQUESTED_MAX	1024

/* For the list and all of each item. Never held while a command runs or the kernel is asked. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t released = PTHREAD_COND_INITIALIZER;
static struct item *items;
static unsigned int workers;

static struct item *find(const struct kind *kind, const char *name)
{
	struct item *item = items;

	while (item && (item->kind != kind || strcmp(item->name, name)))
		item = item->next;
	return item;
}

int keep_load(struct error *err)
{
	return items_load(&items, err);
}

bool keep_has_configured(void)
{
	const struct item *item = items;

	while (item && (item->requested || !item->standing.made))
		item = item->next;
	return item;
}

void keep_configure(const struct config *config)
{
	pthread_mutex_lock(&lock);
	for (struct item *item = items; item; item = item->next) {
		if (!item->requested)
			order_free(&item->wanted);
		item->retry_at = 0;
		item->delay = 0;
		item->settled = false;
	}
	/* The file takes over what a client made under the same name. */
	for (const struct order *at = config->orders; at < config->orders + config->count; at++) {
		struct item *item = find(at->kind, order_name(at)) ?: item_add(&items, at);

		order_copy(&item->wanted, at);
		item->requested = false;
	}
	pthread_mutex_unlock(&lock);
}

static int record(struct item *item, const struct standing *standing, struct error *err)
{
	struct order order = {};
	int ret;

	order_copy(&order, &standing->order);
	pthread_mutex_lock(&lock);
	order_free(&item->standing.order);
	item->standing = *standing;
	item->standing.order = order;
	ret = items_save(items, err);
	pthread_mutex_unlock(&lock);
	return ret;
}

static struct change *claim(struct item *item, const struct order *wanted, bool requested)
{
	struct change *change = xzalloc(sizeof(*change));

	item->busy = true;
	*change = (struct change){ .item = item, .requested = requested, .record = record };
	order_copy(&change->wanted, wanted);
	return change;
}

/* Only the main thread frees items, so that it can walk the list while it lets go of the lock. */
static void release(struct change *change)
{
	change->item->busy = false;
	pthread_cond_broadcast(&released);
	order_free(&change->wanted);
	free(change->output);
	free(change);
}

static void note_outcome(const struct change *change, const struct error *err)
{
	struct item *item = change->item;

	for (size_t i = 0; change->done && i < err->warnings.count; i++)
		serve_log("%s %s: warning: %s", item->kind->name, item->name,
			  err->warnings.item[i]);
	if (err->code && strcmp(item->trouble, err->message))
		serve_log("%s %s: %s", item->kind->name, item->name, err->message);
	str_copy(item->trouble, err->message, sizeof(item->trouble));
	item->settled = change->done && order_equals(&item->wanted, &change->wanted);
	item->delay = change->done ? 0 : MIN(MAX(2 * item->delay, DELAY_MIN), DELAY_MAX);
	item->retry_at = monotonic_usec() + item->delay;
}

static void *work(void *context)
{
	struct change *change = context;
	struct error err = {};

	change_make(change, &err);
	pthread_mutex_lock(&lock);
	note_outcome(change, &err);
	release(change);
	workers--;
	pthread_mutex_unlock(&lock);
	error_free(&err);
	return NULL;
}

static void tend(struct item *item)
{
	struct change *change = claim(item, &item->wanted, item->requested);
	pthread_t thread;
	bool needed;

	pthread_mutex_unlock(&lock);
	needed = change_is_needed(change);
	pthread_mutex_lock(&lock);
	/* A trouble that a change left behind, such as unreadable files, stands with it. */
	if (!needed && !item->settled)
		*item->trouble = '\0';
	item->settled = !needed;
	if (needed && workers < WORKERS_MAX && !pthread_create(&thread, NULL, work, change)) {
		pthread_detach(thread);
		workers++;
	} else {
		release(change);
	}
}

void keep_tick(void)
{
	pthread_mutex_lock(&lock);
	for (struct item **link = &items, *item; (item = *link);) {
		if (!item->busy && !item->wanted.kind && !item->standing.order.kind) {
			*link = item->next;
			item_free(item);
			continue;
		}
		if (!item->busy && monotonic_usec() >= item->retry_at)
			tend(item);
		link = &item->next;
	}
	pthread_mutex_unlock(&lock);
}

/* Gives NULL in *@found if there is none that is wanted or stands. */
static int await_item(const struct kind *kind, const char *name, struct item **found,
		      struct error *err)
{
	struct timespec until = { .tv_sec = monotonic_usec() / USEC_PER_SEC + CLAIM_SECONDS };

	while ((*found = find(kind, name)) && (*found)->busy)
		if (pthread_cond_clockwait(&released, &lock, CLOCK_MONOTONIC, &until))
			return error_set(err, -EBUSY, "%s %s is being changed: try again",
					 kind->name, name);
	if (*found && !(*found)->wanted.kind && !(*found)->standing.order.kind)
		*found = NULL;
	return 0;
}

/* A request that fails leaves what was wanted before it. Needs the lock. */
static int serve_client(struct item *item, const struct order *wanted, char **output,
			struct error *err)
{
	struct change *change = claim(item, wanted, item->requested);
	struct standing before = { .requested = true };
	struct error ignored = {};

	order_copy(&before.order, &item->wanted);
	pthread_mutex_unlock(&lock);
	change_make(change, err);
	if (!change->done && change->requested && !item->standing.parts)
		record(item, &before, &ignored);
	order_free(&before.order);
	pthread_mutex_lock(&lock);

	if (change->done && item->requested)
		order_copy(&item->wanted, &change->wanted);
	if (change->done)
		note_outcome(change, err);
	*output = change->output;
	change->output = NULL;
	release(change);
	return err->code;
}

static int refuse_configured(const struct item *item, struct error *err)
{
	if (item->requested)
		return 0;
	return error_set(err, -EEXIST, "%s %s belongs to the configuration file", item->kind->name,
			 item->name);
}

static int admit(const struct order *order, bool present, struct item **item, struct error *err)
{
	const struct kind *kind = order->kind;
	unsigned int count = 0;

	if (await_item(kind, order_name(order), item, err))
		return err->code;
	if (*item && refuse_configured(*item, err))
		return err->code;
	/* Or a client could let itself into an export of something that is not allowed. */
	if (present && !(*item && (*item)->standing.made))
		return error_set(err, -EEXIST, "%s %s was not made by the service: left alone",
				 kind->name, order_name(order));
	if (*item)
		return 0;
	for (const struct item *other = items; other; other = other->next)
		count += other->requested;
	if (count >= REQUESTED_MAX)
		return error_set(err, -ENOSPC, "clients may keep at most %d things", REQUESTED_MAX);
	*item = find(kind, order_name(order)) ?: item_add(&items, order);
	(*item)->requested = true;
	return 0;
}

int keep_request(const struct order *order, char **output, struct error *err)
{
	bool present = order_count_parts(order);
	struct item *item;
	int ret;

	pthread_mutex_lock(&lock);
	ret = admit(order, present, &item, err) ?: serve_client(item, order, output, err);
	pthread_mutex_unlock(&lock);
	return ret;
}

static int await_kept(const struct kind *kind, const char *name, struct item **item,
		      struct error *err)
{
	if (!await_item(kind, name, item, err) && !(*item && (*item)->wanted.kind))
		error_set(err, -ENOENT, "the service keeps no %s %s", kind->name, name);
	return err->code;
}

int keep_refresh(const struct kind *kind, const char *name, char **output, struct error *err)
{
	struct item *item;
	int ret;

	pthread_mutex_lock(&lock);
	ret = await_kept(kind, name, &item, err) ?: serve_client(item, &item->wanted, output, err);
	pthread_mutex_unlock(&lock);
	return ret;
}

int keep_withdraw(const struct kind *kind, const char *name, char **output, struct error *err)
{
	static const struct order none;
	struct item *item;
	int ret;

	pthread_mutex_lock(&lock);
	ret = await_kept(kind, name, &item, err) ?: refuse_configured(item, err) ?:
	      serve_client(item, &none, output, err);
	pthread_mutex_unlock(&lock);
	return ret;
}

bool keep_has(const struct kind *kind, const char *name)
{
	const struct item *item;
	bool has;

	pthread_mutex_lock(&lock);
	item = find(kind, name);
	has = item && item->wanted.kind && item->standing.parts;
	pthread_mutex_unlock(&lock);
	return has;
}

void keep_describe(struct out *out)
{
	struct out *list = out_list(out, "kept");
	bool settled = true;

	pthread_mutex_lock(&lock);
	for (const struct item *item = items; item; item = item->next) {
		struct out *entry;

		if (!item->wanted.kind && !item->standing.order.kind)
			continue;
		entry = out_record(list, NULL);
		out_str(entry, "kind", item->kind->name);
		out_str(entry, "name", item->name);
		out_str(entry, "origin", item->requested ? "client" : "file");
		out_bool(entry, "settled", item->settled);
		if (*item->trouble)
			out_str(entry, "trouble", item->trouble);
		settled &= item->settled;
	}
	pthread_mutex_unlock(&lock);
	out_bool(out, "settled", settled);
}
