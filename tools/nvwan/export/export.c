// SPDX-License-Identifier: GPL-2.0
/*
 * Adds and deletes exports. An addition is first planned and checked, and then applied to nvmet as
 * one change that can be undone.
 */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <uuid.h>

#include "dataset/pattern.h"
#include "export/export.h"
#include "export/nsid_table.h"
#include "export/steps.h"
#include "genl/target.h"
#include "lib/module.h"

#define SERIAL_LENGTH 20

/* All that is decided before anything changes. */
struct export_plan {
	const struct export_options *options;
	const struct transport *transport;
	char subsystem[PATH_MAX];
	bool exists;
	struct export before;
	struct secrets secrets;
	union address addresses[ADDRESSES_MAX];
	struct nsid_table nsids;

	/* Either a directory's next generation, or drives. */
	struct export_tree *tree;
	unsigned int nsid;
	size_t drive_count;
	struct export_drive drives[];
};

static bool is_directory(const char *path)
{
	struct stat st;

	return !stat(path, &st) && S_ISDIR(st.st_mode);
}

static int check_sources(const struct export_options *options, struct error *err)
{
	const struct strlist *given = &options->devices;

	if (!given->count && !options->relay)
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
	const struct transport *transport;

	if (check_sources(options, err) || nqn_check_subsystem(options->fabric.nqn, err))
		return err->code;
	if (options->writable && options->read_only)
		return error_usage(err, "--writable does not go with --read-only");
	if (!options->fabric.addresses.count)
		return error_usage(err, "-a ADDR is required");
	if (options->fabric.addresses.count > ADDRESSES_MAX)
		return error_usage(err, "at most %d addresses may be given", ADDRESSES_MAX);
	if (options->allow_any == !!options->hosts.count)
		return error_usage(err, "say who may connect: either --allow HOSTNQN or %s",
				   "--allow-any");
	for (size_t i = 0; i < options->hosts.count; i++)
		if (nqn_check("--allow", options->hosts.item[i], err))
			return err->code;
	if (options->allow_any && options->fabric.secret_files.host)
		return error_usage(err, "a secret belongs to a host: use --allow, not --allow-any");
	return transport_find(options->fabric.transport, &transport, err) ?:
	       transport_check(transport, false, options->fabric.tls, err);
}

static int refuse_foreign(const char *nqn, struct error *err)
{
	if (export_is_ours(nqn))
		return 0;
	return error_set(err, -EEXIST, "%s was exported by another tool: left alone", nqn);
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
	if (!plan->exists)
		return 0;
	if (refuse_foreign(options->fabric.nqn, err))
		return err->code;
	if (options->allow_any ? export->hosts.count : export->allow_any)
		return error_set(err, -EEXIST, "%s is already exported with %s: %s",
				 options->fabric.nqn, export->allow_any ? "--allow-any" : "--allow",
				 "delete it first to change that");
	return record_live_nsids(plan, export, err);
}

static bool will_use_tls(const struct export_plan *plan)
{
	bool tls = plan->options->fabric.tls;

	for (size_t i = 0; i < plan->before.port_count; i++)
		tls |= plan->before.ports[i].accepts_tls;
	for (size_t i = 0; i < plan->options->fabric.addresses.count; i++)
		tls |= export_port_at_accepts_tls(plan->transport, &plan->addresses[i]);
	return tls;
}

static bool will_use_secrets(const struct export_plan *plan)
{
	bool secrets = *plan->secrets.host || plan->before.authenticated.count;

	for (size_t i = 0; i < plan->options->hosts.count; i++)
		secrets |= export_host_has_secret(plan->options->hosts.item[i]);
	return secrets;
}

/*
 * A kernel that can derive a TLS key from a secret also stops asking for the secret on every TLS
 * connection. Its target does not show that, but its host driver has the option for it.
 * If the host driver cannot tell, the export is refused too.
 */
static int check_secrets_apply(const struct export_plan *plan, struct error *err)
{
	if (!export_target_has_tls() || !will_use_tls(plan) || !will_use_secrets(plan))
		return 0;
	if (module_load("nvme_fabrics", err))
		return err->code;
	if (fabric_host_knows("tls") && !fabric_host_knows("concat"))
		return 0;
	return error_set(err, -EOPNOTSUPP, "this kernel's NVMe target may ask for no secret %s",
			 "over TLS: use either a secret or TLS for an export");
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

/*
 * Checks the request, and assigns the NSIDs. A plan without drives is for a new generation of a
 * directory. The caller holds nvmet_begin()'s lock.
 */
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
	ret = ret ?: check_secrets_apply(plan, err);
	for (size_t i = 0; !ret && i < plan->drive_count; i++)
		ret = plan_assign(plan, plan->drives[i].uuid, &plan->drives[i].nsid, err);
	if (!ret && plan->tree && !options->force)
		ret = export_namespace_check_refresh(options->fabric.nqn, plan->tree, &plan->before,
						     err);
	if (ret || plan->drive_count)
		return ret;
	uuid_generate_random(fresh);
	uuid_unparse_lower(fresh, plan->tree->record.uuid);
	return plan_assign(plan, plan->tree->record.uuid, &plan->nsid, err);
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
	struct nvmet_change change;

	return module_load(NVWAN_DATASET_FAMILY_NAME, err) ?:
	       export_tree_open(&plan->tree, options->devices.item[0], &options->excludes,
				options->user, err) ?:
	       check_mounts(plan, err) ?: nvmet_begin(&change, err) ?:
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
	for (size_t i = 0; i < options->hosts.count; i++)
		export_host_allow(change, options->fabric.nqn, options->hosts.item[i],
				  &plan->secrets);
}

static void plan_apply(struct nvmet_change *change, const struct export_plan *plan)
{
	const struct export_options *options = plan->options;

	add_subsystem(change, plan);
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
		export_port_join(change, plan->transport, &plan->addresses[i], options->fabric.tls,
				 plan->subsystem);
	if (plan->tree)
		export_namespace_commit_tree(change, options->fabric.nqn, plan->tree,
					     &plan->before);

	for (size_t i = 0; !change->code && i < plan->drive_count; i++)
		if (!plan->drives[i].lasting)
			error_warn(change->err, "%s has no serial number or UUID of its own: %s",
				   plan->drives[i].given,
				   "after a reboot it will be a new namespace");
}

/* Ends the change. Whether it was made or undone, it may have left a view to remove. */
static int end_change(struct nvmet_change *change, const char *nqn, int code)
{
	struct error cause = {};

	code = nvmet_end(change, code);
	if (view_release_unused(nqn, &cause))
		error_warn(change->err, "%s", cause.message);
	error_free(&cause);
	return code;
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
	ret = plan_make(plan, err) ?: nsid_table_save(&plan->nsids, err);
	if (!ret) {
		/* Counting starts before a host can connect, so that no command is missed. */
		target_count_hosts(err);
		plan_apply(&change, plan);
	}
	return end_change(&change, plan->options->fabric.nqn, ret);
}

int export_add(const struct export_options *options, bool *made, struct error *err)
{
	const struct transport *transport;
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
	plan->drive_count = is_directory(options->devices.item[0]) ? 0 : options->devices.count;
	snprintf(plan->subsystem, sizeof(plan->subsystem), NVMET_SUBSYSTEM, options->fabric.nqn);

	ret = secrets_read(&options->fabric.secret_files, &plan->secrets, err) ?:
	      (plan->drive_count ? 0 : plan_walk(plan, err)) ?: plan_execute(plan, err);
	*made = !ret;
	if (!ret && plan->tree && plan->tree->unreadable)
		ret = error_set(err, -EIO, "%s is exported in part: %llu could not be read",
				plan->tree->given, (unsigned long long)plan->tree->unreadable);
	export_tree_free(plan->tree);
	export_free(&plan->before);
	free(plan);
	return ret;
}

static void remove_subsystem(struct nvmet_change *change, const char *nqn)
{
	struct strlist ports = sysfs_list(NVMET_PORT, "");
	struct nvmet_namespaces all = nvmet_namespaces(nqn);
	struct strlist hosts = sysfs_list(NVMET_SUBSYSTEM "/allowed_hosts", nqn);

	/* The ports go first, so that hosts queue their I/O and do not see it fail. */
	for (size_t i = 0; i < ports.count; i++) {
		nvmet_remove(change, NVMET_PORT "/subsystems/%s", ports.item[i], nqn);
		nvmet_release(NVMET_PORT, ports.item[i]);
	}
	for (size_t i = 0; i < all.count; i++)
		nvmet_remove(change, NVMET_NAMESPACE, nqn, all.item[i].nsid);
	for (size_t i = 0; i < hosts.count; i++) {
		nvmet_remove(change, NVMET_SUBSYSTEM "/allowed_hosts/%s", nqn, hosts.item[i]);
		nvmet_release(NVMET_HOST, hosts.item[i]);
	}
	nvmet_remove(change, NVMET_SUBSYSTEM, nqn);
	strlist_free(&hosts);
	free(all.item);
	strlist_free(&ports);
}

int export_del(const char *nqn, struct error *err)
{
	struct nvmet_change change;
	struct error cause = {};
	int ret = nqn_check_subsystem(nqn, err) ?: fabric_require_admin("export", err) ?:
		  nvmet_begin(&change, err);

	if (ret)
		return ret;
	if (!sysfs_exists(NVMET_SUBSYSTEM, nqn))
		ret = error_set(err, -ENOENT, "%s is not exported", nqn);
	ret = ret ?: refuse_foreign(nqn, err);
	if (!ret) {
		remove_subsystem(&change, nqn);
		/*
		 * This failure is only a warning: a stale record just makes the next export
		 * stricter.
		 */
		if (!change.code && source_forget_filters(nqn, &cause))
			error_warn(err, "%s", cause.message);
	}
	return end_change(&change, nqn, ret);
}

int export_drop_lost(const char *nqn, struct error *err)
{
	struct nvmet_change change;
	struct export export;

	if (!export_is_ours(nqn))
		return 0;
	if (nvmet_begin(&change, err))
		return err->code;
	export_get(nqn, &export);
	for (size_t i = 0; i < export.namespace_count; i++)
		if (export.namespaces[i].view.relay && export.namespaces[i].view.lost)
			nvmet_remove(&change, NVMET_SUBSYSTEM "/namespaces/%u", nqn,
				     (unsigned int)export.namespaces[i].nsid);
	export_free(&export);
	return end_change(&change, nqn, 0);
}
