// SPDX-License-Identifier: GPL-2.0
/*
 * Lets one generation of a dataset follow another. A generation's UUID is derived from its tree's
 * fingerprint, so an unchanged tree gives the same one, also after a reboot.
 */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "export/keeper.h"
#include "export/steps.h"
#include "genl/path.h"

#define NAMESPACE NVMET_SUBSYSTEM "/namespaces/%u"
/* A superseded generation goes after this time without a read, or as the idlest of too many. */
#define IDLE_MSEC	10000
#define STAYING_MAX	8

static bool is_current_of(const struct export_namespace *ns, const struct export_tree *tree,
			  const struct generation *last)
{
	if (!ns->view.generation || ns->superseded)
		return false;
	if (*last->uuid)
		return ns->generation.series == last->series;
	return !tree->nqn || !strcmp(ns->view.source, tree->path);
}

static const struct export_namespace *find_current(const struct export *export,
						   const struct export_tree *tree,
						   const struct generation *last)
{
	for (size_t i = 0; i < export->namespace_count; i++)
		if (is_current_of(&export->namespaces[i], tree, last))
			return &export->namespaces[i];
	return NULL;
}

/* The path as it was given comes first, because a symlink may lead to the next snapshot by now. */
static int recall(const struct export_tree *tree, struct source_record *last, struct error *err)
{
	*last = (struct source_record){};
	if (!tree->nqn || source_load(tree->nqn, tree->link_path, last, err) ||
	    *last->generation.uuid)
		return err->code;
	source_free(last);
	return source_load(tree->nqn, tree->path, last, err);
}

static void derive_uuid(struct generation *generation, const struct export_tree *tree)
{
	char nguid[FABRIC_UUID_SIZE];

	fabric_uuid("generation", generation_nguid(generation, nguid), tree->fingerprint,
		    generation->uuid);
}

/* A view that reads through another mount may no longer see the mounts below it. */
static bool still_serves(const struct export_namespace *ns, const struct export_tree *tree)
{
	struct dataset_footer footer;
	uint64_t mount;

	return map_read_footer(ns->uuid, &footer, &mount) && mount == tree->mount;
}

static uint64_t new_series(const char *nqn, const struct export_tree *tree)
{
	uint64_t hash = hash_bytes(hash_bytes(HASH_START, nqn, strlen(nqn) + 1), tree->link_path,
				   strlen(tree->link_path));

	return (hash ^ hash >> 32) & GENERATION_SERIES_MASK ?: 1;
}

int generations_choose(const char *nqn, struct export_tree *tree, const struct export *before,
		       struct error *err)
{
	struct generation *next = &tree->record.generation, last;
	const struct export_namespace *current;
	struct source_record record;
	int ret = recall(tree, &record, err);

	source_free(&record);
	if (ret)
		return ret;
	current = find_current(before, tree, &record.generation);
	last = current ? current->generation : record.generation;
	tree->record.number = current ? current->view.generation : record.number;
	*next = *last.uuid ? last : (struct generation){ .series = new_series(nqn, tree) };
	derive_uuid(next, tree);
	if (!strcmp(next->uuid, last.uuid) && (!current || still_serves(current, tree))) {
		tree->record.number = tree->record.number ?: 1;
		return 0;
	}
	/* Before a crash, hosts may have seen one generation that was not recorded yet. */
	next->serial = (next->serial + (current ? 1 : 2)) & GENERATION_SERIAL_MASK;
	derive_uuid(next, tree);
	tree->record.number++;
	return 0;
}

void generations_add(struct nvmet_change *change, const char *nqn, struct export_tree *tree,
		     unsigned int nsid, const struct export *before)
{
	const struct generation *generation = &tree->record.generation;
	struct view view = {
		.generation = tree->record.number,
		.files = tree->files,
		.unreadable = tree->unreadable,
		.narrowed = (tree->has_user ? VIEW_BY_USER : 0) |
			    (tree->record.filter.excludes.count ? VIEW_BY_EXCLUDE : 0),
	};
	char path[VIEW_PATH_SIZE] = "", nguid[FABRIC_UUID_SIZE];

	if (change->code)
		return;
	for (size_t i = 0; i < before->namespace_count; i++) {
		if (!strcmp(before->namespaces[i].uuid, generation->uuid)) {
			change->code = map_write_footer(generation->uuid, &tree->footer,
							change->err);
			return;
		}
	}
	str_copy(view.nqn, nqn, sizeof(view.nqn));
	str_copy(view.source, tree->nqn ? tree->path : "", sizeof(view.source));
	change->code = view_add(&view, tree, path, change->err);
	if (!change->code)
		map_keep(&tree->map, generation->uuid);
	export_namespace_enable(change, nqn, nsid, generation->uuid,
				generation_nguid(generation, nguid), path);
}

static void note_superseded(const struct export_namespace *ns)
{
	struct dataset_footer footer;
	struct error ignored = {};

	if (!map_read_footer(ns->uuid, &footer, NULL))
		return;
	footer.superseded = true;
	map_write_footer(ns->uuid, &footer, &ignored);
}

/* What the new filter hides must not stay readable, so such a change waits for no reader. */
static bool has_same_filter(const struct export_tree *tree, const struct source_filter *last)
{
	const struct source_filter *next = &tree->record.filter;
	struct error ignored = {};

	return !source_filter_check(last, next, "", &ignored) &&
	       !source_filter_check(next, last, "", &ignored);
}

void generations_commit(struct nvmet_change *change, const char *nqn,
			const struct export_tree *tree, const struct export *before)
{
	const struct generation *next = &tree->record.generation;
	struct source_record last = {};
	bool may_stay;

	change->code = change->code ?: recall(tree, &last, change->err);
	may_stay = !tree->nqn || has_same_filter(tree, &last.filter);
	source_free(&last);
	if (!change->code && tree->nqn)
		change->code = source_save(nqn, tree->path, tree->link_path, &tree->record,
					   change->err);
	for (size_t i = 0; !change->code && i < before->namespace_count; i++) {
		const struct export_namespace *ns = &before->namespaces[i];
		bool earlier = ns->view.generation && generation_supersedes(next, &ns->generation);
		bool twin = !tree->unattended && ns->view.generation &&
			    ns->generation.series != next->series &&
			    !strcmp(ns->view.source, tree->path);

		if (twin)
			keeper_dismiss(&ns->generation);
		if (twin || (earlier && !may_stay))
			nvmet_remove(change, NAMESPACE, nqn, (unsigned int)ns->nsid);
		else if (earlier && !ns->superseded)
			note_superseded(ns);
	}
}

/* The module does not see a target's RDMA connections. */
static bool may_have_hosts(const struct export *export)
{
	struct error ignored = {};
	struct path_list paths;
	bool found = path_list_get(&paths, &ignored);

	for (size_t i = 0; i < export->port_count; i++)
		found |= strcmp(export->ports[i].transport, "tcp");
	for (size_t i = 0; i < paths.count; i++)
		found |= paths.item[i].role == NVWAN_ROLE_TARGET && paths.item[i].connections;
	path_list_free(&paths);
	error_free(&ignored);
	return found;
}

/*
 * A host may have read the index since @idle was sampled, and then counts on the generation. An
 * older module cannot tell.
 */
static bool close_if_still_idle(const char *disk, uint64_t idle)
{
	return sysfs_write_u64(MIN(idle, IDLE_MSEC), "/sys/block/%s/nvwan/close_if_idle_ms",
			       disk) != -EBUSY;
}

bool generations_retire(struct nvmet_change *change, const char *nqn)
{
	struct { uint64_t idle, series, nsid; const char *disk; } *old = NULL;
	struct export export;
	size_t count = 0;
	bool hosts, some_stay = false;

	export_get(nqn, &export);
	for (size_t i = 0; i < export.namespace_count; i++) {
		const struct export_namespace *ns = &export.namespaces[i];
		typeof(old) item;

		if (!ns->superseded)
			continue;
		item = array_append(&old, &count, sizeof(*old));
		item->series = ns->generation.series;
		item->nsid = ns->nsid;
		item->disk = basename(ns->device);
		if (sysfs_read_u64(&item->idle, "/sys/block/%s/nvwan/idle_ms", item->disk))
			item->idle = UINT64_MAX;
	}
	hosts = count && may_have_hosts(&export);
	if (count)
		qsort(old, count, sizeof(*old), compare_keys);
	for (size_t i = 0; i < count; i++) {
		bool is_read = hosts && old[i].idle < IDLE_MSEC;
		size_t busier = 0;

		for (size_t j = 0; j < i; j++)
			busier += old[j].series == old[i].series;
		if (is_read ? busier < STAYING_MAX : !close_if_still_idle(old[i].disk, old[i].idle))
			some_stay = true;
		else
			nvmet_remove(change, NAMESPACE, nqn, (unsigned int)old[i].nsid);
	}
	free(old);
	export_free(&export);
	return some_stay;
}
