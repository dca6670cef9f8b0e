// SPDX-License-Identifier: GPL-2.0
/* nvwan export add, del and show */
#include <signal.h>

#include "commands.h"
#include "export.h"

enum {
	OPTION_ALLOW = ARGS_LONG_ONLY,
	OPTION_ALLOW_ANY,
	OPTION_READ_ONLY,
	OPTION_FORCE,
	OPTION_TLS,
	OPTION_EXCLUDE,
	OPTION_USER,
};

static void describe_namespace(struct out *out, const struct export_namespace *ns)
{
	const struct view *view = &ns->view;
	bool drive_view = ns->read_only && !view->generation;

	if (view->generation)
		out_str(out, "directory", view->source);
	out_str(out, "device", drive_view ? view->source : ns->device);
	out_num(out, "nsid", ns->nsid, UNIT_COUNT);
	out_num(out, "size", ns->size, UNIT_BYTES);
	out_str(out, "uuid", ns->uuid);
	out_bool(out, "read_only", ns->read_only);
	if (drive_view)
		out_str(out, "through", ns->device);
	if (view->generation) {
		out_num(out, "generation", view->generation, UNIT_COUNT);
		out_num(out, "files", view->files, UNIT_COUNT);
		out_nonzero(out, "unreadable", view->unreadable, UNIT_COUNT);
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

static void describe_export(struct out *out, const char *nqn)
{
	struct export export;
	struct out *list;

	export_get(nqn, &export);
	out_str(out, "nqn", nqn);
	out_str(out, "serial", export.serial);
	out_bool(out, "allow_any", export.allow_any);
	out_strlist(out, "allow", &export.hosts);
	if (export.authenticated.count)
		out_strlist(out, "authenticated", &export.authenticated);
	list = out_list(out, "namespaces");
	for (size_t i = 0; i < export.namespace_count; i++)
		describe_namespace(out_record(list, NULL), &export.namespaces[i]);
	list = out_list(out, "ports");
	for (size_t i = 0; i < export.port_count; i++)
		describe_port(out_record(list, NULL), &export.ports[i]);
	export_free(&export);
}

/* An interrupted change would be neither made nor undone. */
static void finish_despite_signals(void)
{
	signal(SIGINT, SIG_IGN);
	signal(SIGTERM, SIG_IGN);
	signal(SIGHUP, SIG_IGN);
}

static int take_option(int option, struct export_options *options, struct error *err)
{
	switch (option) {
	case 't':
		return args_once("-t", &options->transport, err);
	case 's':
		return args_port(&options->port, err);
	case 'n':
		return args_once("-n", &options->nqn, err);
	case 'a':
		strlist_add(&options->addresses, optarg);
		return 0;
	case OPTION_ALLOW:
		strlist_add(&options->hosts, optarg);
		return 0;
	case OPTION_ALLOW_ANY:
		options->allow_any = true;
		return 0;
	case OPTION_READ_ONLY:
		options->read_only = true;
		return 0;
	case OPTION_FORCE:
		options->force = true;
		return 0;
	case 'S':
		return args_once(SECRET_HOST_OPTION, &options->secret_files.host, err);
	case 'C':
		return args_once(SECRET_CTRL_OPTION, &options->secret_files.ctrl, err);
	case OPTION_TLS:
		options->tls = true;
		return 0;
	case OPTION_EXCLUDE:
		strlist_add(&options->excludes, optarg);
		return 0;
	case OPTION_USER:
		return args_once("--user", &options->user, err);
	default:
		return option;
	}
}

static int add_main(int argc, char **argv, struct out *out, struct error *err)
{
	static const struct option known[] = {
		{ "transport", required_argument, NULL, 't' },
		{ "traddr", required_argument, NULL, 'a' },
		{ "trsvcid", required_argument, NULL, 's' },
		{ "nqn", required_argument, NULL, 'n' },
		{ "allow", required_argument, NULL, OPTION_ALLOW },
		{ "allow-any", no_argument, NULL, OPTION_ALLOW_ANY },
		{ "read-only", no_argument, NULL, OPTION_READ_ONLY },
		{ "force", no_argument, NULL, OPTION_FORCE },
		{ "dhchap-secret", required_argument, NULL, 'S' },
		{ "dhchap-ctrl-secret", required_argument, NULL, 'C' },
		{ "tls", no_argument, NULL, OPTION_TLS },
		{ "exclude", required_argument, NULL, OPTION_EXCLUDE },
		{ "user", required_argument, NULL, OPTION_USER },
		{}
	};
	struct export_options options = { .before_change = finish_despite_signals };
	bool made = false;
	int option, ret = 0;

	while (!ret && (option = args_next(argc, argv, known, err)))
		ret = take_option(option, &options, err);
	for (int i = optind; !ret && i < argc; i++)
		strlist_add(&options.devices, argv[i]);
	ret = ret ?: export_add(&options, &made, err);
	if (made)
		describe_export(out_record(out_list(out, "exports"), NULL), options.nqn);
	strlist_free(&options.devices);
	strlist_free(&options.addresses);
	strlist_free(&options.hosts);
	strlist_free(&options.excludes);
	return ret;
}

static int del_main(int argc, char **argv, struct out *out, struct error *err)
{
	static const struct option known[] = { { "nqn", required_argument, NULL, 'n' }, {} };
	const char *nqn = NULL;
	int option, ret = 0;

	while (!ret && (option = args_next(argc, argv, known, err)))
		ret = option == 'n' ? args_once("-n", &nqn, err) : option;
	finish_despite_signals();
	return ret ?: args_at_most(argc, argv, 0, err) ?: export_del(nqn, err);
}

static int show_main(int argc, char **argv, struct out *out, struct error *err)
{
	struct strlist nqns;
	struct out *list;
	int ret = args_plain(argc, argv, 0, err) ?: export_names(&nqns, err);

	if (ret)
		return ret;
	list = out_list(out, "exports");
	for (size_t i = 0; i < nqns.count; i++)
		describe_export(out_record(list, NULL), nqns.item[i]);
	strlist_free(&nqns);
	return 0;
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
	"      --read-only      fail every write; a DIR always does\n"
	"For a DIR, which is refreshed by adding it again:\n"
	"      --exclude GLOB   leave out what matches; may be repeated\n"
	"      --user USER      read the files with this user's rights\n"
	"      --force          refresh even without one of those two, or if less is readable\n"
	"WHO is one of:\n"
	"      --allow HOSTNQN  a host that may connect; may be repeated\n"
	"      --allow-any      every host that can reach the port\n"
	"A host NQN is only a name. To make the allowed hosts prove it:\n"
	"  -S, --dhchap-secret FILE       their DH-HMAC-CHAP secret\n"
	"  -C, --dhchap-ctrl-secret FILE  the one with which this target proves itself\n",
	.run = add_main,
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
