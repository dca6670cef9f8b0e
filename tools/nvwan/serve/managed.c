// SPDX-License-Identifier: GPL-2.0
/*
 * Keeps the node as the file and the clients have asked. It decides who may change an item, when a
 * change is due, and when a failed one is retried.
 */
#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "serve/managed.h"
#include "serve/run.h"

#define DELAY_MIN	USEC_PER_SEC
#define DELAY_MAX	(15 * USEC_PER_SEC)
#define CLAIM_SECONDS	10
#define WORKERS_MAX	16
#define REQUESTED_MAX	1024

static pthread_cond_t released = PTHREAD_COND_INITIALIZER;
static unsigned int workers;

static bool item_is_unused(const struct item *item)
{
	return !item->wanted.kind && !item->applied.spec.kind;
}

void managed_configure(const struct config *config)
{
	pthread_mutex_lock(&item_lock);
	for (struct item *item = item_list; item; item = item->next) {
		if (!item->requested)
			spec_free(&item->wanted);
		item->retry_at = 0;
		item->delay = 0;
		item->settled = false;
	}
	/* The file takes over what a client made under the same name. */
	for (const struct spec *at = config->specs; at < config->specs + config->count; at++) {
		struct item *item;

		if (kind_is_job(at->kind))
			continue;
		item = item_find(at->kind, spec_name(at)) ?: item_add(at);
		spec_copy(&item->wanted, at);
		item->requested = false;
	}
	pthread_mutex_unlock(&item_lock);
}

static struct change *claim(struct item *item, const struct spec *wanted, bool requested)
{
	struct change *change = xzalloc(sizeof(*change));

	item->busy = true;
	*change = (struct change){ .item = item, .requested = requested };
	spec_copy(&change->wanted, wanted);
	return change;
}

/*
 * Ends a claim, with item_lock held. It never frees the item: only the main thread does, so that it
 * can drop the lock while it walks the list.
 */
static void release(struct change *change)
{
	change->item->busy = false;
	pthread_cond_broadcast(&released);
	spec_free(&change->wanted);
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
	item->settled = change->done && spec_equals(&item->wanted, &change->wanted);
	item->delay = change->done ? 0 : MIN(MAX(2 * item->delay, DELAY_MIN), DELAY_MAX);
	item->retry_at = monotonic_usec() + item->delay;
}

static void *change_thread(void *context)
{
	struct change *change = context;
	struct error err = {};

	change_apply(change, &err);
	pthread_mutex_lock(&item_lock);
	note_outcome(change, &err);
	release(change);
	workers--;
	pthread_mutex_unlock(&item_lock);
	error_free(&err);
	return NULL;
}

/* Starts a thread to change the item if that is needed. It drops item_lock for the check. */
static void reconcile(struct item *item)
{
	struct change *change = claim(item, &item->wanted, item->requested);
	pthread_t thread;
	bool needed;

	pthread_mutex_unlock(&item_lock);
	needed = change_is_needed(change);
	pthread_mutex_lock(&item_lock);
	/* A settled item keeps the trouble of its last change, such as unreadable files. */
	if (!needed && !item->settled)
		*item->trouble = '\0';
	item->settled = !needed;
	if (needed && workers < WORKERS_MAX &&
	    !pthread_create(&thread, NULL, change_thread, change)) {
		pthread_detach(thread);
		workers++;
	} else {
		release(change);
	}
}

void managed_tick(void)
{
	pthread_mutex_lock(&item_lock);
	for (struct item **link = &item_list, *item; (item = *link);) {
		if (!item->busy && item_is_unused(item)) {
			*link = item->next;
			item_free(item);
			continue;
		}
		if (!item->busy && monotonic_usec() >= item->retry_at)
			reconcile(item);
		link = &item->next;
	}
	pthread_mutex_unlock(&item_lock);
}

/*
 * Waits, with item_lock held, until the item is not busy. *@found is NULL if it is missing or
 * unused.
 */
static int await_item(const struct kind *kind, const char *name, struct item **found,
		      struct error *err)
{
	struct timespec until = { .tv_sec = monotonic_usec() / USEC_PER_SEC + CLAIM_SECONDS };

	while ((*found = item_find(kind, name)) && (*found)->busy)
		if (pthread_cond_clockwait(&released, &item_lock, CLOCK_MONOTONIC, &until))
			return error_set(err, -EBUSY, "%s %s is being changed: try again",
					 kind->name, name);
	if (*found && item_is_unused(*found))
		*found = NULL;
	return 0;
}

/*
 * Applies a client's change in the calling thread. If it fails, the item's wanted spec stays as it
 * was. The caller holds item_lock, which is dropped meanwhile.
 */
static int apply_for_client(struct item *item, const struct spec *wanted, char **output,
			    struct error *err)
{
	struct change *change = claim(item, wanted, item->requested);
	struct item_state before = { .requested = true };
	struct error ignored = {};

	spec_copy(&before.spec, &item->wanted);
	pthread_mutex_unlock(&item_lock);
	change_apply(change, err);
	if (!change->done && change->requested && !item->applied.parts)
		item_record(item, &before, &ignored);
	spec_free(&before.spec);
	pthread_mutex_lock(&item_lock);

	if (change->done && item->requested)
		spec_copy(&item->wanted, &change->wanted);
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

static int refuse_others(const struct item *item, uid_t caller, struct error *err)
{
	const struct spec *spec = item->wanted.kind ? &item->wanted : &item->applied.spec;

	if (!item->requested || !caller || caller == spec->owner)
		return 0;
	return error_set(err, -EACCES, "%s %s belongs to another user", item->kind->name,
			 item->name);
}

static int find_or_add(const struct spec *spec, bool present, struct item **item, struct error *err)
{
	const struct kind *kind = spec->kind;
	unsigned int count = 0;

	if (await_item(kind, spec_name(spec), item, err))
		return err->code;
	if (*item && (refuse_configured(*item, err) || refuse_others(*item, spec->owner, err)))
		return err->code;
	/* Otherwise a client could add itself to an export of data that it may not reach. */
	if (present && !(*item && (*item)->applied.made))
		return error_set(err, -EEXIST, "%s %s was not made by the service: left alone",
				 kind->name, spec_name(spec));
	if (*item)
		return 0;
	for (const struct item *other = item_list; other; other = other->next)
		count += other->requested;
	if (count >= REQUESTED_MAX)
		return error_set(err, -ENOSPC, "clients may keep at most %d things", REQUESTED_MAX);
	*item = item_find(kind, spec_name(spec)) ?: item_add(spec);
	(*item)->requested = true;
	return 0;
}

int managed_create(const struct spec *spec, char **output, struct error *err)
{
	bool present = spec_count_parts(spec);
	struct item *item;
	int ret;

	pthread_mutex_lock(&item_lock);
	ret = find_or_add(spec, present, &item, err) ?: apply_for_client(item, spec, output, err);
	pthread_mutex_unlock(&item_lock);
	return ret;
}

static int await_managed(const struct kind *kind, const char *name, struct item **item,
			 struct error *err)
{
	if (!await_item(kind, name, item, err) && !(*item && (*item)->wanted.kind))
		error_set(err, -ENOENT, "the service keeps no %s %s", kind->name, name);
	return err->code;
}

int managed_refresh(const struct kind *kind, const char *name, uid_t caller, char **output,
		    struct error *err)
{
	struct item *item;
	int ret;

	pthread_mutex_lock(&item_lock);
	ret = await_managed(kind, name, &item, err) ?: refuse_others(item, caller, err) ?:
	      apply_for_client(item, &item->wanted, output, err);
	pthread_mutex_unlock(&item_lock);
	return ret;
}

int managed_delete(const struct kind *kind, const char *name, uid_t caller, char **output,
		   struct error *err)
{
	static const struct spec none;
	struct item *item;
	int ret;

	pthread_mutex_lock(&item_lock);
	ret = await_managed(kind, name, &item, err) ?: refuse_configured(item, err) ?:
	      refuse_others(item, caller, err) ?: apply_for_client(item, &none, output, err);
	pthread_mutex_unlock(&item_lock);
	return ret;
}

void managed_describe(struct out *out)
{
	struct out *list = out_list(out, "kept");
	bool settled = true;

	pthread_mutex_lock(&item_lock);
	for (const struct item *item = item_list; item; item = item->next) {
		struct out *entry;

		if (item_is_unused(item))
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
	pthread_mutex_unlock(&item_lock);
	out_bool(out, "settled", settled);
}
