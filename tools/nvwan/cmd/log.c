// SPDX-License-Identifier: GPL-2.0
/* nvwan log */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "cmd/commands.h"
#include "job/log.h"
#include "lib/caller.h"
#include "lib/escape.h"
#include "lib/store.h"

#define LAST_MAX 100000

struct log_args {
	bool gridftp;
	const char *label, *path;
	uint64_t last;
	struct out *list;	/* for JSON; text is printed as it is read */
};

static int print_entry(const struct log_args *args, struct json_object *entry, struct error *err)
{
	struct out *out;

	if (args->list) {
		out_stored(args->list, NULL, entry);
		return 0;
	}
	if (args->gridftp) {
		transfer_entry_print_gridftp(stdout, entry);
		return 0;
	}
	out = out_new();
	transfer_entry_describe(out_record(out, "transfer"), entry);
	return out_stream(out, err);
}

static bool is_asked_for(struct json_object *entry, const char *label)
{
	return (!label || !strcmp(store_text(entry, "label"), label)) &&
	       caller_owns(store_number(entry, "uid"));
}

/* A line that cannot be read costs only itself. */
static int print_log(const struct log_args *args, FILE *file, struct error *err)
{
	char *line = NULL, *label = args->label ? escape_invalid(args->label) : NULL;
	struct json_object **ring = xzalloc(args->last * sizeof(*ring));
	size_t size, number = 0, skipped = 0, found = 0;
	int ret = 0;

	while (!ret && getline(&line, &size, file) >= 0) {
		struct json_object *entry = json_tokener_parse(line);
		uint64_t version = store_number(entry, "version");
		bool asked_for = version == TRANSFER_VERSION && is_asked_for(entry, label);

		number++;
		if (version != TRANSFER_VERSION && !skipped++)
			error_warn(err, "%s, line %zu: %s", args->path, number,
				   version ? "written by a newer nvwan" : "not an entry");
		if (asked_for && args->last) {
			json_object_put(ring[found % args->last]);
			ring[found++ % args->last] = json_object_get(entry);
		} else if (asked_for) {
			ret = print_entry(args, entry, err);
		}
		json_object_put(entry);
	}
	if (!ret && ferror(file))
		ret = error_sys(err, -errno, "cannot read %s", args->path);
	for (size_t i = found - MIN(found, args->last); i < found; i++) {
		ret = ret ?: print_entry(args, ring[i % args->last], err);
		json_object_put(ring[i % args->last]);
	}
	if (skipped > 1)
		error_warn(err, "%s: %zu lines were left out in all", args->path, skipped);
	free(ring);
	free(label);
	free(line);
	return ret;
}

static const struct option_row rows[] = {
	{ "file", 0, "FILE", "a rotated log, in place of " TRANSFER_LOG, OPTION_OPERAND,
	  AS_TEXT(struct log_args, path) },
	{ "label", 0, "TEXT", "only jobs with this label", AS_TEXT(struct log_args, label) },
	{ "last", 0, "N", "only the last N of those",
	  AS_NUMBER(struct log_args, last, UNIT_COUNT, 1, LAST_MAX) },
	{ "gridftp", 0, NULL, "print in the form of GridFTP's transfer log",
	  AS_FLAG(struct log_args, gridftp) },
	{}
};

static int run(void *given, struct out *out, struct error *err)
{
	struct log_args *args = given;
	bool current = !args->path;
	FILE *file;
	int ret;

	if (args->gridftp && out_json)
		return error_usage(err, "--gridftp does not go with --json");
	args->list = out_json ? out_list(out, "transfers") : NULL;
	if (current) {
		args->path = TRANSFER_LOG;
		transfer_log_sweep(err);
	}
	file = fopen(args->path, "re");
	if (!file && errno == ENOENT && current)
		return 0;
	if (!file)
		return error_sys(err, -errno, "cannot read %s", args->path);
	ret = print_log(args, file, err);
	fclose(file);
	return ret;
}

const struct command log_command = {
	.name = "log",
	.synopsis = "[--label TEXT] [--last N] [--gridftp] [FILE]",
	.summary = "print the jobs that have ended",
	.options = { { NULL, rows, 0 } },
	.size = sizeof(struct log_args),
	.run = run,
};
