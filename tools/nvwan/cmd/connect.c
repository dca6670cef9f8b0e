// SPDX-License-Identifier: GPL-2.0
/* nvwan connect, disconnect and connections */
#include "cmd/commands.h"
#include "cmd/connect_args.h"
#include "status/connections.h"

enum { OPTION_FORCE = ARGS_LONG_ONLY };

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

static int parse_connect(int argc, char **argv, struct connect_options *options, struct error *err)
{
	int option, ret = 0;

	while (!ret && (option = connect_next_option(argc, argv, NULL, err)))
		ret = connect_take_option(option, options, err);
	return ret ?: args_at_most(argc, argv, 0, err);
}

static int check_main(int argc, char **argv, struct error *err)
{
	struct connect_options options = {};
	int ret = parse_connect(argc, argv, &options, err) ?: connect_check(&options, err);

	connect_options_free(&options);
	return ret;
}

static int connect_main(int argc, char **argv, struct out *out, struct error *err)
{
	struct connect_options options = {};
	struct connect_result result = {};
	int ret = parse_connect(argc, argv, &options, err) ?: connect_run(&options, &result, err);

	if (!ret)
		describe_connection(out, options.fabric.nqn, &result);
	connect_result_free(&result);
	connect_options_free(&options);
	return ret;
}

static int list_main(int argc, char **argv, struct out *out, struct error *err)
{
	int ret = args_plain(argc, argv, 0, err);

	if (!ret)
		show_rails(out, err);
	return ret;
}

static int disconnect_main(int argc, char **argv, struct out *out, struct error *err)
{
	static const struct option known[] = {
		{ "nqn", required_argument, NULL, 'n' },
		{ "force", no_argument, NULL, OPTION_FORCE },
		{}
	};
	struct strlist removed = {};
	const char *nqn = NULL;
	bool force = false;
	int option, ret = 0;

	while (!ret && (option = args_next(argc, argv, known, err))) {
		if (option == OPTION_FORCE)
			force = true;
		else
			ret = option == 'n' ? args_once("-n", &nqn, err) : option;
	}
	ret = ret ?: args_at_most(argc, argv, 0, err) ?: disconnect_run(nqn, force, &removed, err);
	if (removed.count)
		out_json_only(out_strlist(out, "removed", &removed));
	strlist_free(&removed);
	return ret;
}

const struct command connect_command = {
	.name = "connect",
	.synopsis = "-a ADDR... -n NQN [OPTION]...",
	.summary = "connect to an export, and print its devices once usable",
	.options =
	"  -a, --traddr ADDR       the target's address or name; a rail for each\n"
	"  -n, --nqn NQN           the export's name\n"
	"  -s, --trsvcid PORT      its port (4420)\n"
	"  -t, --transport NAME    tcp (the default) or rdma\n"
	"      --lanes N|auto      how many controllers, 1 to 64 (auto)\n"
	"  -q, --hostnqn NQN       this host's name (/etc/nvme/hostnqn)\n"
	"  -w, --host-traddr ADDR  the source address: one, or one for each -a\n"
	"      --no-digest         do not checksum headers and data on TCP\n"
	"  -g, -G                  do checksum them (the default)\n"
	"      --tls               encrypt, with the key in the kernel's keyring\n"
	"  -S, --dhchap-secret FILE       this host's DH-HMAC-CHAP secret\n"
	"  -C, --dhchap-ctrl-secret FILE  the one that the target must know\n",
	.run = connect_main,
	.check = check_main,
};

const struct command connections_command = {
	.name = "connections",
	.summary = "list the connections, with their devices and rails",
	.run = list_main,
};

const struct command disconnect_command = {
	.name = "disconnect",
	.synopsis = "-n NQN [--force]",
	.summary = "remove every lane to an export",
	.options =
	"  -n, --nqn NQN  the export's name\n"
	"      --force    even if one of its devices is mounted or held\n",
	.run = disconnect_main,
};
