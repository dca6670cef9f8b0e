// SPDX-License-Identifier: GPL-2.0
/* nvwan fetch, and nvwan ls */
#include <errno.h>
#include <stdlib.h>

#include "cmd/commands.h"
#include "cmd/options.h"
#include "connect/discovery.h"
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
	{ "files-from", 0, "FILE", "fetch only these names, by line or NUL; - for standard input",
	  OPTION_PATH, AS_TEXT(struct fetch, options.files_from) },
	{ "follow", 0, NULL, "go on, and fetch each change of the source",
	  AS_FLAG(struct fetch, job.options.follow) },
	{ "manifest", 0, "FILE", "write the files' checksums there, for sha256sum -c and its kin",
	  OPTION_PATH | OPTION_OUTPUT, AS_TEXT(struct fetch, options.manifest) },
	{ "checksums", 0, SUM_NAMES, "which ones (the source's, or sha256)",
	  AS_PARSED(struct fetch, options.checksums, sum_parse) },
	{ "delete", 0, NULL, "remove what the source does not have",
	  AS_FLAG(struct fetch, options.delete) },
	{ "max-delete", 0, "N", "fail, and delete nothing, if more than N names are to go",
	  AS_NUMBER(struct fetch, options.max_delete, UNIT_COUNT, 0, INT64_MAX),
	  .preset = OPTION_UNSET },
	{ "force", 0, NULL, "go on though a mount seems missing, space short, or modes lost",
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

static int check_follow(const struct job_options *job, struct error *err)
{
	struct url url = {};

	if (is_url(job->source) && url_parse(job->source, &url, err))
		return err->code;
	if (is_url(job->source) && !url.nsid)
		return 0;
	return error_usage(err, "--follow needs a URL without an NSID, %s",
			   "because each generation is another namespace");
}

static int check(const void *args, struct error *err)
{
	const struct fetch *fetch = args;

	if (fetch_check_options(fetch, err))
		return err->code;
	if (fetch->options.checksums && !fetch->options.manifest)
		return error_usage(err, "--checksums needs --manifest; --verify uses the source's");
	return fetch->job.options.follow ? check_follow(&fetch->job.options, err) : 0;
}

static int check_user(const struct job_options *job, struct error *err)
{
	if (!is_url(job->source) || job->connect.hostnqn || job->connect.fabric.tls)
		return error_set(err, -EPERM,
				 "only root may fetch from a device, or give -q or --tls");
	return caller_begin_transfer(err) ?:
	       caller_check_trust(!job->connect.fabric.secret_files.key || job->connect.no_tls ||
				  !str_starts(job->source, "nvme+tcp:"), err);
}

static int run(void *args, struct out *out, struct error *err)
{
	struct fetch *fetch = args;
	const struct job_options *job = &fetch->job.options;
	int ret = (caller_is_user() ? check_user(job, err) : 0) ?:
		  fetch_prepare(fetch, job->destination, err) ?: fetch_run(fetch, out, err);

	fetch_unprepare(fetch);
	return ret;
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

struct ls_args {
	struct fetch fetch;
	const char *path;
};

static const struct option_row ls_rows[] = {
	{ "source", 0, "SRC", "nvme+tcp://HOST[:PORT] for its exports, or a dataset as for fetch",
	  OPTION_OPERAND, AS_TEXT(struct ls_args, fetch.job.options.source) },
	{ "path", 0, "PATH", "only this entry of the dataset, and what is below it", OPTION_OPERAND,
	  AS_TEXT(struct ls_args, path) },
	{ "nqn", 'n', "NQN", "to list exports with --key: any one that the key is for",
	  AS_TEXT(struct ls_args, fetch.job.options.connect.fabric.nqn) },
	{}
};

static int check_ls(const void *given, struct error *err)
{
	const struct ls_args *args = given;

	if (!args->fetch.job.options.source)
		return error_usage(err, "ls needs a URL or a dataset's device");
	return job_check_options(&args->fetch.job.options, err);
}

static int run_ls(void *given, struct out *out, struct error *err)
{
	struct ls_args *args = given;
	struct job_options *job = &args->fetch.job.options;
	struct url url = {};

	if (caller_is_user() && check_user(job, err))
		return err->code;
	if (!url_parse_host(job->source, &url))
		return fetch_list(&args->fetch, args->path, out, err);
	if (args->path)
		return error_usage(err, "a PATH needs a URL with an NQN");
	job->connect.fabric.transport = url.transport;
	job->connect.fabric.port = url.port;
	return discovery_list(job->connect, url.host, out, err);
}

const struct command ls_command = {
	.name = "ls",
	.synopsis = "nvme+tcp://HOST | SRC [PATH] [OPTION]...",
	.summary = "list a host's exports, or the entries of a dataset",
	.options = {
		{ NULL, ls_rows, 0 },
		{ "For the connection", connect_rows, offsetof(struct job, options.connect) },
		{ NULL, identity_rows, offsetof(struct job, options.connect) },
		{ NULL, digest_rows, offsetof(struct job, options.connect.digests) },
		{ NULL, security_rows, offsetof(struct job, options.connect.fabric) },
	},
	.size = sizeof(struct ls_args),
	.for_users = true,
	.check = check_ls,
	.run = run_ls,
};
