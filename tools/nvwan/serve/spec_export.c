// SPDX-License-Identifier: GPL-2.0
/* What the service must know of an order that exports a directory. */
#include <string.h>

#include "export/export.h"
#include "export/source.h"
#include "lib/user.h"
#include "serve/spec.h"

static const char *directory_of(const struct order *order)
{
	return order->kind == &export_kind ? order_value(order, "directory") : NULL;
}

bool order_is_covered(const struct order *order)
{
	struct error ignored = {};
	struct export export;
	bool covered = false;

	if (!directory_of(order))
		return false;
	export_get(order_name(order), &export);
	for (size_t i = 0; i < export.namespace_count; i++) {
		const struct export_namespace *ns = &export.namespaces[i];
		struct source_record record = {};

		if (ns->view.generation &&
		    !source_load(order_name(order), ns->view.source, &record, &ignored) &&
		    !strcmp(record.uuid, ns->uuid))
			covered |= mounts_cover(ns->view.source, &record.mounts);
		source_free(&record);
	}
	export_free(&export);
	return covered;
}

static int withheld_by(const struct order *order, struct withheld *withheld, struct error *err)
{
	const char *name = order_value(order, "user");
	struct user user = {};
	int ret = name ? user_find(name, &user, err) : 0;

	withheld->uid = user.uid;
	withheld->gid = user.gid;
	user_free(&user);
	for (size_t i = 0; i < order->count; i++)
		if (!strcmp(order->item[i].key->name, "exclude"))
			strlist_add(&withheld->excludes, order->item[i].value);
	return ret;
}

int order_check_successor(const struct order *order, const struct order *next, struct error *err)
{
	struct withheld before = {}, after = {};
	int ret;

	if (!directory_of(order) || !directory_of(next) || order_value(next, "force"))
		return 0;
	ret = withheld_by(order, &before, err) ?: withheld_by(next, &after, err) ?:
	      withheld_check(&before, &after, directory_of(order), err);
	strlist_free(&before.excludes);
	strlist_free(&after.excludes);
	return ret;
}
