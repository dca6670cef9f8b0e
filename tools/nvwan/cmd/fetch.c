// SPDX-License-Identifier: GPL-2.0
/* nvwan fetch */
#include <stdlib.h>

#include "cmd/commands.h"
#include "cmd/options.h"
#include "fetch/fetch.h"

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

static const struct option_row rows[] = {
	{ "source", 0, "SRC",
	  "a dataset's device, or a URL: nvme+tcp://HOST[:PORT]/NQN[/NSID] or nvme+rdma://...",
	  END_FLAGS, AS_TEXT(struct fetch, job.options.source) },
	{ "destination", 0, "DIR", "the directory to bring up to date", END_FLAGS,
	  AS_TEXT(struct fetch, job.options.destination) },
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
	return fetch_run(args, out, err);
}

const struct command fetch_command = {
	.name = "fetch",
	.synopsis = "SRC DIR [OPTION]...",
	.summary = "bring a directory up to date with an exported tree",
	.options = JOB_OPTIONS(rows),
	.size = sizeof(struct fetch),
	.check = check,
	.run = run,
};
