// SPDX-License-Identifier: GPL-2.0
/* nvwan export add, del and show */
#include "cmd/commands.h"
#include "cmd/fabric_args.h"
#include "dataset/pattern.h"
#include "export/export.h"
#include "export/report.h"

enum {
	OPTION_ALLOW = FABRIC_OPTIONS_END,
	OPTION_ALLOW_ANY,
	OPTION_READ_ONLY,
	OPTION_WRITABLE,
	OPTION_FORCE,
	OPTION_EXCLUDE,
	OPTION_USER,
};

static int take_option(int option, struct export_options *options, struct error *err)
{
	switch (option) {
	case OPTION_ALLOW:
		strlist_add(&options->hosts, optarg);
		return 0;
	case OPTION_ALLOW_ANY:
		options->allow_any = true;
		return 0;
	case OPTION_WRITABLE:
		options->writable = true;
		return 0;
	case OPTION_READ_ONLY:
		options->read_only = true;
		return 0;
	case OPTION_FORCE:
		options->force = true;
		return 0;
	case OPTION_EXCLUDE:
		strlist_add(&options->excludes, optarg);
		/* At once, so that the service can blame this line. DIR is not known yet. */
		return pattern_check("--exclude", optarg, NULL, err);
	case OPTION_USER:
		return args_once("--user", &options->user, err);
	default:
		return fabric_take_option(option, &options->fabric, err);
	}
}

static int parse_add(int argc, char **argv, struct export_options *options, struct error *err)
{
	static const struct option known[] = {
		{ "allow", required_argument, NULL, OPTION_ALLOW },
		{ "allow-any", no_argument, NULL, OPTION_ALLOW_ANY },
		{ "read-only", no_argument, NULL, OPTION_READ_ONLY },
		{ "writable", no_argument, NULL, OPTION_WRITABLE },
		{ "force", no_argument, NULL, OPTION_FORCE },
		{ "exclude", required_argument, NULL, OPTION_EXCLUDE },
		{ "user", required_argument, NULL, OPTION_USER },
		{}
	};
	const struct option *tables[] = { fabric_known, known, NULL };
	int option, ret = 0;

	while (!ret && (option = args_next_of(argc, argv, tables, err)))
		ret = take_option(option, options, err);
	for (int i = optind; !ret && i < argc; i++)
		strlist_add(&options->devices, argv[i]);
	return ret;
}

static int add_check(int argc, char **argv, struct error *err)
{
	struct export_options options = {};
	int ret = parse_add(argc, argv, &options, err) ?: export_check(&options, err);

	export_options_free(&options);
	return ret;
}

static int add_main(int argc, char **argv, struct out *out, struct error *err)
{
	struct export_options options = { .before_change = command_ignore_signals };
	bool made = false;
	int ret = parse_add(argc, argv, &options, err) ?: export_add(&options, &made, err);

	if (made)
		export_report(out_record(out_list(out, "exports"), NULL), options.fabric.nqn);
	export_options_free(&options);
	return ret;
}

static int del_main(int argc, char **argv, struct out *out, struct error *err)
{
	static const struct option known[] = { { "nqn", required_argument, NULL, 'n' }, {} };
	const char *nqn = NULL;
	int option, ret = 0;

	while (!ret && (option = args_next(argc, argv, known, err)))
		ret = option == 'n' ? args_once("-n", &nqn, err) : option;
	command_ignore_signals();
	return ret ?: args_at_most(argc, argv, 0, err) ?: export_del(nqn, err);
}

static int show_main(int argc, char **argv, struct out *out, struct error *err)
{
	return args_plain(argc, argv, 0, err) ?: export_report_all(out, "exports", false, err);
}

const struct command export_add_command = {
	.name = "export",
	.verb = "add",
	.synopsis = "DEVICE...|DIR -n NQN -a ADDR... WHO [OPTION]...",
	.summary = "offer block devices or a directory to other hosts",
	.options =
	"  -n, --nqn NQN        the export's name\n"
	"  -a, --traddr ADDR    an address to listen on; may be repeated\n"
	"  -s, --trsvcid PORT   the port (4420)\n"
	"  -t, --transport NAME tcp (the default) or rdma\n"
	"      --tls            require TLS, with the keys in the kernel's keyring\n"
	"      --force          even a device that is mounted, held or exported\n"
	"      --writable       let hosts write to the devices\n"
	"      --read-only      fail every write, which is the default\n"
	"For a DIR, which is refreshed by adding it again:\n"
	"      --exclude GLOB   leave out what matches, as in rsync; may be repeated\n"
	"      --user USER      read the files with this user's rights\n"
	"      --force          even if it serves more, reads less, or lacks a mount\n"
	"WHO is one of:\n"
	"      --allow HOSTNQN  a host that may connect; may be repeated\n"
	"      --allow-any      every host that can reach the port\n"
	"A host NQN is only a name. To make the allowed hosts prove it:\n"
	"  -S, --dhchap-secret FILE       their DH-HMAC-CHAP secret\n"
	"  -C, --dhchap-ctrl-secret FILE  the one with which this target proves itself\n",
	.run = add_main,
	.check = add_check,
};

const struct command export_del_command = {
	.name = "export",
	.verb = "del",
	.synopsis = "-n NQN",
	.summary = "withdraw an export, and cut off its hosts",
	.run = del_main,
};

const struct command export_show_command = {
	.name = "export",
	.verb = "show",
	.summary = "list nvwan's exports",
	.run = show_main,
};
