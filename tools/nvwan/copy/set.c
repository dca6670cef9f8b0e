// SPDX-License-Identifier: GPL-2.0
/* The pairs of one job, and the checks that concern more than one of them. */
#include <errno.h>
#include <stdlib.h>
#include <sys/param.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "copy/pair.h"
#include "copy/resume.h"
#include "copy/survey.h"
#include "job/remotes.h"

static int end_init(struct copy_end *end, struct error *err)
{
	if (!is_url(end->name)) {
		/* A detached supervisor leaves the working directory. */
		char *here = *end->name && *end->name != '/' ? getcwd(NULL, 0) : NULL;

		end->path = here ? xasprintf("%s/%s", here, end->name) : xstrdup(end->name);
		free(here);
		return 0;
	}
	end->url = xzalloc(sizeof(*end->url));
	return url_parse(end->name, end->url, err) ?: nqn_check("URL", end->url->nqn, err);
}

int copy_set_add(struct copy_set *set, const char *src, const char *dst, unsigned int line,
		 struct error *err)
{
	struct copy_plan *plan;

	if (set->count == NVWAN_COPY_JOB_PAIRS_MAX)
		return error_usage(err, "a job has at most %d pairs", NVWAN_COPY_JOB_PAIRS_MAX);
	plan = array_append(&set->plans, &set->count, sizeof(*plan));
	*plan = (struct copy_plan){
		.src = { .name = xstrdup(src), .fd = -1 },
		.dst = { .name = xstrdup(dst), .fd = -1 },
		.line = line,
		.compares = set->compares,
	};
	return end_init(&plan->src, err) ?: end_init(&plan->dst, err);
}

int copy_set_blame(const struct copy_set *set, unsigned int line, struct error *err)
{
	bool usage = err->usage;

	if (set->list)
		error_set(err, err->code, "%s, line %u: %s", set->list, line, err->message);
	err->usage = usage;
	return err->code;
}

static int check_apart(const char *role, const struct copy_end *end, const char *other_role,
		       const struct copy_end *other, unsigned int line, struct error *err)
{
	if (!copy_ends_overlap(end, other))
		return 0;
	return error_set(err, -EINVAL, "%s %s overlaps %s %s of line %u", role, end->name,
			 other_role, other->name, line);
}

/* Pairs run at once, so none may write what another touches. */
static int check_against_earlier(const struct copy_set *set, const struct copy_plan *plan,
				 struct error *err)
{
	static const char src[] = "source", dst[] = "destination";
	int ret = 0;

	for (const struct copy_plan *other = set->plans; !ret && other != plan; other++)
		ret = check_apart(dst, &plan->dst, dst, &other->dst, other->line, err) ?:
		      check_apart(dst, &plan->dst, src, &other->src, other->line, err) ?:
		      check_apart(src, &plan->src, dst, &other->dst, other->line, err);
	return ret;
}

static int survey(struct copy_set *set, bool all, struct error *err)
{
	int (*const passes[])(struct copy_end *, struct error *) = {
		copy_survey_start, copy_survey_finish,
	};

	for (size_t pass = 0; pass < ARRAY_SIZE(passes); pass++) {
		for (size_t i = 0; i < set->count; i++) {
			struct copy_plan *plan = &set->plans[i];
			bool guarded = copy_end_is_device(&plan->dst) && !set->force &&
				       !plan->resumes;

			if ((all && passes[pass](&plan->src, err)) ||
			    ((all || guarded) && passes[pass](&plan->dst, err)))
				return copy_set_blame(set, plan->line, err);
		}
	}
	return 0;
}

int copy_set_open(struct copy_set *set, bool survey_all, struct error *err)
{
	struct copy_plan *plan, *end = set->plans + set->count;

	/* All are compared first: one pair's claim would only look like use to the next. */
	for (plan = set->plans; plan != end; plan++)
		if (copy_plan_look(plan, err) || check_against_earlier(set, plan, err) ||
		    (set->resume && copy_resume_load(set, plan, err)))
			return copy_set_blame(set, plan->line, err);
	for (plan = set->plans; plan != end; plan++) {
		if (copy_plan_open(plan, err) || copy_resume_measure(set, plan, err))
			return copy_set_blame(set, plan->line, err);
		copy_remote_announce(&plan->src);
		copy_remote_announce(&plan->dst);
	}
	return survey(set, survey_all, err);
}

/* Bytes that the pair adds to the file system on @dev. */
static uint64_t growth(const struct copy_plan *plan, dev_t dev)
{
	uint64_t has = (uint64_t)plan->dst.st.st_blocks * 512, needs = plan->checkpoint.length;

	/* Holes need no room. */
	if (!copy_end_is_device(&plan->src))
		needs = MIN(needs, (uint64_t)plan->src.st.st_blocks * 512);
	if (copy_end_is_device(&plan->dst) || plan->dst.st.st_dev != dev || has > needs)
		return 0;
	return needs - has;
}

/* The engine would find out only when other pairs have begun to write. */
static int check_room(const struct copy_set *set, const struct copy_plan *plan, struct error *err)
{
	const struct copy_end *dst = &plan->dst;
	unsigned long long needed = 0, room;
	struct statvfs fs;
	char *directory;
	int failed;

	if (!growth(plan, dst->st.st_dev))
		return 0;
	directory = copy_end_directory(dst);
	failed = dst->fd < 0 ? statvfs(directory, &fs) : fstatvfs(dst->fd, &fs);
	free(directory);
	if (failed || !fs.f_blocks)
		return 0;

	room = (geteuid() ? fs.f_bavail : fs.f_bfree) * fs.f_frsize;
	for (const struct copy_plan *other = set->plans; other <= plan; other++)
		needed += growth(other, dst->st.st_dev);
	if (needed <= room)
		return 0;
	return error_sys(err, -ENOSPC,
			 "cannot allocate destination %s: the job needs %llu bytes of the %llu free",
			 dst->name, needed, room);
}

int copy_set_judge(struct copy_set *set, struct error *err)
{
	for (size_t i = 0; i < set->count; i++) {
		struct copy_plan *plan = &set->plans[i];

		if (plan->compares) {
			copy_plan_compare_sizes(plan);
			continue;
		}
		/* A file system that compresses may hold more than it has room for. */
		if (copy_plan_judge(plan, set->force, err) ||
		    (!set->force && !plan->checkpoint.force && check_room(set, plan, err)))
			return copy_set_blame(set, plan->line, err);
	}
	return 0;
}

static void end_free(struct copy_end *end)
{
	copy_end_close(end);
	free(end->stack.item);
	free(end->loop_stack.item);
	free(end->namespace);
	free(end->path);
	free(end->url);
	free(end->name);
}

void copy_set_free(struct copy_set *set)
{
	for (size_t i = 0; i < set->count; i++) {
		end_free(&set->plans[i].dst);
		end_free(&set->plans[i].src);
		error_free(&set->plans[i].failure);
	}
	free(set->plans);
	*set = (struct copy_set){};
}
