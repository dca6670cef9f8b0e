// SPDX-License-Identifier: GPL-2.0
/* Adds nvmet's namespaces, and checks that a directory's new generation may replace the old. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "export/steps.h"

#define NAMESPACE NVMET_SUBSYSTEM "/namespaces/%u"

void export_namespace_enable(struct nvmet_change *change, const char *nqn, unsigned int nsid,
			     const char *uuid, const char *nguid, const char *path)
{
	char *dir = xasprintf(NAMESPACE, nqn, nsid);
	char derived[FABRIC_UUID_SIZE];

	fabric_uuid("NGUID", "", uuid, derived);
	nvmet_mkdir(change, "%s", dir);
	nvmet_set(change, dir, "device_path", path);
	nvmet_set(change, dir, "device_uuid", uuid);
	nvmet_set(change, dir, "device_nguid", nguid ?: derived);
	nvmet_set(change, dir, "enable", "1");
	free(dir);
}

void export_namespace_add_drive(struct nvmet_change *change, const struct export_options *options,
				const struct export_drive *drive)
{
	struct view view = { .relay = options->relay, .writable = options->writable };
	bool has_view = options->relay || !options->writable || !drive->zoned;
	char path[VIEW_PATH_SIZE] = "";

	if (change->code || sysfs_is("1", NAMESPACE "/enable", options->fabric.nqn, drive->nsid))
		return;
	if (has_view) {
		str_copy(view.nqn, options->fabric.nqn, sizeof(view.nqn));
		str_copy(view.source, drive->path, sizeof(view.source));
		change->code = view_add(&view, NULL, path, change->err);
	}
	export_namespace_enable(change, options->fabric.nqn, drive->nsid, drive->uuid, NULL,
				has_view ? path : drive->path);
}

static bool serves_tree(const struct export_namespace *ns, const struct export_tree *tree)
{
	return ns->view.generation && !ns->superseded && !strcmp(ns->view.source, tree->path);
}

/*
 * If the old generation had a filter but its record is missing, nothing shows that the new filter
 * is as strict.
 */
static int check_old_generation(const struct export_namespace *old,
				const struct source_record *last, const struct export_tree *tree,
				struct error *err)
{
	if (old->view.narrowed && strcmp(old->uuid, last->uuid))
		return error_set(err, -EEXIST,
				 "%s is exported with %s, and there is no record of which: %s",
				 tree->given,
				 old->view.narrowed & VIEW_BY_EXCLUDE ? "--exclude" : "--user",
				 "check that you give the same, and add --force once");
	if (tree->unreadable > old->view.unreadable)
		return error_set(err, -EIO, "less of %s can be read than before: %s", tree->given,
				 "the old generation stays, unless you give --force");
	return 0;
}

int export_namespace_check_refresh(const char *nqn, const struct export_tree *tree,
				   const struct export *before, struct error *err)
{
	const struct source_filter *filter = &tree->record.filter;
	struct source_record last;
	int ret = source_load(nqn, tree->path, &last, err) ?:
		  source_filter_check(&last.filter, filter, tree->given, err);

	for (size_t i = 0; !ret && i < before->namespace_count; i++)
		if (serves_tree(&before->namespaces[i], tree))
			ret = check_old_generation(&before->namespaces[i], &last, tree, err);
	source_free(&last);
	if (ret || !strcmp(tree->link_path, tree->path))
		return ret;
	/*
	 * The filter is also recorded under the symlink's path, because a link such as "latest" may
	 * lead to the next snapshot by now.
	 */
	ret = source_load(nqn, tree->link_path, &last, err) ?:
	      source_filter_check(&last.filter, filter, tree->given, err);
	source_free(&last);
	return ret;
}

int export_namespace_check_mounts(const char *nqn, const struct export_tree *tree,
				  struct error *err)
{
	struct source_record last;
	int ret = source_load(nqn, tree->path, &last, err) ?:
		  mounts_check(tree->path, &tree->record.filter.excludes, &last.mounts, err);

	source_free(&last);
	return ret;
}
