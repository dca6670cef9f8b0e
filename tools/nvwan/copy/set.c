// SPDX-License-Identifier: GPL-2.0
/* The pairs of one job, and the checks that concern more than one of them. */
#include <errno.h>
#include <stdlib.h>
#include <sys/param.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "copy/copy.h"
#include "lib/file.h"

int copy_add(struct copy *copy, const char *src, const char *dst, unsigned int line,
	     struct error *err)
{
	struct copy_pair *pair;
	int ret;

	if (copy->count == NVWAN_COPY_JOB_PAIRS_MAX)
		return error_usage(err, "a job has at most %d pairs", NVWAN_COPY_JOB_PAIRS_MAX);
	pair = array_append(&copy->pairs, &copy->count, sizeof(*pair));
	ret = endpoints_add(&copy->job.ends, src, dst, line, &pair->src, &pair->dst, err);
	pair->compares = copy->compares;
	pair->dst->writes = !copy->compares;
	return ret;
}

static int check_apart(const struct endpoint *end, const struct endpoint *other, struct error *err)
{
	if (!endpoint_overlaps(end, other))
		return 0;
	return error_set(err, -EINVAL, "%s %s overlaps %s %s of line %u", end->role, end->name,
			 other->role, other->name, other->line);
}

/* Pairs run at once, so none may write what another touches. */
static int check_against_earlier(const struct copy *copy, const struct copy_pair *pair,
				 struct error *err)
{
	int ret = 0;

	for (const struct copy_pair *other = copy->pairs; !ret && other != pair; other++)
		ret = check_apart(pair->dst, other->dst, err) ?:
		      check_apart(pair->dst, other->src, err) ?:
		      check_apart(pair->src, other->dst, err);
	return ret;
}

static int survey(struct copy *copy, bool all, struct error *err)
{
	int (*const passes[])(struct endpoint *, struct error *) = {
		copy_survey_start, copy_survey_finish,
	};

	for (size_t pass = 0; pass < ARRAY_SIZE(passes); pass++) {
		for (size_t i = 0; i < copy->count; i++) {
			struct copy_pair *pair = &copy->pairs[i];
			bool guarded = endpoint_is_device(pair->dst) && !copy->options.force &&
				       !pair->resumes;

			if ((all && passes[pass](pair->src, err)) ||
			    ((all || guarded) && passes[pass](pair->dst, err)))
				return endpoints_blame(&copy->job.ends, pair->src->line, err);
		}
	}
	return 0;
}

int copy_open(struct copy *copy, struct error *err)
{
	struct copy_pair *pair, *end = copy->pairs + copy->count;

	/* All are compared first: one pair's claim would only look like use to the next. */
	for (pair = copy->pairs; pair != end; pair++)
		if (copy_pair_look(pair, err) || check_against_earlier(copy, pair, err) ||
		    (copy->options.resume && copy_resume_load(copy, pair, err)))
			return endpoints_blame(&copy->job.ends, pair->src->line, err);
	for (pair = copy->pairs; pair != end; pair++)
		if (copy_pair_open(pair, err) || copy_resume_measure(copy, pair, err))
			return endpoints_blame(&copy->job.ends, pair->src->line, err);
	return survey(copy, copy->job.options.dry_run, err);
}

/* Bytes that the pair adds to the file system on @dev. */
static uint64_t growth(const struct copy_pair *pair, dev_t dev)
{
	uint64_t has = (uint64_t)pair->dst->st.st_blocks * 512, needs = pair->checkpoint.length;

	/* Holes need no room. */
	if (!endpoint_is_device(pair->src))
		needs = MIN(needs, (uint64_t)pair->src->st.st_blocks * 512);
	if (endpoint_is_device(pair->dst) || pair->dst->st.st_dev != dev || has > needs)
		return 0;
	return needs - has;
}

/* The engine would find out only when other pairs have begun to write. */
static int check_room(const struct copy *copy, const struct copy_pair *pair, struct error *err)
{
	const struct endpoint *dst = pair->dst;
	unsigned long long needed = 0, room;
	struct statvfs fs;
	char *directory;
	int failed;

	if (!growth(pair, dst->st.st_dev))
		return 0;
	directory = file_directory(dst->path);
	failed = dst->fd < 0 ? statvfs(directory, &fs) : fstatvfs(dst->fd, &fs);
	free(directory);
	if (failed || !fs.f_blocks)
		return 0;

	room = (geteuid() ? fs.f_bavail : fs.f_bfree) * fs.f_frsize;
	for (const struct copy_pair *other = copy->pairs; other <= pair; other++)
		needed += growth(other, dst->st.st_dev);
	if (needed <= room)
		return 0;
	return error_sys(err, -ENOSPC,
			 "cannot allocate destination %s: the job needs %llu bytes of the %llu free",
			 dst->name, needed, room);
}

int copy_judge(struct copy *copy, struct error *err)
{
	for (size_t i = 0; i < copy->count; i++) {
		struct copy_pair *pair = &copy->pairs[i];

		if (pair->compares) {
			copy_pair_compare_sizes(pair);
			continue;
		}
		/* A file system that compresses may hold more than it has room for. */
		if (copy_pair_judge(pair, copy->options.force, err) ||
		    (!copy->options.force && !pair->checkpoint.force &&
		     check_room(copy, pair, err)))
			return endpoints_blame(&copy->job.ends, pair->src->line, err);
	}
	return 0;
}
