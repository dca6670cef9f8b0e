// SPDX-License-Identifier: GPL-2.0
/* nvwan gateway add, del and show */
#include <stdlib.h>

#include "cmd/commands.h"
#include "cmd/connect_args.h"
#include "export/gateway.h"
#include "export/report.h"

enum {
	OPTION_LISTEN = CONNECT_OPTIONS_END,
	OPTION_LISTEN_PORT,
	OPTION_LISTEN_TRANSPORT,
	OPTION_AS,
	OPTION_ALLOW,
	OPTION_ALLOW_ANY,
	OPTION_READ_ONLY,
	OPTION_WRITABLE,
};

static int take_option(int option, struct gateway_options *options, struct error *err)
{
	struct export_options *host = &options->host;

	switch (option) {
	case OPTION_LISTEN:
		strlist_add(&host->fabric.addresses, optarg);
		return 0;
	case OPTION_LISTEN_PORT:
		return args_port("--listen-port", &host->fabric.port, err);
	case OPTION_LISTEN_TRANSPORT:
		return args_once("--listen-transport", &host->fabric.transport, err);
	case OPTION_AS:
		return args_once("--as", &host->fabric.nqn, err);
	case OPTION_ALLOW:
		strlist_add(&host->hosts, optarg);
		return 0;
	case OPTION_ALLOW_ANY:
		host->allow_any = true;
		return 0;
	case OPTION_WRITABLE:
		host->writable = true;
		return 0;
	case OPTION_READ_ONLY:
		host->read_only = true;
		return 0;
	default:
		return connect_take_option(option, &options->far, err);
	}
}

static int parse_add(int argc, char **argv, struct gateway_options *options, struct error *err)
{
	static const struct option own[] = {
		{ "listen", required_argument, NULL, OPTION_LISTEN },
		{ "listen-port", required_argument, NULL, OPTION_LISTEN_PORT },
		{ "listen-transport", required_argument, NULL, OPTION_LISTEN_TRANSPORT },
		{ "as", required_argument, NULL, OPTION_AS },
		{ "allow", required_argument, NULL, OPTION_ALLOW },
		{ "allow-any", no_argument, NULL, OPTION_ALLOW_ANY },
		{ "read-only", no_argument, NULL, OPTION_READ_ONLY },
		{ "writable", no_argument, NULL, OPTION_WRITABLE },
		{}
	};
	int option, ret = 0;

	options->host.relay = VIEW_RELAY_OWN;
	while (!ret && (option = connect_next_option(argc, argv, own, err)))
		ret = take_option(option, options, err);
	return ret ?: args_at_most(argc, argv, 0, err);
}

static int free_options(struct gateway_options *options, int ret)
{
	connect_options_free(&options->far);
	export_options_free(&options->host);
	return ret;
}

static int add_check(int argc, char **argv, struct error *err)
{
	struct gateway_options options = {};
	int ret = parse_add(argc, argv, &options, err) ?: gateway_check(&options, err);

	return free_options(&options, ret);
}

static int add_main(int argc, char **argv, struct out *out, struct error *err)
{
	struct gateway_options options = { .host.before_change = command_ignore_signals };
	int ret = parse_add(argc, argv, &options, err) ?: gateway_add(&options, err);

	if (!ret) {
		char *name = gateway_name(options.far.fabric.nqn, options.host.fabric.nqn);

		export_report(out_record(out_list(out, "gateways"), NULL), name);
		free(name);
	}
	return free_options(&options, ret);
}

static int del_main(int argc, char **argv, struct out *out, struct error *err)
{
	static const struct option known[] = {
		{ "nqn", required_argument, NULL, 'n' },
		{ "as", required_argument, NULL, OPTION_AS },
		{}
	};
	const char *far = NULL, *as = NULL;
	int option, ret = 0;

	while (!ret && (option = args_next(argc, argv, known, err)))
		ret = option == 'n' ? args_once("-n", &far, err) :
		      option == OPTION_AS ? args_once("--as", &as, err) : option;
	command_ignore_signals();
	return ret ?: args_at_most(argc, argv, 0, err) ?: gateway_del(far, as, err);
}

static int show_main(int argc, char **argv, struct out *out, struct error *err)
{
	return args_plain(argc, argv, 0, err) ?: export_report_all(out, "gateways", true, err);
}

const struct command gateway_add_command = {
	.name = "gateway",
	.verb = "add",
	.synopsis = "-a ADDR... -n NQN --listen ADDR... WHO [OPTION]...",
	.summary = "connect to an export, and offer it again to a near host",
	.options =
	"  The far end takes the options of 'nvwan connect'. For the host:\n\n"
	"  --listen ADDR            an address to listen on; may be repeated\n"
	"  --listen-port PORT       the port (4420)\n"
	"  --listen-transport NAME  tcp (the default) or rdma\n"
	"  --as NQN                 the name that the host connects to (NQN:gateway)\n"
	"  --writable               let the host write\n"
	"  --read-only              fail every write, which is the default\n"
	"WHO is one of:\n"
	"  --allow HOSTNQN          a host that may connect; may be repeated\n"
	"  --allow-any              every host that can reach the port\n",
	.run = add_main,
	.check = add_check,
};

const struct command gateway_del_command = {
	.name = "gateway",
	.verb = "del",
	.synopsis = "-n NQN [--as NQN]",
	.summary = "disconnect from the far end, and cut off the host",
	.run = del_main,
};

const struct command gateway_show_command = {
	.name = "gateway",
	.verb = "show",
	.summary = "list the exports that are relayed",
	.run = show_main,
};
