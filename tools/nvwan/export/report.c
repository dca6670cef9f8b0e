// SPDX-License-Identifier: GPL-2.0
/* Describes exports for the output of "nvwan export" and "nvwan gateway". */
#include "dataset/map.h"
#include "export/export.h"
#include "export/keeper.h"
#include "export/term.h"
#include "nvme/nvmet.h"

/* Only root can read the footer without counting as a reader. */
static void describe_freshness(struct out *out, const struct export_namespace *ns)
{
	struct dataset_footer footer;
	struct keeper_state keeper;

	if (map_read_footer(ns->uuid, &footer, NULL)) {
		out_num(out, "index_age", usec_since(footer.walked_at), UNIT_USEC);
		if (footer.algorithm)
			out_str(out, "checksums", sum_name(footer.algorithm));
	}
	if (ns->superseded || !keeper_look(&ns->generation, &keeper) || !keeper.interval)
		return;
	out_num(out, "refresh", keeper.interval, UNIT_USEC);
	if (*keeper.trouble)
		out_sentence(out, "trouble", keeper.trouble);
}

static void describe_namespace(struct out *out, const struct export_namespace *ns)
{
	const struct view *view = &ns->view;
	bool drive_view = ns->has_view && !view->generation && !ns->buffer_id;
	struct buffer_disk buffer;
	bool is_buffer = buffer_disk_get(ns->device, &buffer);

	if (view->generation)
		out_str(out, "directory", view->source);
	out_str(out, "device", drive_view ? view->source : ns->device);
	out_num(out, "nsid", ns->nsid, UNIT_COUNT);
	out_num(out, "size", is_buffer ? buffer.size : ns->size, UNIT_BYTES);
	out_str(out, "uuid", ns->uuid);
	out_bool(out, "read_only", ns->read_only);
	if (drive_view)
		out_str(out, "through", ns->device);
	if (is_buffer)
		buffer_disk_describe(out, &buffer);
	if (view->relay) {
		out_bool(out, "relay", true);
		out_bool(out, "lost", view->lost);
	}
	if (view->generation) {
		out_num(out, "generation", view->generation, UNIT_COUNT);
		out_num(out, "files", view->files, UNIT_COUNT);
		out_nonzero(out, "unreadable", view->unreadable, UNIT_COUNT);
		describe_freshness(out, ns);
	}
}

static void describe_port(struct out *out, const struct export_port *port)
{
	out_str(out, "address", port->address);
	out_num(out, "port", port->port, UNIT_COUNT);
	out_str(out, "transport", port->transport);
	out_num(out, "inline", port->inline_size, UNIT_BYTES);
	if (port->tls)
		out_bool(out, "tls", true);
}

void export_report(struct out *out, const char *nqn)
{
	struct export export;
	struct out *list, *superseded;

	export_get(nqn, &export);
	out_str(out, "nqn", nqn);
	out_str(out, "serial", export.serial);
	out_bool(out, "allow_any", export.allow_any);
	out_strlist(out, "allow", &export.hosts);
	if (export.authenticated.count)
		out_strlist(out, "authenticated", &export.authenticated);
	if (export.keyed.count)
		out_strlist(out, "keyed", &export.keyed);
	if (export.end)
		out_num(out, "ends_in", term_seconds_left(export.end) * USEC_PER_SEC, UNIT_USEC);
	list = out_list(out, "namespaces");
	superseded = out_list(out, "superseded");
	for (struct export_namespace *ns = export.namespaces;
	     ns < export.namespaces + export.namespace_count; ns++) {
		struct out *record = out_record(ns->superseded ? superseded : list, NULL);

		describe_namespace(record, ns);
		if (ns->superseded)
			out_bool(record, "superseded", true);
	}
	list = out_list(out, "ports");
	for (size_t i = 0; i < export.port_count; i++)
		describe_port(out_record(list, NULL), &export.ports[i]);
	export_free(&export);
}

static bool relays(const char *nqn)
{
	struct export export;
	bool found;

	export_get(nqn, &export);
	found = export.namespace_count && export.namespaces->view.relay;
	export_free(&export);
	return found;
}

int export_report_all(struct out *out, const char *key, bool only_relays, struct error *err)
{
	struct strlist nqns;
	struct out *list;
	int ret = nvmet_mount(err);

	if (ret)
		return ret;
	nqns = sysfs_list(NVMET_SUBSYSTEM, "");
	list = out_list(out, key);
	for (size_t i = 0; i < nqns.count; i++)
		if (export_is_ours(nqns.item[i]) && (!only_relays || relays(nqns.item[i])))
			export_report(out_record(list, NULL), nqns.item[i]);
	strlist_free(&nqns);
	return 0;
}
