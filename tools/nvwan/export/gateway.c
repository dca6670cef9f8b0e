// SPDX-License-Identifier: GPL-2.0
/*
 * Adds and deletes gateways. A gateway connects over the long path, and exports that connection's
 * devices again over the short one.
 */
#include <errno.h>
#include <stdlib.h>

#include "export/gateway.h"

/*
 * The export needs an NQN of its own, or a host that also reaches the far end would take both for
 * one subsystem.
 */
char *gateway_name(const char *far, const char *as)
{
	return as ? xstrdup(as) : xasprintf("%s:gateway", far);
}

int gateway_check(const struct gateway_options *options, struct error *err)
{
	struct export_options host = options->host;
	char *name;
	int ret = connect_check(&options->far, err);

	if (ret)
		return ret;
	if (!host.fabric.addresses.count)
		return error_usage(err, "--listen ADDR is required");
	name = gateway_name(options->far.fabric.nqn, host.fabric.nqn);
	host.fabric.nqn = name;
	host.relay = VIEW_RELAY_OWN;
	ret = nqn_check("--as", name, err) ?: export_check(&host, err);
	free(name);
	return ret;
}

/*
 * Returns 0 unless @name is a gateway's export. Otherwise it returns the VIEW_RELAY_* value that
 * tells whether the gateway made its connection.
 */
static unsigned int relay_of(const char *name)
{
	unsigned int relay = export_is_ours(name) ? VIEW_RELAY_OWN : 0;
	struct export export;

	export_get(name, &export);
	for (size_t i = 0; relay && i < export.namespace_count; i++)
		if (export.namespaces[i].view.relay != VIEW_RELAY_OWN)
			relay = export.namespaces[i].view.relay;
	export_free(&export);
	return relay;
}

int gateway_add(const struct gateway_options *options, struct error *err)
{
	struct export_options host = options->host;
	struct connect_result result = {};
	struct error undoing = {};
	int ret = gateway_check(options, err) ?: connect_run(&options->far, &result, err);
	char *name;
	bool made;

	if (ret)
		return ret;
	name = gateway_name(options->far.fabric.nqn, host.fabric.nqn);
	host.fabric.nqn = name;
	host.devices = result.devices;
	if (result.created.count == result.controllers.count)
		host.relay = VIEW_RELAY_OWN;
	else
		host.relay = relay_of(name) ?: VIEW_RELAY_BORROWED;
	ret = export_drop_lost(name, err) ?: export_add(&host, &made, err);
	if (ret && connect_undo(&result, &undoing))
		error_warn(err, "%s", undoing.message);
	connect_result_free(&result);
	free(name);
	return ret;
}

/* The far end is disconnected first, because on a dead path nvmet would wait for queued I/O. */
int gateway_del(const char *far, const char *as, struct error *err)
{
	struct strlist removed = {};
	unsigned int relay;
	char *name;
	int ret = far ? nqn_check_syntax("-n", far, err) : nqn_check_subsystem(far, err);

	ret = ret ?: fabric_require_admin("gateway", err);
	if (ret)
		return ret;
	name = gateway_name(far, as);
	relay = nqn_check_syntax("--as", name, err) ? 0 : relay_of(name);
	if (!relay && !err->code)
		error_set(err, -ENOENT, "%s is not a gateway's export", name);
	if (relay == VIEW_RELAY_OWN && disconnect_run(far, true, &removed, err) == -ENOENT)
		error_clear(err);
	ret = err->code ?: export_del(name, err);
	strlist_free(&removed);
	free(name);
	return ret;
}
