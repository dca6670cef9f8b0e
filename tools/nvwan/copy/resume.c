// SPDX-License-Identifier: GPL-2.0
/* Ties each pair to its checkpoint. */
#include <errno.h>
#include <string.h>
#include <sys/param.h>

#include "copy/resume.h"

/* Beyond the interval, for the module's own and for a slow flush. */
#define DUE_MARGIN_SEC 60

static uint64_t modified_at(const struct stat *st)
{
	if (!S_ISREG(st->st_mode))
		return 0;
	return (uint64_t)st->st_mtim.tv_sec * NSEC_PER_SEC + st->st_mtim.tv_nsec;
}

/* A pair that never began has nothing to resume, and nothing to lose. */
static int refuse_unless_new(const struct copy_plan *plan, struct error *err)
{
	if (!plan->dst.st.st_mode && !checkpoint_exists_from(plan->src.identity)) {
		error_clear(err);
		error_warn(err, "%s does not exist: it is copied from the start", plan->dst.name);
		return 0;
	}
	return error_set(err, -ENOENT, "destination %s has no checkpoint: %s", plan->dst.name,
			 "it is not the one that was being written, or that copy finished");
}

static bool range_differs(const struct copy_range *range, const struct checkpoint *checkpoint)
{
	return (range->has_src_offset && range->src_offset != checkpoint->src_offset) ||
	       (range->has_dst_offset && range->dst_offset != checkpoint->dst_offset) ||
	       (range->has_length && range->length != checkpoint->length);
}

int copy_resume_load(const struct copy_set *set, struct copy_plan *plan, struct error *err)
{
	struct checkpoint *checkpoint = &plan->checkpoint;
	int ret = *plan->dst.identity ? checkpoint_load(plan->dst.identity, checkpoint, err) :
					-ENOENT;

	if (ret)
		return ret == -ENOENT ? refuse_unless_new(plan, err) : ret;
	if (strcmp(checkpoint->source, plan->src.identity))
		return error_set(err, -ESTALE,
				 "source %s is not the one that was being copied to %s",
				 plan->src.name, plan->dst.name);
	if (range_differs(&set->range, checkpoint))
		return error_set(err, -EINVAL, "the copy to %s was begun with another range",
				 plan->dst.name);
	plan->resumes = true;
	/* The file stays true unless this run verifies what that one would not. */
	plan->saved = !set->force && (checkpoint->verify || !set->verify);
	/* --force goes past the samples, so all must be compared instead. */
	if (set->force)
		checkpoint->verified = false;
	checkpoint->verify |= set->verify || set->force;
	return 0;
}

static bool source_differs(const struct checkpoint *checkpoint, const struct stat *st,
			   uint64_t size)
{
	return size != checkpoint->source_size || modified_at(st) != checkpoint->source_modified;
}

bool copy_source_has_changed(const struct copy_plan *plan)
{
	struct stat st;

	return !fstat(plan->src.fd, &st) && S_ISREG(st.st_mode) &&
	       source_differs(&plan->checkpoint, &st, st.st_size);
}

int copy_resume_measure(const struct copy_set *set, struct copy_plan *plan, struct error *err)
{
	const struct copy_range *range = &set->range;
	struct checkpoint *checkpoint = &plan->checkpoint;
	const struct copy_end *src = &plan->src;

	if (plan->resumes && source_differs(checkpoint, &src->st, src->size))
		return error_set(err, -ESTALE, "source %s has changed since the copy began: %s",
				 src->name, "copy without --resume");
	if (plan->resumes)
		return 0;
	if (range->src_offset > src->size || range->length > src->size - range->src_offset)
		return error_set(err, -ERANGE, "the range ends beyond the %llu bytes of source %s",
				 (unsigned long long)src->size, src->name);

	*checkpoint = (struct checkpoint){
		.source_size = src->size,
		.source_modified = modified_at(&src->st),
		.src_offset = range->src_offset,
		.dst_offset = range->dst_offset,
		.length = range->has_length ? range->length : src->size - range->src_offset,
		.truncate = !copy_end_is_device(&plan->dst) && !range->has_dst_offset,
		.force = set->force,
		.verify = set->verify,
	};
	str_copy(checkpoint->source, src->identity, sizeof(checkpoint->source));
	return 0;
}

static int save_plan(struct copy_plan *plan, bool first, struct error *err)
{
	struct checkpoint *checkpoint = &plan->checkpoint;
	struct error failure = {};

	str_copy(checkpoint->destination, plan->dst.identity, sizeof(checkpoint->destination));
	if (!checkpoint_save(checkpoint, &failure)) {
		plan->saved = true;
		return 0;
	}
	error_warn(err, "%s: a resume would have to %s", failure.message,
		   plan->saved ? "go back further" : "start afresh");
	/* An earlier one of this copy is still true. One of another is about to be wrong. */
	return first && !plan->saved ? checkpoint_remove(checkpoint->destination, err) : 0;
}

int copy_resume_save(struct copy_set *set, bool all, struct error *err)
{
	int ret = 0;

	for (size_t i = 0; !ret && !set->compares && i < set->count; i++) {
		struct copy_plan *plan = &set->plans[i];
		struct checkpoint *checkpoint = &plan->checkpoint;
		bool verified = checkpoint->verified ||
				(checkpoint->verify && plan->settled);
		bool damaged = checkpoint->damaged || plan->report.repaired;

		if (!all && !plan->stale && plan->report.flushed <= checkpoint->flushed &&
		    verified == checkpoint->verified && damaged == checkpoint->damaged)
			continue;
		checkpoint->damaged = damaged;
		checkpoint->flushed = MAX(checkpoint->flushed, plan->report.flushed);
		checkpoint->verified = verified;
		checkpoint->source_stamp = plan->src.stamp.changes;
		checkpoint->source_read = plan->src.stamp.read + checkpoint->flushed -
					  plan->flushed_at_stamp;
		checkpoint->next_due = (realtime_usec() + set->checkpoint_interval) / USEC_PER_SEC +
				       DUE_MARGIN_SEC;
		plan->stale = false;
		ret = save_plan(plan, all, err);
	}
	return ret;
}

void copy_resume_forget(struct copy_plan *plan, struct error *err)
{
	struct error failure = {};

	if (plan->saved && checkpoint_remove(plan->dst.identity, &failure))
		error_warn(err, "%s", failure.message);
	plan->saved = false;
}
