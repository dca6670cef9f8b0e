// SPDX-License-Identifier: GPL-2.0
/* nvwan fetch */
#include <errno.h>
#include <stdlib.h>

#include "cmd/commands.h"
#include "cmd/options.h"
#include "fetch/fetch.h"
#include "lib/caller.h"

#define END_FLAGS (OPTION_OPERAND | OPTION_REQUIRED | OPTION_PATH | OPTION_URL)

static int parse_shard(const char *name, const char *text, void *member, struct error *err)
{
	char *copy = xstrdup(text), *count = copy;
	const char *index = strsep(&count, "/");
	struct fetch_options *options = member;
	uint64_t shard = 0, shards = 1;
	int ret;

	if (!count)
		ret = error_usage(err, "--shard takes I/N, as in 0/4");
	else
		ret = units_parse("N of --shard", count, UNIT_COUNT, 1, FETCH_SHARDS_MAX, &shards,
				  err) ?:
		      units_parse("I of --shard, which counts from 0,", index, UNIT_COUNT, 0,
				  shards - 1, &shard, err);
	options->shard = shard;
	options->shards = shards;
	free(copy);
	return ret;
}

static const struct option_row operand_rows[] = {
	{ "source", 0, "SRC",
	  "a dataset's device, or a URL: nvme+tcp://HOST[:PORT]/NQN[/NSID] or nvme+rdma://...",
	  END_FLAGS, AS_TEXT(struct fetch, job.options.source) },
	{ "destination", 0, "DIR", "the directory to bring up to date", END_FLAGS,
	  AS_TEXT(struct fetch, job.options.destination) },
	{}
};

const struct option_row fetch_rows[] = {
	{ "include", 0, "GLOB", "fetch only what matches", AS_LIST(struct fetch, options.include) },
	{ "exclude", 0, "GLOB", "leave alone what matches",
	  AS_LIST(struct fetch, options.exclude) },
	{ "delete", 0, NULL, "remove what the source does not have",
	  AS_FLAG(struct fetch, options.delete) },
	{ "max-delete", 0, "N", "fail, and delete nothing, if more than N names are to go",
	  AS_NUMBER(struct fetch, options.max_delete, UNIT_COUNT, 0, INT64_MAX),
	  .preset = OPTION_UNSET },
	{ "force", 0, NULL, "go on though a mount seems missing, or modes cannot be kept",
	  AS_FLAG(struct fetch, options.force) },
	{ "shard", 0, "I/N", "fetch one of N parts, counted from 0",
	  AS_PARSED(struct fetch, options, parse_shard) },
	{ "user", 0, "USER", "write with this user's rights", AS_TEXT(struct fetch, options.user) },
	{ "owners", 0, NULL, "keep the numeric owners and groups",
	  AS_FLAG(struct fetch, options.owners) },
	/* These two would let a client of the service reach beyond the allowed directories. */
	{ "set-id", 0, NULL, "keep set-user-ID and set-group-ID bits", OPTION_NO_KEY,
	  AS_FLAG(struct fetch, options.set_id) },
	{ "devices", 0, NULL, "make device nodes", OPTION_NO_KEY,
	  AS_FLAG(struct fetch, options.devices) },
	{}
};

static int check(const void *args, struct error *err)
{
	return fetch_check_options(args, err);
}

static int run(void *args, struct out *out, struct error *err)
{
	const struct fetch *fetch = args;
	const struct job_options *job = &fetch->job.options;

	if (!caller_is_user())
		return fetch_run(args, out, err);
	if (!is_url(job->source) || job->connect.hostnqn || job->connect.fabric.tls)
		return error_set(err, -EPERM,
				 "only root may fetch from a device, or give -q or --tls");
	return caller_begin_transfer(err) ?:
	       caller_check_trust(!job->connect.fabric.secret_files.key || job->connect.no_tls ||
				  !str_starts(job->source, "nvme+tcp:"), err) ?:
	       fetch_run(args, out, err);
}

const struct command fetch_command = {
	.name = "fetch",
	.synopsis = "SRC DIR [OPTION]...",
	.summary = "bring a directory up to date with an exported tree",
	.options = JOB_OPTIONS({ NULL, operand_rows, 0 }, { NULL, fetch_rows, 0 }),
	.size = sizeof(struct fetch),
	.for_users = true,
	.check = check,
	.run = run,
};
