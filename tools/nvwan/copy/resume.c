// SPDX-License-Identifier: GPL-2.0
/* Ties each pair to its checkpoint. */
#include <errno.h>
#include <string.h>
#include <sys/param.h>

#include "copy/copy.h"
#include "lib/options.h"

/* Beyond the interval, for the module's own and for a slow flush. */
#define DUE_MARGIN_SEC 60

static uint64_t modified_at(const struct stat *st)
{
	if (!S_ISREG(st->st_mode))
		return 0;
	return (uint64_t)st->st_mtim.tv_sec * NSEC_PER_SEC + st->st_mtim.tv_nsec;
}

/* A pair that never began has nothing to resume, and nothing to lose. */
static int refuse_unless_new(const struct copy_pair *pair, struct error *err)
{
	if (!pair->dst->st.st_mode && !checkpoint_exists_from(pair->src->identity)) {
		error_clear(err);
		error_warn(err, "%s does not exist: it is copied from the start", pair->dst->name);
		return 0;
	}
	return error_set(err, -ENOENT, "destination %s has no checkpoint: %s", pair->dst->name,
			 "it is not the one that was being written, or that copy finished");
}

static bool differs(uint64_t given, uint64_t saved)
{
	return given != OPTION_UNSET && given != saved;
}

static bool range_differs(const struct copy_range *range, const struct checkpoint *checkpoint)
{
	return differs(range->src_offset, checkpoint->src_offset) ||
	       differs(range->dst_offset, checkpoint->dst_offset) ||
	       differs(range->length, checkpoint->length);
}

static uint64_t given_or(uint64_t given, uint64_t otherwise)
{
	return given == OPTION_UNSET ? otherwise : given;
}

int copy_resume_load(const struct copy *copy, struct copy_pair *pair, struct error *err)
{
	struct checkpoint *checkpoint = &pair->checkpoint;
	int ret = *pair->dst->identity ? checkpoint_load(pair->dst->identity, checkpoint, err) :
					-ENOENT;

	if (ret)
		return ret == -ENOENT ? refuse_unless_new(pair, err) : ret;
	if (strcmp(checkpoint->source, pair->src->identity))
		return error_set(err, -ESTALE,
				 "source %s is not the one that was being copied to %s",
				 pair->src->name, pair->dst->name);
	if (range_differs(&copy->options.range, checkpoint))
		return error_set(err, -EINVAL, "the copy to %s was begun with another range",
				 pair->dst->name);
	pair->resumes = true;
	/* The file stays true unless this run verifies what that one would not. */
	pair->saved = !copy->options.force && (checkpoint->verify || !copy->job.options.verify);
	/* --force goes past the samples, so all must be compared instead. */
	if (copy->options.force)
		checkpoint->verified = false;
	checkpoint->verify |= copy->job.options.verify || copy->options.force;
	return 0;
}

static bool source_differs(const struct checkpoint *checkpoint, const struct stat *st,
			   uint64_t size)
{
	return size != checkpoint->source_size || modified_at(st) != checkpoint->source_modified;
}

bool copy_source_has_changed(const struct copy_pair *pair)
{
	struct stat st;

	return !fstat(pair->src->fd, &st) && S_ISREG(st.st_mode) &&
	       source_differs(&pair->checkpoint, &st, st.st_size);
}

int copy_resume_measure(const struct copy *copy, struct copy_pair *pair, struct error *err)
{
	const struct copy_range *range = &copy->options.range;
	struct checkpoint *checkpoint = &pair->checkpoint;
	const struct endpoint *src = pair->src;
	uint64_t start = given_or(range->src_offset, 0);

	if (pair->resumes && source_differs(checkpoint, &src->st, src->size))
		return error_set(err, -EREMOTEIO, "source %s has changed since the copy began: %s",
				 src->name, "copy without --resume");
	if (pair->resumes)
		return 0;
	if (start > src->size || given_or(range->length, 0) > src->size - start)
		return error_set(err, -ERANGE, "the range ends beyond the %llu bytes of source %s",
				 (unsigned long long)src->size, src->name);

	*checkpoint = (struct checkpoint){
		.source_size = src->size,
		.source_modified = modified_at(&src->st),
		.src_offset = start,
		.dst_offset = given_or(range->dst_offset, 0),
		.length = given_or(range->length, src->size - start),
		.truncate = !endpoint_is_device(pair->dst) && range->dst_offset == OPTION_UNSET,
		.force = copy->options.force,
		.verify = copy->job.options.verify,
	};
	str_copy(checkpoint->source, src->identity, sizeof(checkpoint->source));
	return 0;
}

static int save_pair(struct copy_pair *pair, bool first, struct error *err)
{
	struct checkpoint *checkpoint = &pair->checkpoint;
	struct error failure = {};

	str_copy(checkpoint->destination, pair->dst->identity, sizeof(checkpoint->destination));
	if (!checkpoint_save(checkpoint, &failure)) {
		pair->saved = true;
		return 0;
	}
	error_warn(err, "%s: a resume would have to %s", failure.message,
		   pair->saved ? "go back further" : "start afresh");
	/* An earlier one of this copy is still true. One of another is about to be wrong. */
	return first && !pair->saved ? checkpoint_remove(checkpoint->destination, err) : 0;
}

int copy_resume_save(struct copy *copy, bool all, struct error *err)
{
	int ret = 0;

	for (size_t i = 0; !ret && !copy->compares && i < copy->count; i++) {
		struct copy_pair *pair = &copy->pairs[i];
		struct checkpoint *checkpoint = &pair->checkpoint;
		bool verified = checkpoint->verified ||
				(checkpoint->verify && pair->settled);
		bool damaged = checkpoint->damaged || pair->report.repaired;

		if (!all && !pair->stale && pair->report.flushed <= checkpoint->flushed &&
		    verified == checkpoint->verified && damaged == checkpoint->damaged)
			continue;
		checkpoint->damaged = damaged;
		checkpoint->flushed = MAX(checkpoint->flushed, pair->report.flushed);
		checkpoint->verified = verified;
		checkpoint->source_stamp = pair->src->stamp.changes;
		checkpoint->source_read = pair->src->stamp.read + checkpoint->flushed -
					  pair->flushed_at_stamp;
		checkpoint->next_due = DUE_MARGIN_SEC +
			(realtime_usec() + copy->options.checkpoint_interval) / USEC_PER_SEC;
		pair->stale = false;
		ret = save_pair(pair, all, err);
	}
	return ret;
}

void copy_resume_forget(struct copy_pair *pair, struct error *err)
{
	struct error failure = {};

	if (pair->saved && checkpoint_remove(pair->dst->identity, &failure))
		error_warn(err, "%s", failure.message);
	pair->saved = false;
}
