// SPDX-License-Identifier: GPL-2.0
/* nvwan log */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "cmd/commands.h"
#include "job/log.h"
#include "job/log_entry.h"
#include "lib/escape.h"
#include "lib/store.h"

enum { OPT_GRIDFTP = ARGS_LONG_ONLY, OPT_LABEL };

struct request {
	bool gridftp;
	const char *label, *path;
	struct out *list;	/* for JSON; text is printed as it is read */
};

static int print_entry(const struct request *req, struct json_object *entry, struct error *err)
{
	struct out *out;

	if (req->list) {
		out_stored(req->list, NULL, entry);
		return 0;
	}
	if (req->gridftp) {
		transfer_entry_print_gridftp(stdout, entry);
		return 0;
	}
	out = out_new();
	transfer_entry_describe(out_record(out, "transfer"), entry);
	return out_stream(out, err);
}

/* A line that cannot be read costs only itself. */
static int print_log(const struct request *req, FILE *file, struct error *err)
{
	char *line = NULL, *label = req->label ? escape_invalid(req->label) : NULL;
	size_t size, number = 0, skipped = 0;
	int ret = 0;

	while (!ret && getline(&line, &size, file) >= 0) {
		struct json_object *entry = json_tokener_parse(line);
		uint64_t version = store_number(entry, "version");

		number++;
		if (version != TRANSFER_VERSION && !skipped++)
			error_warn(err, "%s, line %zu: %s", req->path, number,
				   version ? "written by a newer nvwan" : "not an entry");
		if (version == TRANSFER_VERSION &&
		    (!label || !strcmp(store_text(entry, "label"), label)))
			ret = print_entry(req, entry, err);
		json_object_put(entry);
	}
	if (!ret && ferror(file))
		ret = error_sys(err, -errno, "cannot read %s", req->path);
	if (skipped > 1)
		error_warn(err, "%s: %zu lines were left out in all", req->path, skipped);
	free(label);
	free(line);
	return ret;
}

static int log_main(int argc, char **argv, struct out *out, struct error *err)
{
	static const struct option known[] = {
		{ "gridftp", no_argument, NULL, OPT_GRIDFTP },
		{ "label", required_argument, NULL, OPT_LABEL },
		{}
	};
	struct request req = {};
	int option, ret = 0;
	FILE *file;

	while (!ret && (option = args_next(argc, argv, known, err))) {
		req.gridftp |= option == OPT_GRIDFTP;
		if (option != OPT_GRIDFTP)
			ret = option < 0 ? option : args_once("--label", &req.label, err);
	}
	ret = ret ?: args_at_most(argc, argv, 1, err);
	if (!ret && req.gridftp && out_json)
		ret = error_usage(err, "--gridftp does not go with --json");
	if (ret)
		return ret;

	req.path = argv[optind] ?: TRANSFER_LOG;
	req.list = out_json ? out_list(out, "transfers") : NULL;
	if (!argv[optind])
		transfer_log_sweep(err);
	file = fopen(req.path, "re");
	if (!file)
		return errno == ENOENT && !argv[optind] ? 0 :
		       error_sys(err, -errno, "cannot read %s", req.path);
	ret = print_log(&req, file, err);
	fclose(file);
	return ret;
}

const struct command log_command = {
	.name = "log",
	.synopsis = "[--label TEXT] [--gridftp] [FILE]",
	.summary = "print the jobs that have ended",
	.options =
	"  FILE           a rotated log, in place of " TRANSFER_LOG "\n"
	"  --label TEXT   only jobs with this label\n"
	"  --gridftp      print in the form of GridFTP's transfer log\n",
	.run = log_main,
};
