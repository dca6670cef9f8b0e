// SPDX-License-Identifier: GPL-2.0
/* Makes, extends, replaces or removes one thing. */
#include <errno.h>
#include <stdlib.h>

#include "serve/allow.h"
#include "serve/change.h"
#include "serve/run.h"

bool change_is_needed(const struct change *change)
{
	const struct standing *standing = &change->item->standing;

	return !standing->parts || standing->requested != change->requested ||
	       !order_equals(&standing->order, &change->wanted) ||
	       order_count_parts(&standing->order) < standing->parts ||
	       order_is_covered(&standing->order);
}

static int run(struct change *change, const struct order *order, enum order_use use,
	       struct error *err)
{
	struct child child = { .words = order_words(order, use), .resolved = change->requested };

	child_run(&child, err);
	free(change->output);
	change->output = child.output;
	strlist_free(&child.words);
	return err->code;
}

static int remove_own(struct change *change, struct error *err)
{
	const struct standing *standing = &change->item->standing;

	if (!standing->made || !order_count_parts(&standing->order))
		return 0;
	if (!run(change, &standing->order, ORDER_DEL, err))
		serve_log("%s %s: removed", change->item->kind->name, change->item->name);
	return err->code;
}

static bool lists_exports(const char *output)
{
	struct json_object *root = json_tokener_parse(output ?: "");
	bool listed = json_object_object_get(root, "exports");

	json_object_put(root);
	return listed;
}

static int add(struct change *change, const struct order *passed, struct error *err)
{
	struct item *item = change->item;
	struct standing standing = {
		.order = change->wanted,
		.requested = change->requested,
		.made = item->standing.made && order_count_parts(&item->standing.order),
	};
	bool absent = !order_count_parts(&change->wanted);
	struct error saving = {};

	/* Beforehand, so that a service that is killed meanwhile still knows it for its own. */
	standing.made |= absent;
	if (absent && change->record(item, &standing, err))
		return err->code;
	change->done = !run(change, passed, ORDER_ADD, err) || lists_exports(change->output);
	if (!change->done && !absent)
		return err->code;

	standing.made &= change->done;
	standing.parts = change->done ? order_count_parts(&change->wanted) : 0;
	if (change->record(item, &standing, &saving))
		error_warn(err, "%s", saving.message);
	if (change->done)
		serve_log("%s %s: %s", item->kind->name, item->name, absent ? "made" : "updated");
	return err->code;
}

static int replace(struct change *change, const struct order *passed, struct error *err)
{
	const struct standing *standing = &change->item->standing;

	/* While a client's export was away, somebody else may have taken its name. */
	if (change->requested && !standing->made && order_count_parts(&change->wanted))
		return error_set(err, -EEXIST, "it was not made by the service: left alone");
	if (!order_count_parts(&standing->order) ||
	    order_leads_to(&standing->order, &change->wanted))
		return add(change, passed, err);
	if (!standing->made)
		return error_set(err, -EEXIST, "it was there before the service: %s",
				 "delete it by hand to change more than its additions");
	/* Deleting an export forgets what it withheld, so that is judged first. */
	return order_check_successor(&standing->order, &change->wanted, err) ?:
	       remove_own(change, err) ?: add(change, passed, err);
}

int change_make(struct change *change, struct error *err)
{
	static const struct standing none;
	struct order passed = {};
	int ret;

	if (!change->wanted.kind) {
		ret = remove_own(change, err) ?: change->record(change->item, &none, err);
		change->done = !ret;
		return ret;
	}
	if (!change->requested)
		return replace(change, &change->wanted, err);
	ret = fence_pass(&change->wanted, false, &passed, err) ?: replace(change, &passed, err);
	order_free(&passed);
	return ret;
}
