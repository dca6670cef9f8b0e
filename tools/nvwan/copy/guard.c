// SPDX-License-Identifier: GPL-2.0
/*
 * Makes sure that both ends of a pair held still.
 *
 * Stamps and the kernel's doubts prove that for nothing in the usual case. Where they
 * show a write, or cannot tell, the ends are compared and the differences repaired.
 */
#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/param.h>
#include <sys/sysinfo.h>
#include <time.h>
#include <unistd.h>

#include "copy/copy.h"
#include "lib/file.h"

/* One comparison repairs what a write changed, and one more shows that the writing has ended. */
#define COMPARISONS_MAX	2
/* What the engine has in flight on a path that nvwan does not tune. */
#define DEFAULT_WINDOW	(32ULL << 20)

/* From best to worst. */
enum finding { STILL, UNKNOWN, WRITTEN };

struct stamping {
	pthread_t thread;
	bool threaded;
	struct stamp stamp;
	int fd;
};

static void *stamp_thread(void *context)
{
	struct stamping *stamping = context;

	stamping->stamp = stamp_take(stamping->fd);
	return NULL;
}

static bool has_bytes(const struct copy_pair *pair)
{
	return pair->checkpoint.length;
}

/* The kernel is done with it, and it has not been reviewed since. */
static bool is_finished(const struct copy_pair *pair)
{
	return pair->report.state == NVWAN_COPY_STATE_DONE && !pair->settled;
}

/* The source's and the destination's for each pair, remote ones all at once. Free them. */
static struct stamping *stamp_all(const struct copy *copy,
				  bool (*wanted)(const struct copy_pair *pair))
{
	struct stamping *all = xzalloc(2 * copy->count * sizeof(*all));

	for (size_t i = 0; i < 2 * copy->count; i++) {
		const struct copy_pair *pair = &copy->pairs[i / 2];
		const struct endpoint *end = copy->job.ends.item[i];

		if (!has_bytes(pair) || !wanted(pair))
			continue;
		all[i].fd = end->fd;
		all[i].threaded = *end->nqn &&
				  !pthread_create(&all[i].thread, NULL, stamp_thread, &all[i]);
		if (!all[i].threaded)
			stamp_thread(&all[i]);
	}
	for (size_t i = 0; i < 2 * copy->count; i++)
		if (all[i].threaded)
			pthread_join(all[i].thread, NULL);
	return all;
}

/* All that the engine has written for the pair, in every attempt. */
static uint64_t bytes_sent(const struct copy_pair *pair)
{
	return job_work(&pair->report) - pair->report.verified - pair->report.differing;
}

static void take_baseline(struct copy_pair *pair, const struct stamping *stamps)
{
	pair->src->stamp = stamps[0].stamp;
	pair->dst->stamp = stamps[1].stamp;
	pair->flushed_at_stamp = pair->checkpoint.flushed;
	pair->sent_at_stamp = bytes_sent(pair);
	pair->doubts = 0;
}

/* The checkpoint says so too, so that a resume still knows. */
static void distrust(struct copy_pair *pair, uint64_t bytes)
{
	pair->stale |= bytes > pair->checkpoint.unconfirmed;
	pair->checkpoint.unconfirmed = MAX(pair->checkpoint.unconfirmed, bytes);
}

void copy_guard_note(struct copy_pair *pair, uint32_t doubts)
{
	if (pair->live)
		doubts &= ~NVWAN_COPY_DOUBT_SRC_WRITTEN;
	pair->doubts |= doubts;
	if (doubts & ~NVWAN_COPY_DOUBT_MOVED)
		distrust(pair, pair->checkpoint.length);
}

/* A drive that has not counted this copy's reads keeps no counts, or has started them again. */
static enum finding compare_source(const struct endpoint *src, uint64_t changes, uint64_t read,
				   const struct stamp *now)
{
	if (!changes || !now->changes)
		return UNKNOWN;
	if (now->changes != changes)
		return now->shared ? UNKNOWN : WRITTEN;
	if (endpoint_is_device(src) && (!now->read || now->read + now->read_granularity < read))
		return UNKNOWN;
	return STILL;
}

static enum finding look_at_source(const struct copy_pair *pair, const struct stamp *now)
{
	const struct checkpoint *checkpoint = &pair->checkpoint;
	const struct stamp *then = &pair->src->stamp;
	uint64_t read = checkpoint->length - (pair->verifying ? 0 : pair->flushed_at_stamp);
	enum finding found = compare_source(pair->src, then->changes, then->read + read, now);

	if (pair->live)
		return STILL;
	if (pair->doubts & NVWAN_COPY_DOUBT_SRC_WRITTEN)
		found = WRITTEN;
	/* The write may have been outside the range. */
	if (found == WRITTEN)
		return checkpoint->length < checkpoint->source_size ? UNKNOWN : WRITTEN;
	return pair->doubts & NVWAN_COPY_DOUBT_SRC_OPEN ? UNKNOWN : found;
}

/*
 * The writes that a lane had in flight when it broke may arrive twice. One that is removed in good
 * order waits for its commands.
 */
static uint64_t bytes_repeatable(const struct copy *copy, const struct copy_pair *pair)
{
	const struct transfer_watch *transfer = &copy->job.transfer;
	uint64_t losses = transfer->reconnects + transfer->restarts;

	return *pair->dst->nqn ? losses * (transfer->window ?: DEFAULT_WINDOW) : 0;
}

/* A drive has counted the copy's own writes, with ragged ends as whole pages, and no more. */
static bool counts_add_up(const struct copy *copy, const struct copy_pair *pair,
			  const struct stamp *now)
{
	uint64_t start = pair->checkpoint.dst_offset, end = start + pair->checkpoint.length;
	uint64_t page = sysconf(_SC_PAGESIZE), ragged = start % page + -end % page;
	int64_t sent = bytes_sent(pair) - pair->sent_at_stamp, grain = now->written_granularity;
	int64_t counted = stamp_written_between(&pair->dst->stamp, now);

	if (!endpoint_is_device(pair->dst))
		return true;
	if (!now->changes || !pair->dst->stamp.changes || now->epoch != pair->dst->stamp.epoch)
		return false;
	/* It keeps no counts. */
	if (!now->read && !now->written)
		return false;
	return counted + grain >= sent &&
	       counted <= sent + grain + (int64_t)(ragged + bytes_repeatable(copy, pair));
}

static enum finding look_at_destination(const struct copy *copy, const struct copy_pair *pair,
					const struct stamp *now)
{
	const struct stamp *then = &pair->dst->stamp;

	if (pair->doubts & NVWAN_COPY_DOUBT_DST_WRITTEN ||
	    (now->epoch && then->epoch && now->epoch != then->epoch && !now->shared))
		return WRITTEN;
	if (pair->doubts & NVWAN_COPY_DOUBT_DST_OPEN || !counts_add_up(copy, pair, now))
		return UNKNOWN;
	return STILL;
}

int copy_guard_check_source(const struct endpoint *src, const struct stamp *stamp,
			    struct error *err)
{
	char mount[PATH_MAX];

	if (blockdev_mounted_rw(&src->st, mount))
		return error_set(err, -EBUSY, "source %s is mounted for writing on %s: %s",
				 src->name, mount, "unmount it, or use --force");
	if (stamp->in_use)
		return error_set(err, -EBUSY, "source %s is %s at its own host: %s", src->name,
				 "mounted for writing, or otherwise held,",
				 "release it there, or use --force");
	return 0;
}

/* Its file system would write over the copy, at any later time. */
int copy_guard_check_destination(const struct endpoint *dst, const struct stamp *stamp,
				 struct error *err)
{
	if (!stamp->in_use)
		return 0;
	return error_set(err, -EBUSY, "destination %s is %s at its own host", dst->name,
			 "mounted for writing, or otherwise held,");
}

/* A power cut leaves no stamp. But a file's times show a write that came after the cut. */
static bool was_left_alone(const struct copy_pair *pair)
{
	const struct checkpoint *checkpoint = &pair->checkpoint;
	struct sysinfo system;
	struct stat st;

	if (checkpoint->destination_stamp)
		return checkpoint->destination_stamp == pair->dst->stamp.changes;
	return !fstat(pair->dst->fd, &st) && S_ISREG(st.st_mode) && !sysinfo(&system) &&
	       st.st_ctime < time(NULL) - system.uptime &&
	       (uint64_t)st.st_ctime < checkpoint->next_due;
}

static void check_resumed(struct copy_pair *pair, struct error *err)
{
	const struct checkpoint *checkpoint = &pair->checkpoint;
	bool same = pair->live ||
		    compare_source(pair->src, checkpoint->source_stamp, checkpoint->source_read,
				   &pair->src->stamp) == STILL;

	if (same && was_left_alone(pair))
		return;
	error_warn(err, "%s may have changed since the checkpoint, so %s",
		   same ? pair->dst->name : pair->src->name, "what was copied is compared too");
	distrust(pair, checkpoint->flushed);
}

static int begin_pair(const struct copy *copy, struct copy_pair *pair, struct error *err)
{
	if (copy_guard_check_source(pair->src, &pair->src->stamp, err)) {
		if (!copy->options.force && !pair->checkpoint.force)
			return err->code;
		error_clear(err);
		error_warn(err, "source %s is in use for writing: %s", pair->src->name,
			   "the copy may be of no single moment");
		pair->live = true;
	}
	if (!pair->compares && copy_guard_check_destination(pair->dst, &pair->dst->stamp, err))
		return err->code;
	if (pair->checkpoint.flushed)
		check_resumed(pair, err);
	pair->checkpoint.destination_stamp = 0;
	return 0;
}

int copy_guard_begin(struct copy *copy, struct error *err)
{
	struct stamping *stamps = stamp_all(copy, has_bytes);
	int ret = 0;

	for (size_t i = 0; !ret && i < copy->count; i++) {
		struct copy_pair *pair = &copy->pairs[i];

		take_baseline(pair, &stamps[2 * i]);
		if (begin_pair(copy, pair, err))
			ret = endpoints_blame(&copy->job.ends, pair->src->line, err);
	}
	free(stamps);
	return ret;
}

int copy_guard_check_name(const struct endpoint *end, struct error *err)
{
	struct stat opened, named;

	if (endpoint_is_device(end) ||
	    (!fstat(end->fd, &opened) && !operand_stat(end->path, &named) &&
	     same_inode(&opened, &named)))
		return 0;
	return error_set(err, -ESTALE, "%s %s was renamed, replaced or removed during the job",
			 end->role, end->name);
}

static int check_source_file(const struct copy_pair *pair, struct error *err)
{
	if (!copy_source_has_changed(pair))
		return 0;
	return error_set(err, -EREMOTEIO, "source %s changed while it was being copied",
			 pair->src->name);
}

int copy_guard_release(struct copy *copy, struct error *err)
{
	for (size_t i = 0; i < copy->count; i++)
		if (check_source_file(&copy->pairs[i], err))
			return endpoints_blame(&copy->job.ends, copy->pairs[i].src->line, err);
	return 0;
}

/* What no comparison can make good. */
static int check_ends(const struct copy *copy, const struct copy_pair *pair,
		      const struct stamping *stamps, struct error *err)
{
	if (check_source_file(pair, err) || copy_guard_check_name(pair->src, err) ||
	    copy_guard_check_name(pair->dst, err) ||
	    outage_check_identity(copy->job.outage, pair->src, err) ||
	    outage_check_identity(copy->job.outage, pair->dst, err) ||
	    (!pair->live && copy_guard_check_source(pair->src, &stamps[0].stamp, err)))
		return err->code;
	return pair->compares ? 0 :
	       copy_guard_check_destination(pair->dst, &stamps[1].stamp, err);
}

/* Returns 1 if the pair is to be compared, 0 if it is settled, or its failure. */
static int review_pair(const struct copy *copy, const struct copy_pair *pair,
		       const struct stamping *stamps, struct error *err)
{
	bool equal = pair->verifying && pair->report.repaired == pair->earlier.repaired;
	enum finding src = look_at_source(pair, &stamps[0].stamp);
	enum finding dst = look_at_destination(copy, pair, &stamps[1].stamp), worst = MAX(src, dst);
	bool last = pair->compares || pair->comparisons == COMPARISONS_MAX;

	if (check_ends(copy, pair, stamps, err))
		return err->code;
	/* If every block was the same at two readings, whatever was written lay elsewhere. */
	if (worst == STILL || (worst == UNKNOWN && equal) || !pair->checkpoint.length)
		return 0;
	error_set(err, -EBUSY, "%s %s %s during the job", src == worst ? "source" : "destination",
		  src == worst ? pair->src->name : pair->dst->name,
		  worst == WRITTEN || last ? "was written" : "may have been written");
	return last ? err->code : 1;
}

static void plan_comparison(struct copy_pair *pair, const struct stamping *stamps)
{
	pair->comparisons++;
	pair->checkpoint.flushed = pair->checkpoint.length;
	pair->checkpoint.damaged = true;
	distrust(pair, pair->checkpoint.length);
	take_baseline(pair, stamps);
}

static void settle(struct copy_pair *pair, const struct stamping *stamps)
{
	pair->settled = true;
	pair->stale = true;
	pair->checkpoint.flushed = pair->checkpoint.length;
	pair->checkpoint.unconfirmed = 0;
	take_baseline(pair, stamps);
	pair->checkpoint.destination_stamp = pair->dst->stamp.changes;
}

bool copy_guard_review(struct job *job, struct error *err)
{
	struct copy *copy = copy_of(job);
	struct stamping *stamps = stamp_all(copy, is_finished);
	bool again = false;

	for (size_t i = 0; i < copy->count; i++) {
		struct copy_pair *pair = &copy->pairs[i];
		struct error why = {};
		int ret;

		if (!is_finished(pair))
			continue;
		ret = review_pair(copy, pair, &stamps[2 * i], &why);
		if (ret < 0) {
			distrust(pair, pair->checkpoint.length);
			copy_pair_fail(pair, &why);
		} else if (ret) {
			if (!pair->comparisons)
				error_warn(err, "%s, so the ends are compared", why.message);
			plan_comparison(pair, &stamps[2 * i]);
			again = true;
		} else {
			settle(pair, &stamps[2 * i]);
		}
	}
	free(stamps);
	return again;
}

void copy_guard_leave(struct job *job, bool remote_too)
{
	struct copy *copy = copy_of(job);

	if (job->record.status.draining || copy->compares)
		return;
	for (struct copy_pair *pair = copy->pairs; pair < copy->pairs + copy->count; pair++) {
		bool remote = *pair->dst->nqn || pair->dst->backing.count;
		struct stamp now;

		/* A pair that was left out has not been watched since. */
		if (pair->settled || (pair->abandoned && pair->retried) ||
		    pair->checkpoint.destination_stamp || (remote && !remote_too))
			continue;
		stamp_backdate(pair->dst->fd);
		now = stamp_take(pair->dst->fd);
		pair->checkpoint.destination_stamp = now.changes;
		pair->stale = true;
		if (!counts_add_up(copy, pair, &now))
			distrust(pair, MAX(pair->checkpoint.flushed, pair->report.flushed));
	}
}

void copy_guard_return(struct copy *copy)
{
	for (struct copy_pair *pair = copy->pairs; pair < copy->pairs + copy->count; pair++) {
		uint64_t left = pair->checkpoint.destination_stamp;

		if (pair->settled || pair->abandoned)
			continue;
		if (left && left != stamp_take(pair->dst->fd).changes)
			copy_guard_note(pair, NVWAN_COPY_DOUBT_DST_WRITTEN);
		pair->checkpoint.destination_stamp = 0;
	}
}
