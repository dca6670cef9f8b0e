// SPDX-License-Identifier: GPL-2.0
/* nvwan connect, disconnect and connections */
#include "cmd/commands.h"
#include "cmd/options.h"
#include "status/status.h"

struct disconnect_args {
	struct fabric_options fabric;
	bool force;
};

static void describe_connection(struct out *out, const char *nqn,
				const struct connect_result *result)
{
	struct out *devices = out_list(out, "devices");

	for (size_t i = 0; i < result->devices.count; i++)
		out_str(out_record(devices, NULL), "path", result->devices.item[i]);
	out_json_only(out_str(out, "nqn", nqn));
	out_json_only(out_num(out, "lanes", result->lanes, UNIT_COUNT));
	out_json_only(out_strlist(out, "controllers", &result->controllers));
	out_json_only(out_strlist(out, "created", &result->created));
}

static int check_connect(const void *args, struct error *err)
{
	return connect_check(args, err);
}

static int run_connect(void *args, struct out *out, struct error *err)
{
	const struct connect_options *options = args;
	struct connect_result result;
	int ret = connect_run(options, &result, err);

	if (!ret)
		describe_connection(out, options->fabric.nqn, &result);
	connect_result_free(&result);
	return ret;
}

const struct command connect_command = {
	.name = "connect",
	.synopsis = "-a ADDR... -n NQN [OPTION]...",
	.summary = "connect to an export, and print its devices once usable",
	.options = {
		{ NULL, address_rows, offsetof(struct connect_options, fabric) },
		{ NULL, connect_rows, 0 },
		{ NULL, identity_rows, 0 },
		{ NULL, digest_rows, offsetof(struct connect_options, digests) },
		{ NULL, security_rows, offsetof(struct connect_options, fabric) },
	},
	.size = sizeof(struct connect_options),
	.check = check_connect,
	.run = run_connect,
};

static int run_connections(void *args, struct out *out, struct error *err)
{
	connections_describe(out, err);
	return 0;
}

const struct command connections_command = {
	.name = "connections",
	.summary = "list the connections, with their devices and rails",
	.run = run_connections,
};

static const struct option_row disconnect_rows[] = {
	{ "force", 0, NULL, "even if one of its devices is mounted or held",
	  AS_FLAG(struct disconnect_args, force) },
	{}
};

static int run_disconnect(void *given, struct out *out, struct error *err)
{
	const struct disconnect_args *args = given;
	struct strlist removed = {};
	int ret = disconnect_run(args->fabric.nqn, args->force, &removed, err);

	if (removed.count)
		out_json_only(out_strlist(out, "removed", &removed));
	strlist_free(&removed);
	return ret;
}

const struct command disconnect_command = {
	.name = "disconnect",
	.synopsis = "-n NQN [--force]",
	.summary = "remove every lane to an export",
	.options = {
		{ NULL, name_rows, offsetof(struct disconnect_args, fabric) },
		{ NULL, disconnect_rows, 0 },
	},
	.size = sizeof(struct disconnect_args),
	.run = run_disconnect,
};
