// SPDX-License-Identifier: GPL-2.0
/*
 * Adds exports. An addition is first planned and checked, and then applied to nvmet as one change
 * that can be undone.
 */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <uuid.h>

#include "dataset/pattern.h"
#include "export/access.h"
#include "export/keeper.h"
#include "export/nsid_table.h"
#include "genl/target.h"
#include "lib/caller.h"
#include "lib/module.h"

#define SERIAL_LENGTH 20

/* All that is decided before anything changes. */
struct export_plan {
	const struct export_options *options;
	const struct transport *transport;
	char subsystem[PATH_MAX];
	bool exists;
	struct export before;
	struct export_access access;
	union address addresses[ADDRESSES_MAX];
	struct nsid_table nsids;

	/* A directory's next generation, an inbox, a buffer or drives; or none of these. */
	struct export_tree *tree;
	char uuid[FABRIC_UUID_SIZE];
	unsigned int nsid;
	const struct keeper *refresher;	/* if only the generation is to change */
	const struct export_tree *first; /* with a refresher: what export add had opened */
	struct keeper keeper;		/* the tree's next one */
	struct export_buffer buffer;
	size_t drive_count;
	struct export_drive drives[];
};

static bool is_tree(const char *path)
{
	struct stat st;

	return !stat(path, &st) && (S_ISDIR(st.st_mode) || S_ISREG(st.st_mode));
}

static bool changes_only_hosts(const struct export_options *options)
{
	return options->hosts.count && !options->devices.count && !options->buffer &&
	       !options->fabric.addresses.count;
}

static int check_sources(const struct export_options *options, struct error *err)
{
	const struct strlist *given = &options->devices;

	if (!given->count && !options->relay && !options->inbox && !options->buffer &&
	    !changes_only_hosts(options))
		return error_usage(err, "a DEVICE, DIR or FILE to export is required, or --buffer");
	if (!given->count && (options->checksums || options->refresh))
		return error_usage(err, "--checksums and --refresh need a DIR or a FILE");
	if (given->count > NSID_TABLE_MAX)
		return error_usage(err, "at most %d devices may be given", NSID_TABLE_MAX);
	for (size_t i = 0; i < given->count; i++) {
		const char *kind;
		struct stat st;

		if (stat(given->item[i], &st))
			continue;
		kind = S_ISDIR(st.st_mode) ? "directory" : S_ISREG(st.st_mode) ? "file" : NULL;
		if (kind && given->count > 1)
			return error_usage(err, "%s is a %s: add it by itself", given->item[i],
					   kind);
		if (kind && options->writable)
			return error_usage(err, "--writable is for a DEVICE: %s is a %s",
					   given->item[i], kind);
		if (!S_ISDIR(st.st_mode) && (options->excludes.count || (options->user && !kind)))
			return error_usage(err, "--user and --exclude are for a DIR, not %s",
					   given->item[i]);
		if (!kind && (options->checksums || options->refresh))
			return error_usage(err, "%s are for a DIR or a FILE, not %s",
					   "--checksums and --refresh", given->item[i]);
	}
	for (size_t i = 0; given->count && i < options->excludes.count; i++)
		if (pattern_check("--exclude", options->excludes.item[i], given->item[0], err))
			return err->code;
	return 0;
}

int export_check(const struct export_options *options, struct error *err)
{
	if (export_buffer_check_options(options, err) || check_sources(options, err) ||
	    nqn_check_subsystem(options->fabric.nqn, err))
		return err->code;
	if (options->writable && options->read_only)
		return error_usage(err, "--writable does not go with --read-only");
	if (!options->fabric.addresses.count && !changes_only_hosts(options))
		return error_usage(err, "-a ADDR is required");
	if (options->fabric.addresses.count > ADDRESSES_MAX)
		return error_usage(err, "at most %d addresses may be given", ADDRESSES_MAX);
	return access_check_options(options, err);
}

/* Adds the live namespaces to the NSID table, which lacks them if its file was lost. */
static int record_live_nsids(struct export_plan *plan, const struct export *export,
			     struct error *err)
{
	for (size_t i = 0; i < export->namespace_count; i++) {
		const struct export_namespace *ns = &export->namespaces[i];
		struct nsid_use *use;

		if (ns->nsid > NSID_TABLE_MAX)
			continue;
		use = &plan->nsids.use[ns->nsid];
		if (*use->uuid && strcmp(use->uuid, ns->uuid))
			return error_set(err, -EEXIST, "namespace %u of %s was changed by %s",
					 (unsigned int)ns->nsid, plan->options->fabric.nqn,
					 "another tool: delete the export first");
		use->is_served = true;
		if (ns->superseded)
			continue;
		nsid_table_put(&plan->nsids, ns->nsid, ns->uuid,
			       ns->view.generation || ns->buffer_id || plan->options->inbox ?
				 &ns->generation : NULL);
		/* A sync stores no table. */
		if (plan->options->temporary)
			plan->nsids.latest = ns->nsid;
	}
	return 0;
}

static int check_existing(struct export_plan *plan, struct error *err)
{
	const struct export_options *options = plan->options;
	const struct export *export = &plan->before;

	export_free(&plan->before);
	export_get(options->fabric.nqn, &plan->before);
	plan->exists = sysfs_exists("%s", plan->subsystem);
	if (plan->refresher && (!plan->exists || keeper_is_dismissed(plan->refresher)))
		return error_set(err, -ECANCELED, "the export was deleted or added again");
	if (!plan->exists && changes_only_hosts(options))
		return error_usage(err, "%s is not exported: a DEVICE or a DIR, and -a ADDR, %s",
				   options->fabric.nqn, "are required");
	if (!plan->exists)
		return 0;
	if (export_refuse_foreign(options->fabric.nqn, err))
		return err->code;
	if (options->devices.count && export->namespace_count && export->namespaces->buffer_id)
		return error_set(err, -EEXIST, "%s is a buffer: take another NQN",
				 options->fabric.nqn);
	if (options->allow_any ? export->hosts.count : export->allow_any)
		return error_set(err, -EEXIST, "%s is already exported with %s: %s",
				 options->fabric.nqn, export->allow_any ? "--allow-any" : "--allow",
				 "delete it first to change that");
	return record_live_nsids(plan, export, err);
}

static int plan_assign(struct export_plan *plan, const char *uuid,
		       const struct generation *generation, unsigned int *nsid, struct error *err)
{
	*nsid = nsid_table_assign(&plan->nsids, uuid, generation);
	if (!*nsid)
		return error_set(err, -ENOSPC, "%s has used all %d NSIDs: take a new NQN",
				 plan->options->fabric.nqn, NSID_TABLE_MAX);
	return 0;
}

/*
 * An inbox or a buffer takes its turn as a generation does. No host keeps a write queued while all
 * the other NSIDs go by.
 */
static int plan_transient(struct export_plan *plan, struct error *err)
{
	uuid_t fresh;

	uuid_generate_random(fresh);
	uuid_unparse_lower(fresh, plan->uuid);
	return plan_assign(plan, plan->uuid, &(struct generation){}, &plan->nsid, err);
}

static int plan_tree(struct export_plan *plan, struct error *err)
{
	const struct generation *generation = &plan->tree->record.generation;
	const char *nqn = plan->options->fabric.nqn;

	if (!plan->options->force && !plan->options->temporary &&
	    export_namespace_check_refresh(nqn, plan->tree, &plan->before, err))
		return err->code;
	if (!*plan->tree->fingerprint)
		return 0;
	return generations_choose(nqn, plan->tree, &plan->before, err) ?:
	       plan_assign(plan, generation->uuid, generation, &plan->nsid, err);
}

/* Such a drive is served without a view, so nothing would keep the modules loaded for it. */
static int check_drives_have_views(const struct export_plan *plan, struct error *err)
{
	for (size_t i = 0; i < plan->drive_count; i++)
		if (plan->access.accepts_tls && plan->options->writable && plan->drives[i].zoned)
			return error_set(err, -EOPNOTSUPP, "%s is zoned, and %s",
					 plan->drives[i].given, "cannot be writable over TLS");
	return 0;
}

/* Checks the request, and assigns the NSIDs. The caller holds nvmet_begin()'s lock. */
static int plan_make(struct export_plan *plan, struct error *err)
{
	const struct export_options *options = plan->options;
	int ret = nsid_table_load(&plan->nsids, options->fabric.nqn, err) ?:
		  check_existing(plan, err);

	if (plan->refresher)
		return ret ?: plan_tree(plan, err);
	if (!ret && plan->drive_count)
		ret = export_drive_check_all(options, &plan->before, plan->drives, err);
	for (size_t i = 0; !ret && i < options->fabric.addresses.count; i++)
		ret = export_port_resolve(plan->transport, options->fabric.addresses.item[i],
					  options->fabric.port ?: FABRIC_PORT_DEFAULT,
					  &plan->addresses[i], err);
	ret = ret ?: access_plan(&plan->access, &plan->before, plan->transport, plan->addresses,
				 err) ?: check_drives_have_views(plan, err);
	for (size_t i = 0; !ret && i < plan->drive_count; i++)
		ret = plan_assign(plan, plan->drives[i].uuid, NULL, &plan->drives[i].nsid, err);
	if (!ret && options->buffer)
		ret = export_buffer_plan(&plan->buffer, options, &plan->before, plan->addresses,
					 err);
	if (!ret && (options->inbox || plan->buffer.id))
		return plan_transient(plan, err);
	return ret || !plan->tree ? ret : plan_tree(plan, err);
}

static int check_mounts(const struct export_plan *plan, struct error *err)
{
	if (plan->options->force)
		return 0;
	return export_namespace_check_mounts(plan->options->fabric.nqn, plan->tree, err);
}

/* A walk can take hours, so all checks run once before it, and it holds no lock. */
static int plan_walk(struct export_plan *plan, struct error *err)
{
	const struct export_options *options = plan->options;
	const char *user = options->user;
	struct nvmet_change change;

	if (caller_impose(&user, err) || module_load(NVWAN_DATASET_FAMILY_NAME, err) ||
	    export_tree_open(&plan->tree, options->devices.item[0], &options->excludes, user, err))
		return err->code;
	plan->tree->unattended = plan->refresher;
	if (plan->refresher && export_tree_check_again(plan->tree, plan->first, err))
		return err->code;
	plan->tree->only = options->only ?: plan->tree->only;
	plan->tree->nqn = options->temporary ? NULL : options->fabric.nqn;
	plan->tree->checksums = options->checksums;
	if (!plan->refresher && (check_mounts(plan, err) || nvmet_begin(&change, err) ||
				 nvmet_end(&change, plan_make(plan, err))))
		return err->code;
	return export_tree_walk(plan->tree, err) ?: check_mounts(plan, err);
}

/* The serial number comes from the NQN's first device, so adding devices does not change it. */
static void derive_serial(const struct nsid_table *nsids, char serial[SERIAL_LENGTH + 1])
{
	char uuid[FABRIC_UUID_SIZE];
	size_t length = 0;

	fabric_uuid("serial", "", nsids->first, uuid);
	for (const char *at = uuid; length < SERIAL_LENGTH; at++)
		if (*at != '-')
			serial[length++] = *at;
	serial[length] = '\0';
}

static void add_subsystem(struct nvmet_change *change, const struct export_plan *plan)
{
	const struct export_options *options = plan->options;
	char serial[SERIAL_LENGTH + 1];

	if (!plan->exists) {
		derive_serial(&plan->nsids, serial);
		nvmet_mkdir(change, "%s", plan->subsystem);
		nvmet_set(change, plan->subsystem, "attr_model", NVMET_MODEL);
		nvmet_set(change, plan->subsystem, "attr_serial", serial);
	}
	nvmet_set(change, plan->subsystem, "attr_allow_any_host", options->allow_any ? "1" : "0");
}

static void replace_inbox(struct nvmet_change *change, const struct export_plan *plan)
{
	const char *nqn = plan->options->fabric.nqn;

	export_namespace_enable(change, nqn, plan->nsid, plan->uuid, NULL, plan->options->inbox);
	for (size_t i = 0; !change->code && i < plan->before.namespace_count; i++)
		nvmet_remove(change, NVMET_SUBSYSTEM "/namespaces/%u", nqn,
			     (unsigned int)plan->before.namespaces[i].nsid);
}

static void commit_tree(struct nvmet_change *change, struct export_plan *plan)
{
	const struct export_options *options = plan->options;
	bool some_stay;

	generations_commit(change, options->fabric.nqn, plan->tree, &plan->before);
	if (change->code)
		return;
	some_stay = generations_retire(change, options->fabric.nqn);
	if (!plan->refresher)
		keeper_appoint(&plan->keeper, &plan->tree->record.generation, options->refresh,
			       some_stay, change->err);
}

static void plan_apply(struct nvmet_change *change, struct export_plan *plan)
{
	const struct export_options *options = plan->options;

	add_subsystem(change, plan);
	access_apply(&plan->access, change);
	if (options->inbox)
		replace_inbox(change, plan);
	if (plan->buffer.id)
		export_buffer_add(change, &plan->buffer, plan->nsid, plan->uuid);
	for (size_t i = 0; i < plan->drive_count; i++)
		export_namespace_add_drive(change, options, &plan->drives[i]);
	if (plan->tree)
		generations_add(change, options->fabric.nqn, plan->tree, plan->nsid, &plan->before);
	/*
	 * The ports come last, because a host that is refused while it reconnects gives up for
	 * good.
	 */
	for (size_t i = 0; i < options->fabric.addresses.count; i++)
		export_port_join(change, plan->transport, &plan->addresses[i],
				 plan->access.requires_tls, plan->subsystem);
	if (plan->tree)
		commit_tree(change, plan);
	access_conclude(&plan->access, change);

	for (size_t i = 0; !change->code && i < plan->drive_count; i++)
		if (!plan->drives[i].lasting)
			error_warn(change->err, "%s has no serial number or UUID of its own: %s",
				   plan->drives[i].given,
				   "after a reboot it will be a new namespace");
}

static int plan_execute(struct export_plan *plan, struct error *err)
{
	struct nvmet_change change;
	int ret;

	if (plan->options->before_change)
		plan->options->before_change();
	if (nvmet_begin(&change, err))
		return err->code;
	/* An NSID is on disk before a host can see it, and stays if a later step fails. */
	ret = plan_make(plan, err);
	if (!ret && !plan->options->temporary)
		ret = nsid_table_save(&plan->nsids, err);
	if (!ret && plan->refresher) {
		generations_add(&change, plan->options->fabric.nqn, plan->tree, plan->nsid,
				&plan->before);
		commit_tree(&change, plan);
	} else if (!ret) {
		/* Counting starts before a host can connect, so that no command is missed. */
		target_count_hosts(err);
		plan_apply(&change, plan);
	}
	return export_end_change(&change, plan->options->fabric.nqn, ret);
}

static struct export_plan *plan_new(const struct export_options *options)
{
	struct export_plan *plan = xzalloc(sizeof(*plan) +
					   options->devices.count * sizeof(*plan->drives));

	plan->options = options;
	plan->access.options = options;
	snprintf(plan->subsystem, sizeof(plan->subsystem), NVMET_SUBSYSTEM, options->fabric.nqn);
	return plan;
}

/* Frees the plan, and returns its result. */
static int plan_end(struct export_plan *plan, int ret, struct error *err)
{
	if (!ret && plan->tree && plan->tree->unreadable)
		ret = error_set(err, -EIO, "%s is exported in part: %llu could not be read",
				plan->tree->given, (unsigned long long)plan->tree->unreadable);
	export_tree_free(plan->tree);
	export_free(&plan->before);
	access_free(&plan->access);
	free(plan);
	return ret;
}

/* It leaves the hosts, keys and ports alone, which may have been changed or revoked meanwhile. */
static int refresh(const struct keeper *keeper, const void *context, struct error *err)
{
	const struct export_plan *first = context;
	struct export_options options = *first->options;
	struct export_plan *plan;

	options.devices = (struct strlist){ &first->tree->link_path, 1 };
	options.force = false;
	plan = plan_new(&options);
	plan->first = first->tree;
	plan->refresher = keeper;
	return plan_end(plan, plan_walk(plan, err) ?: plan_execute(plan, err), err);
}

int export_add(const struct export_options *options, bool *made, struct error *err)
{
	const struct transport *transport;
	bool walks = options->devices.count && is_tree(*options->devices.item);
	struct export_plan *plan;
	int ret = export_check(options, err) ?:
		  transport_find(options->fabric.transport, &transport, err) ?:
		  fabric_require_admin("export", err) ?: fabric_load(transport->target_module, err);

	*made = false;
	if (ret)
		return ret;
	plan = plan_new(options);
	plan->transport = transport;
	plan->drive_count = walks ? 0 : options->devices.count;
	if (options->temporary && plan->drive_count)
		ret = error_set(err, -ENOTDIR, "%s is not a directory", *options->devices.item);
	ret = ret ?: access_read(&plan->access, err) ?: (walks ? plan_walk(plan, err) : 0) ?:
	      plan_execute(plan, err);
	*made = !ret;
	if (plan->keeper.fd)
		keeper_start(&plan->keeper, options->fabric.nqn, refresh, plan, err);
	return plan_end(plan, ret, err);
}
