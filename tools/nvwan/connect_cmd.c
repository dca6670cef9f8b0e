// SPDX-License-Identifier: GPL-2.0
/* nvwan connect, nvwan disconnect */
#include "commands.h"
#include "connect.h"

enum { OPTION_FORCE = ARGS_LONG_ONLY, OPTION_LANES, OPTION_TLS };

static int take_option(int option, struct connect_options *options, struct error *err)
{
	switch (option) {
	case 't':
		return args_once("-t", &options->transport, err);
	case 's':
		return args_port(&options->port, err);
	case 'n':
		return args_once("-n", &options->nqn, err);
	case 'q':
		return args_once("-q", &options->hostnqn, err);
	case 'a':
		strlist_add(&options->addresses, optarg);
		return 0;
	case 'w':
		strlist_add(&options->sources, optarg);
		return 0;
	case 'g':
		options->header_digest = true;
		return 0;
	case 'G':
		options->data_digest = true;
		return 0;
	case 'S':
		return args_once(SECRET_HOST_OPTION, &options->secret_files.host, err);
	case 'C':
		return args_once(SECRET_CTRL_OPTION, &options->secret_files.ctrl, err);
	case OPTION_TLS:
		options->tls = true;
		return 0;
	case OPTION_LANES:
		return lane_count_parse(optarg, &options->lanes, err);
	default:
		return option;
	}
}

static void describe_connection(struct out *out, const char *nqn, const struct connection *conn)
{
	struct out *devices = out_list(out, "devices");

	for (size_t i = 0; i < conn->devices.count; i++)
		out_str(out_record(devices, NULL), "path", conn->devices.item[i]);
	out_json_only(out_str(out, "nqn", nqn));
	out_json_only(out_num(out, "lanes", conn->lanes, UNIT_COUNT));
	out_json_only(out_strlist(out, "controllers", &conn->controllers));
	out_json_only(out_strlist(out, "created", &conn->created));
}

static int connect_main(int argc, char **argv, struct out *out, struct error *err)
{
	static const struct option known[] = {
		{ "transport", required_argument, NULL, 't' },
		{ "traddr", required_argument, NULL, 'a' },
		{ "trsvcid", required_argument, NULL, 's' },
		{ "nqn", required_argument, NULL, 'n' },
		{ "hostnqn", required_argument, NULL, 'q' },
		{ "host-traddr", required_argument, NULL, 'w' },
		{ "hdr-digest", no_argument, NULL, 'g' },
		{ "data-digest", no_argument, NULL, 'G' },
		{ "dhchap-secret", required_argument, NULL, 'S' },
		{ "dhchap-ctrl-secret", required_argument, NULL, 'C' },
		{ "tls", no_argument, NULL, OPTION_TLS },
		{ "lanes", required_argument, NULL, OPTION_LANES },
		{}
	};
	struct connect_options options = {};
	struct connection conn = {};
	int option, ret = 0;

	while (!ret && (option = args_next(argc, argv, known, err)))
		ret = take_option(option, &options, err);
	ret = ret ?: args_at_most(argc, argv, 0, err) ?: connect_run(&options, &conn, err);
	if (!ret)
		describe_connection(out, options.nqn, &conn);
	connection_free(&conn);
	strlist_free(&options.addresses);
	strlist_free(&options.sources);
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
	"  -g, --hdr-digest        checksum headers\n"
	"  -G, --data-digest       checksum data\n"
	"      --tls               encrypt, with the key in the kernel's keyring\n"
	"  -S, --dhchap-secret FILE       this host's DH-HMAC-CHAP secret\n"
	"  -C, --dhchap-ctrl-secret FILE  the one that the target must know\n",
	.run = connect_main,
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
