// SPDX-License-Identifier: GPL-2.0
/* What applies only to the spec of an export. */
#include <stdlib.h>
#include <string.h>

#include "export/export.h"
#include "export/source.h"
#include "lib/user.h"
#include "serve/spec.h"

static const char *directory_of(const struct spec *spec)
{
	return spec->kind == &export_kind ? spec_value(spec, "directory") : NULL;
}

static bool is_host(const struct spec_setting *setting)
{
	return !strcmp(setting->key->name, "allow");
}

struct strlist spec_export_take_revoked(struct spec *spec, const struct spec *next)
{
	struct strlist kept = {}, revoked = {};

	for (size_t i = 0; i < next->count; i++)
		if (is_host(&next->item[i]))
			strlist_add(&kept, next->item[i].value);
	for (size_t i = spec->count; spec->kind == &export_kind && i--;) {
		if (!is_host(&spec->item[i]) || strlist_has(&kept, spec->item[i].value))
			continue;
		strlist_add_once(&revoked, spec->item[i].value);
		free(spec->item[i].value);
		spec->item[i] = spec->item[--spec->count];
	}
	strlist_free(&kept);
	return revoked;
}

bool spec_export_is_overmounted(const struct spec *spec)
{
	struct error ignored = {};
	struct export export;
	bool covered = false;

	if (!directory_of(spec))
		return false;
	export_get(spec_name(spec), &export);
	for (size_t i = 0; i < export.namespace_count; i++) {
		const struct export_namespace *ns = &export.namespaces[i];
		struct source_record record = {};

		if (ns->view.generation && !ns->superseded &&
		    !source_load(spec_name(spec), ns->view.source, &record, &ignored) &&
		    !strcmp(record.uuid, ns->uuid))
			covered |= mounts_overmounted(ns->view.source, &record.mounts);
		source_free(&record);
	}
	export_free(&export);
	return covered;
}

static int filter_of(const struct spec *spec, struct source_filter *filter, struct error *err)
{
	const char *name = spec_value(spec, "user");
	struct user user = {};
	int ret = name ? user_find(name, &user, err) : 0;

	filter->uid = user.uid;
	filter->gid = user.gid;
	user_free(&user);
	for (size_t i = 0; i < spec->count; i++)
		if (!strcmp(spec->item[i].key->name, "exclude"))
			strlist_add(&filter->excludes, spec->item[i].value);
	return ret;
}

int spec_export_check_replacement(const struct spec *spec, const struct spec *next,
				  struct error *err)
{
	struct source_filter before = {}, after = {};
	int ret;

	if (!directory_of(spec) || !directory_of(next) || spec_value(next, "force"))
		return 0;
	ret = filter_of(spec, &before, err) ?: filter_of(next, &after, err) ?:
	      source_filter_check(&before, &after, directory_of(spec), err);
	strlist_free(&before.excludes);
	strlist_free(&after.excludes);
	return ret;
}
