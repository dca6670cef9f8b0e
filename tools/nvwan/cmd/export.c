// SPDX-License-Identifier: GPL-2.0
/* nvwan export add, del and show */
#include "cmd/commands.h"
#include "cmd/options.h"
#include "dataset/pattern.h"
#include "export/export.h"

/* This runs at once, so that the service can blame the line. DIR is not known yet. */
static int check_exclude(const char *name, const char *text, void *list, struct error *err)
{
	return pattern_check(name, text, NULL, err);
}

static const struct option_row add_rows[] = {
	{ "device", 0, "DEVICE", "a block device", OPTION_OPERAND | OPTION_PATH | OPTION_GROWS,
	  AS_LIST(struct export_options, devices) },
	{ "directory", 0, "DIR", "or one directory, which is refreshed by adding it again",
	  OPTION_OPERAND | OPTION_PATH | OPTION_SINGLE, AS_LIST(struct export_options, devices) },
	{ "exclude", 0, "GLOB", "leave out of DIR what matches, as in rsync",
	  AS_LIST(struct export_options, excludes), .parse = check_exclude },
	{ "user", 0, "USER", "read DIR with this user's rights",
	  AS_TEXT(struct export_options, user) },
	{ "force", 0, NULL,
	  "export a device that is in use, or a DIR that serves more, reads less or lacks a mount",
	  OPTION_ADJUSTS, AS_FLAG(struct export_options, force) },
	{}
};

static int check_add(const void *args, struct error *err)
{
	return export_check(args, err);
}

static int run_add(void *args, struct out *out, struct error *err)
{
	struct export_options *options = args;
	bool made;
	int ret;

	options->before_change = command_ignore_signals;
	ret = export_add(options, &made, err);
	if (made)
		export_report(out_record(out_list(out, "exports"), NULL), options->fabric.nqn);
	return ret;
}

const struct command export_add_command = {
	.name = "export",
	.verb = "add",
	.synopsis = "DEVICE...|DIR -n NQN -a ADDR... WHO [OPTION]...",
	.summary = "offer block devices or a directory to other hosts",
	.options = {
		{ NULL, address_rows, offsetof(struct export_options, fabric) },
		{ "What is exported", add_rows, 0 },
		{ "WHO is --allow or --allow-any", access_rows, 0 },
		{ "A host NQN is only a name. To make the allowed hosts prove it", security_rows,
		  offsetof(struct export_options, fabric) },
	},
	.size = sizeof(struct export_options),
	.check = check_add,
	.run = run_add,
};

static int run_del(void *args, struct out *out, struct error *err)
{
	const struct fabric_options *options = args;

	command_ignore_signals();
	return export_del(options->nqn, err);
}

const struct command export_del_command = {
	.name = "export",
	.verb = "del",
	.synopsis = "-n NQN",
	.summary = "withdraw an export, and cut off its hosts",
	.options = { { NULL, name_rows, 0 } },
	.size = sizeof(struct fabric_options),
	.run = run_del,
};

static int run_show(void *args, struct out *out, struct error *err)
{
	return export_report_all(out, "exports", false, err);
}

const struct command export_show_command = {
	.name = "export",
	.verb = "show",
	.summary = "list nvwan's exports",
	.run = run_show,
};
