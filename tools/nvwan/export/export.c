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

	/* A directory's next generation, an inbox, drives, or none if only the hosts change. */
	struct export_tree *tree;
	char uuid[FABRIC_UUID_SIZE];
	unsigned int nsid;
	size_t drive_count;
	struct export_drive drives[];
};

static bool is_directory(const char *path)
{
	struct stat st;

	return !stat(path, &st) && S_ISDIR(st.st_mode);
}

static bool changes_only_hosts(const struct export_options *options)
{
	return options->hosts.count && !options->devices.count && !options->fabric.addresses.count;
}

static int check_sources(const struct export_options *options, struct error *err)
{
	const struct strlist *given = &options->devices;

	if (!given->count && !options->relay && !options->inbox && !changes_only_hosts(options))
		return error_usage(err, "a DEVICE or a DIR to export is required");
	if (given->count > NSID_TABLE_MAX)
		return error_usage(err, "at most %d devices may be given", NSID_TABLE_MAX);
	for (size_t i = 0; i < given->count; i++) {
		struct stat st;

		if (stat(given->item[i], &st))
			continue;
		if (S_ISDIR(st.st_mode) && given->count > 1)
			return error_usage(err, "%s is a directory: add it by itself",
					   given->item[i]);
		if (S_ISDIR(st.st_mode) && options->writable)
			return error_usage(err, "--writable is for a DEVICE: %s is a directory",
					   given->item[i]);
		if (S_ISBLK(st.st_mode) && (options->user || options->excludes.count))
			return error_usage(err, "--user and --exclude are for a DIR, not %s",
					   given->item[i]);
	}
	for (size_t i = 0; given->count && i < options->excludes.count; i++)
		if (pattern_check("--exclude", options->excludes.item[i], given->item[0], err))
			return err->code;
	return 0;
}

int export_check(const struct export_options *options, struct error *err)
{
	if (check_sources(options, err) || nqn_check_subsystem(options->fabric.nqn, err))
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

		if (ns->nsid > NSID_TABLE_MAX)
			continue;
		if (*plan->nsids.uuid[ns->nsid] && strcmp(plan->nsids.uuid[ns->nsid], ns->uuid))
			return error_set(err, -EEXIST, "namespace %u of %s was changed by %s",
					 (unsigned int)ns->nsid, plan->options->fabric.nqn,
					 "another tool: delete the export first");
		str_copy(plan->nsids.uuid[ns->nsid], ns->uuid, FABRIC_UUID_SIZE);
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
	if (!plan->exists && changes_only_hosts(options))
		return error_usage(err, "%s is not exported: a DEVICE or a DIR, and -a ADDR, %s",
				   options->fabric.nqn, "are required");
	if (!plan->exists)
		return 0;
	if (export_refuse_foreign(options->fabric.nqn, err))
		return err->code;
	if (options->allow_any ? export->hosts.count : export->allow_any)
		return error_set(err, -EEXIST, "%s is already exported with %s: %s",
				 options->fabric.nqn, export->allow_any ? "--allow-any" : "--allow",
				 "delete it first to change that");
	return record_live_nsids(plan, export, err);
}

static int plan_assign(struct export_plan *plan, const char *uuid, unsigned int *nsid,
		       struct error *err)
{
	*nsid = nsid_table_assign(&plan->nsids, uuid);
	if (!*nsid)
		return error_set(err, -ENOSPC, "%s has used all %d NSIDs: take a new NQN",
				 plan->options->fabric.nqn, NSID_TABLE_MAX);
	return 0;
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
	uuid_t fresh;

	if (!ret && plan->drive_count)
		ret = export_drive_check_all(options, &plan->before, plan->drives, err);
	for (size_t i = 0; !ret && i < options->fabric.addresses.count; i++)
		ret = export_port_resolve(plan->transport, options->fabric.addresses.item[i],
					  options->fabric.port ?: FABRIC_PORT_DEFAULT,
					  &plan->addresses[i], err);
	ret = ret ?: access_plan(&plan->access, &plan->before, plan->transport, plan->addresses,
				 err) ?: check_drives_have_views(plan, err);
	for (size_t i = 0; !ret && i < plan->drive_count; i++)
		ret = plan_assign(plan, plan->drives[i].uuid, &plan->drives[i].nsid, err);
	if (!ret && plan->tree && !options->force)
		ret = export_namespace_check_refresh(options->fabric.nqn, plan->tree, &plan->before,
						     err);
	if (ret || !(plan->tree || options->inbox))
		return ret;
	uuid_generate_random(fresh);
	uuid_unparse_lower(fresh, plan->uuid);
	if (plan->tree)
		str_copy(plan->tree->record.uuid, plan->uuid, FABRIC_UUID_SIZE);
	return plan_assign(plan, plan->uuid, &plan->nsid, err);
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
	plan->tree->only = options->only;
	plan->tree->unnamed = options->temporary;
	return check_mounts(plan, err) ?: nvmet_begin(&change, err) ?:
	       nvmet_end(&change, plan_make(plan, err)) ?: export_tree_walk(plan->tree, err) ?:
	       check_mounts(plan, err);
}

/* The serial number comes from the NQN's first device, so adding devices does not change it. */
static void derive_serial(const struct nsid_table *nsids, char serial[SERIAL_LENGTH + 1])
{
	char uuid[FABRIC_UUID_SIZE];
	size_t nsid = 1, length = 0;

	while (!*nsids->uuid[nsid])
		nsid++;
	fabric_uuid("serial", "", nsids->uuid[nsid], uuid);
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

static void plan_apply(struct nvmet_change *change, struct export_plan *plan)
{
	const struct export_options *options = plan->options;

	add_subsystem(change, plan);
	access_apply(&plan->access, change);
	if (options->inbox)
		export_namespace_add_inbox(change, options->fabric.nqn, plan->nsid, plan->uuid,
					   options->inbox);
	for (size_t i = 0; i < plan->drive_count; i++)
		export_namespace_add_drive(change, options, &plan->drives[i]);
	if (plan->tree)
		export_namespace_add_tree(change, options->fabric.nqn, plan->tree, plan->nsid,
					  &plan->before);
	/*
	 * The ports come last, because a host that is refused while it reconnects gives up for
	 * good.
	 */
	for (size_t i = 0; i < options->fabric.addresses.count; i++)
		export_port_join(change, plan->transport, &plan->addresses[i],
				 plan->access.requires_tls, plan->subsystem);
	if (plan->tree && !options->temporary)
		export_namespace_commit_tree(change, options->fabric.nqn, plan->tree,
					     &plan->before);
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
	if (!ret) {
		/* Counting starts before a host can connect, so that no command is missed. */
		target_count_hosts(err);
		plan_apply(&change, plan);
	}
	return export_end_change(&change, plan->options->fabric.nqn, ret);
}

int export_add(const struct export_options *options, bool *made, struct error *err)
{
	const struct transport *transport;
	bool walks = options->devices.count && is_directory(*options->devices.item);
	struct export_plan *plan;
	int ret = export_check(options, err) ?:
		  transport_find(options->fabric.transport, &transport, err) ?:
		  fabric_require_admin("export", err) ?: fabric_load(transport->target_module, err);

	*made = false;
	if (ret)
		return ret;
	plan = xzalloc(sizeof(*plan) + options->devices.count * sizeof(*plan->drives));
	plan->options = options;
	plan->transport = transport;
	plan->access.options = options;
	plan->drive_count = walks ? 0 : options->devices.count;
	snprintf(plan->subsystem, sizeof(plan->subsystem), NVMET_SUBSYSTEM, options->fabric.nqn);

	if (options->temporary && plan->drive_count)
		ret = error_set(err, -ENOTDIR, "%s is not a directory", *options->devices.item);
	ret = ret ?: access_read(&plan->access, err) ?: (walks ? plan_walk(plan, err) : 0) ?:
	      plan_execute(plan, err);
	*made = !ret;
	if (!ret && plan->tree && plan->tree->unreadable)
		ret = error_set(err, -EIO, "%s is exported in part: %llu could not be read",
				plan->tree->given, (unsigned long long)plan->tree->unreadable);
	export_tree_free(plan->tree);
	export_free(&plan->before);
	access_free(&plan->access);
	free(plan);
	return ret;
}
