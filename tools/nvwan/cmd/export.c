// SPDX-License-Identifier: GPL-2.0
/* nvwan export add, del and show */
#include <uapi/nvwan_stream.h>

#include "cmd/commands.h"
#include "cmd/options.h"
#include "dataset/pattern.h"
#include "export/export.h"
#include "export/lease.h"

/* This runs at once, so that the service can blame the line. DIR is not known yet. */
static int check_exclude(const char *name, const char *text, void *list, struct error *err)
{
	return pattern_check(name, text, NULL, err);
}

static const struct option_row add_rows[] = {
	{ "device", 0, "DEVICE", "a block device", OPTION_OPERAND | OPTION_PATH | OPTION_GROWS,
	  AS_LIST(struct export_options, devices) },
	{ "directory", 0, "DIR", "or one directory or file, which is refreshed by adding it again",
	  OPTION_OPERAND | OPTION_PATH | OPTION_SINGLE, AS_LIST(struct export_options, devices) },
	{ "exclude", 0, "GLOB", "leave out of DIR what matches, as in rsync",
	  AS_LIST(struct export_options, excludes), .parse = check_exclude },
	{ "user", 0, "USER", "read DIR with this user's rights",
	  AS_TEXT(struct export_options, user) },
	{ "checksums", 0, SUM_NAMES, "publish each file's checksum", OPTION_ADJUSTS,
	  AS_PARSED(struct export_options, checksums, sum_parse) },
	{ "refresh", 0, "INTERVAL", "walk it again this often", OPTION_ADJUSTS,
	  AS_NUMBER(struct export_options, refresh, UNIT_USEC, USEC_PER_SEC, OPTION_TIME_MAX) },
	{ "force", 0, NULL,
	  "export a device that is in use, or a DIR that serves more, reads less or lacks a mount",
	  OPTION_ADJUSTS, AS_FLAG(struct export_options, force) },
	{}
};

static const struct option_row buffer_rows[] = {
	{ "buffer", 0, "SIZE", "a writable namespace in memory, for scratch space or streams",
	  AS_NUMBER(struct export_options, buffer, UNIT_BYTES, NVWAN_BUFFER_SIZE_MIN,
		    NVWAN_BUFFER_SIZE_MAX) },
	{ "memory", 0, "SIZE", "the part of it in memory (all, or up to a quarter of the budget)",
	  AS_NUMBER(struct export_options, memory, UNIT_BYTES, NVWAN_BUFFER_SIZE_MIN,
		    NVWAN_BUFFER_SIZE_MAX) },
	{ "spill", 0, "DIR", "where the rest goes, in a file without a name", OPTION_PATH,
	  AS_TEXT(struct export_options, spill) },
	{}
};

static const struct option_row proof_rows[] = {
	{ "key", 0, "FILE", "the key for TLS, made if missing: one, or one for each --allow",
	  OPTION_SECRET | OPTION_ADJUSTS, AS_LIST(struct export_options, keys) },
	{ "for", 0, "TIME", "delete the export after this time", OPTION_NO_KEY,
	  AS_NUMBER(struct export_options, term, UNIT_USEC, USEC_PER_SEC, OPTION_TIME_MAX) },
	{}
};

static const struct option_row del_rows[] = {
	{ "allow", 0, "HOSTNQN", "only cut off this host, and revoke its key",
	  AS_LIST(struct export_options, hosts) },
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
	if (made && options->term)
		lease_keep_term(options->fabric.nqn, err);
	if (made)
		export_report(out_record(out_list(out, "exports"), NULL), options->fabric.nqn);
	return ret;
}

const struct command export_add_command = {
	.name = "export",
	.verb = "add",
	.synopsis = "WHAT -n NQN -a ADDR... WHO [OPTION]...",
	.summary = "offer block devices, a directory, a file or a buffer",
	.options = {
		{ NULL, address_rows, offsetof(struct export_options, fabric) },
		{ "WHAT is a DEVICE, a DIR or a --buffer", add_rows, 0 },
		{ NULL, buffer_rows, 0 },
		{ "WHO is --allow or --allow-any", access_rows, 0 },
		{ "--allow needs --key, --tls or --trusted-network", proof_rows, 0 },
		{ NULL, security_rows, offsetof(struct export_options, fabric) },
	},
	.size = sizeof(struct export_options),
	.check = check_add,
	.run = run_add,
};

static int run_del(void *args, struct out *out, struct error *err)
{
	const struct export_options *options = args;

	command_ignore_signals();
	if (options->hosts.count)
		return export_revoke(options->fabric.nqn, &options->hosts, err);
	return export_del(options->fabric.nqn, err);
}

const struct command export_del_command = {
	.name = "export",
	.verb = "del",
	.synopsis = "-n NQN [--allow HOSTNQN]...",
	.summary = "withdraw an export, and cut off its hosts",
	.options = {
		{ NULL, name_rows, offsetof(struct export_options, fabric) },
		{ NULL, del_rows, 0 },
	},
	.size = sizeof(struct export_options),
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
