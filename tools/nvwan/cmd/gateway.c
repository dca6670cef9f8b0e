// SPDX-License-Identifier: GPL-2.0
/* nvwan gateway add, del and show */
#include <stdlib.h>

#include "cmd/commands.h"
#include "cmd/options.h"
#include "export/gateway.h"

static const struct option_row as_rows[] = {
	{ "as", 0, "NQN", "the name that the host connects to (NQN:gateway)",
	  OPTION_NAMES | OPTION_NQN, AS_TEXT(struct gateway_options, host.fabric.nqn) },
	{}
};

static const struct option_row listen_rows[] = {
	{ "listen", 0, "ADDR", "an address to listen on", OPTION_REQUIRED | OPTION_GROWS,
	  AS_LIST(struct gateway_options, host.fabric.addresses) },
	{ "listen-port", 0, "PORT", "its port (4420)",
	  AS_NUMBER(struct gateway_options, host.fabric.port, UNIT_COUNT, 1, UINT16_MAX) },
	{ "listen-transport", 0, "tcp|rdma", "its transport (tcp)",
	  AS_TEXT(struct gateway_options, host.fabric.transport) },
	{ "listen-key", 0, "FILE", "the key of its hosts, as for 'export add --key'",
	  OPTION_SECRET | OPTION_ADJUSTS, AS_LIST(struct gateway_options, host.keys) },
	{}
};

static int check_add(const void *args, struct error *err)
{
	return gateway_check(args, err);
}

static int run_add(void *args, struct out *out, struct error *err)
{
	struct gateway_options *options = args;
	char *name;

	options->host.before_change = command_ignore_signals;
	if (gateway_add(options, err))
		return err->code;
	name = gateway_name(options->far.fabric.nqn, options->host.fabric.nqn);
	export_report(out_record(out_list(out, "gateways"), NULL), name);
	free(name);
	return 0;
}

const struct command gateway_add_command = {
	.name = "gateway",
	.verb = "add",
	.synopsis = "-a ADDR... -n NQN --listen ADDR... WHO [OPTION]...",
	.summary = "connect to an export, and offer it again to a near host",
	.options = {
		{ "For the far end", address_rows,
		  offsetof(struct gateway_options, far.fabric) },
		{ NULL, connect_rows, offsetof(struct gateway_options, far) },
		{ NULL, identity_rows, offsetof(struct gateway_options, far) },
		{ NULL, digest_rows, offsetof(struct gateway_options, far.digests) },
		{ NULL, security_rows, offsetof(struct gateway_options, far.fabric) },
		{ "For the near host", listen_rows, 0 },
		{ NULL, as_rows, 0 },
		{ "WHO is --allow or --allow-any", access_rows,
		  offsetof(struct gateway_options, host) },
	},
	.size = sizeof(struct gateway_options),
	.check = check_add,
	.run = run_add,
};

static int run_del(void *args, struct out *out, struct error *err)
{
	const struct gateway_options *options = args;

	command_ignore_signals();
	return gateway_del(options->far.fabric.nqn, options->host.fabric.nqn, err);
}

const struct command gateway_del_command = {
	.name = "gateway",
	.verb = "del",
	.synopsis = "-n NQN [--as NQN]",
	.summary = "disconnect from the far end, and cut off the host",
	.options = {
		{ NULL, name_rows, offsetof(struct gateway_options, far.fabric) },
		{ NULL, as_rows, 0 },
	},
	.size = sizeof(struct gateway_options),
	.run = run_del,
};

static int run_show(void *args, struct out *out, struct error *err)
{
	return export_report_all(out, "gateways", true, err);
}

const struct command gateway_show_command = {
	.name = "gateway",
	.verb = "show",
	.summary = "list the exports that are relayed",
	.run = run_show,
};
