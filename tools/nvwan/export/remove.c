// SPDX-License-Identifier: GPL-2.0
/* Removes an export, or some of its hosts or namespaces. */
#include <errno.h>
#include <stdlib.h>

#include "export/keeper.h"
#include "export/steps.h"
#include "export/term.h"
#include "nvme/keyring.h"

int export_refuse_foreign(const char *nqn, struct error *err)
{
	if (export_is_ours(nqn))
		return 0;
	return error_set(err, -EEXIST, "%s was exported by another tool: left alone", nqn);
}

/* Whether the change was made or undone, it may have left a view to remove. */
int export_end_change(struct nvmet_change *change, const char *nqn, int code)
{
	struct error cause = {};

	code = nvmet_end(change, code);
	if (view_release_unused(nqn, &cause))
		error_warn(change->err, "%s", cause.message);
	error_free(&cause);
	return code;
}

static void remove_host(struct nvmet_change *change, const char *nqn, const char *host)
{
	nvmet_remove(change, NVMET_SUBSYSTEM "/allowed_hosts/%s", nqn, host);
	nvmet_release(NVMET_HOST, host);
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
	for (size_t i = 0; i < hosts.count; i++)
		remove_host(change, nqn, hosts.item[i]);
	nvmet_remove(change, NVMET_SUBSYSTEM, nqn);
	strlist_free(&hosts);
	free(all.item);
	strlist_free(&ports);
}

static void dismiss_keepers(const char *nqn)
{
	struct export export;

	export_get(nqn, &export);
	for (size_t i = 0; i < export.namespace_count; i++)
		keeper_dismiss(&export.namespaces[i].generation);
	export_free(&export);
}

static int check_exported(const char *nqn, struct error *err)
{
	if (!sysfs_exists(NVMET_SUBSYSTEM, nqn))
		return error_set(err, -ENOENT, "%s is not exported", nqn);
	return export_refuse_foreign(nqn, err);
}

static int begin_change(struct nvmet_change *change, const char *nqn, struct error *err)
{
	return nqn_check_subsystem(nqn, err) ?: fabric_require_admin("export", err) ?:
	       nvmet_begin(change, err);
}

int export_del(const char *nqn, struct error *err)
{
	struct nvmet_change change;
	struct error cause = {};
	int ret = begin_change(&change, nqn, err);

	if (ret)
		return ret;
	ret = check_exported(nqn, err);
	if (!ret) {
		dismiss_keepers(nqn);
		remove_subsystem(&change, nqn);
		/*
		 * This failure is only a warning: a stale record just makes the next export
		 * stricter.
		 */
		if (!change.code && source_forget_filters(nqn, &cause))
			error_warn(err, "%s", cause.message);
	}
	/* A command that was killed may have left these without a subsystem. */
	if (ret != -EEXIST) {
		keyring_revoke_granted(nqn);
		term_set(nqn, 0, err);
	}
	return export_end_change(&change, nqn, ret);
}

/* Without TLS, nvmet can only cut off all the hosts of a port. Those that it allows come back. */
static void reset_clear_ports(struct nvmet_change *change, const char *nqn)
{
	struct strlist ports = sysfs_list(NVMET_PORT, "");
	char *subsystem = xasprintf(NVMET_SUBSYSTEM, nqn);

	for (size_t i = 0; !change->code && i < ports.count; i++) {
		char *port = xasprintf(NVMET_PORT, ports.item[i]);

		if (sysfs_exists("%s/subsystems/%s", port, nqn) &&
		    !export_port_requires_tls(ports.item[i])) {
			nvmet_remove(change, "%s/subsystems/%s", port, nqn);
			nvmet_link(change, subsystem, port, "subsystems");
		}
		free(port);
	}
	free(subsystem);
	strlist_free(&ports);
}

int export_revoke(const char *nqn, const struct strlist *hosts, struct error *err)
{
	struct nvmet_change change;
	int ret = begin_change(&change, nqn, err);

	if (ret)
		return ret;
	ret = check_exported(nqn, err);
	for (size_t i = 0; !ret && i < hosts->count; i++) {
		ret = nqn_check_syntax("--allow", hosts->item[i], err);
		if (!ret && !sysfs_exists(NVMET_SUBSYSTEM "/allowed_hosts/%s", nqn, hosts->item[i]))
			ret = error_set(err, -ENOENT, "%s does not allow host %s by name", nqn,
					hosts->item[i]);
	}
	for (size_t i = 0; !ret && i < hosts->count; i++) {
		remove_host(&change, nqn, hosts->item[i]);
		keyring_revoke(hosts->item[i], nqn, NULL);
	}
	if (!ret)
		reset_clear_ports(&change, nqn);
	return nvmet_end(&change, ret);
}

bool export_retire(const char *nqn)
{
	struct nvmet_change change;
	struct error ignored = {};
	bool some_stay;

	if (nvmet_begin(&change, &ignored))
		return false;
	some_stay = generations_retire(&change, nqn);
	export_end_change(&change, nqn, 0);
	error_free(&ignored);
	return some_stay;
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
	return export_end_change(&change, nqn, 0);
}
