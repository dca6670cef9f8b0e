// SPDX-License-Identifier: GPL-2.0
/* nvwan connect, nvwan disconnect */
#include "commands.h"
#include "connect.h"

enum { OPTION_FORCE = ARGS_LONG_ONLY };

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
	"  -a, --traddr ADDR       the target's address or name; a controller for each\n"
	"  -n, --nqn NQN           the export's name\n"
	"  -s, --trsvcid PORT      its port (4420)\n"
	"  -t, --transport tcp     the transport\n"
	"  -q, --hostnqn NQN       this host's name (/etc/nvme/hostnqn)\n"
	"  -w, --host-traddr ADDR  the source address: one, or one for each -a\n"
	"  -g, --hdr-digest        checksum headers\n"
	"  -G, --data-digest       checksum data\n",
	.run = connect_main,
};

const struct command disconnect_command = {
	.name = "disconnect",
	.synopsis = "-n NQN [--force]",
	.summary = "remove every controller of an export",
	.options =
	"  -n, --nqn NQN  the export's name\n"
	"      --force    even if one of its devices is mounted or held\n",
	.run = disconnect_main,
};
