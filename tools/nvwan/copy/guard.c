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

#include "copy/guard.h"
#include "copy/pair.h"
#include "copy/resume.h"
#include "lib/operand.h"
#include "nvme/controller.h"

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

static bool has_bytes(const struct copy_plan *plan)
{
	return plan->checkpoint.length;
}

/* The kernel is done with it, and it has not been reviewed since. */
static bool is_finished(const struct copy_plan *plan)
{
	return plan->report.state == NVWAN_COPY_STATE_DONE && !plan->settled;
}

/* The source's and the destination's for each pair, remote ones all at once. Free them. */
static struct stamping *stamp_set(const struct copy_set *set,
				  bool (*wanted)(const struct copy_plan *plan))
{
	struct stamping *all = xzalloc(2 * set->count * sizeof(*all));

	for (size_t i = 0; i < 2 * set->count; i++) {
		const struct copy_plan *plan = &set->plans[i / 2];
		const struct copy_end *end = i % 2 ? &plan->dst : &plan->src;

		if (!has_bytes(plan) || !wanted(plan))
			continue;
		all[i].fd = end->fd;
		all[i].threaded = *end->nqn &&
				  !pthread_create(&all[i].thread, NULL, stamp_thread, &all[i]);
		if (!all[i].threaded)
			stamp_thread(&all[i]);
	}
	for (size_t i = 0; i < 2 * set->count; i++)
		if (all[i].threaded)
			pthread_join(all[i].thread, NULL);
	return all;
}

/* All that the engine has written for the pair, in every attempt. */
static uint64_t bytes_sent(const struct copy_plan *plan)
{
	return job_work(&plan->report) - plan->report.verified - plan->report.differing;
}

static void take_baseline(struct copy_plan *plan, const struct stamping *stamps)
{
	plan->src.stamp = stamps[0].stamp;
	plan->dst.stamp = stamps[1].stamp;
	plan->flushed_at_stamp = plan->checkpoint.flushed;
	plan->sent_at_stamp = bytes_sent(plan);
	plan->doubts = 0;
}

/* The checkpoint says so too, so that a resume still knows. */
static void distrust(struct copy_plan *plan, uint64_t bytes)
{
	plan->stale |= bytes > plan->checkpoint.unconfirmed;
	plan->checkpoint.unconfirmed = MAX(plan->checkpoint.unconfirmed, bytes);
}

void copy_guard_note(struct copy_plan *plan, uint32_t doubts)
{
	if (plan->live)
		doubts &= ~NVWAN_COPY_DOUBT_SRC_WRITTEN;
	plan->doubts |= doubts;
	if (doubts & ~NVWAN_COPY_DOUBT_MOVED)
		distrust(plan, plan->checkpoint.length);
}

/* A drive that has not counted this copy's reads keeps no counts, or has started them again. */
static enum finding compare_source(const struct copy_end *src, uint64_t changes, uint64_t read,
				   const struct stamp *now)
{
	if (!changes || !now->changes)
		return UNKNOWN;
	if (now->changes != changes)
		return now->shared ? UNKNOWN : WRITTEN;
	if (copy_end_is_device(src) && (!now->read || now->read + now->read_grain < read))
		return UNKNOWN;
	return STILL;
}

static enum finding look_at_source(const struct copy_plan *plan, const struct stamp *now)
{
	const struct checkpoint *checkpoint = &plan->checkpoint;
	const struct stamp *then = &plan->src.stamp;
	uint64_t read = checkpoint->length - (plan->verifying ? 0 : plan->flushed_at_stamp);
	enum finding found = compare_source(&plan->src, then->changes, then->read + read, now);

	if (plan->live)
		return STILL;
	if (plan->doubts & NVWAN_COPY_DOUBT_SRC_WRITTEN)
		found = WRITTEN;
	/* The write may have been outside the range. */
	if (found == WRITTEN)
		return checkpoint->length < checkpoint->source_size ? UNKNOWN : WRITTEN;
	return plan->doubts & NVWAN_COPY_DOUBT_SRC_OPEN ? UNKNOWN : found;
}

static unsigned int count_destination_lanes(const struct copy_set *set)
{
	struct strlist seen = {};
	unsigned int lanes = 0;

	for (size_t i = 0; i < set->count; i++) {
		const char *nqn = set->plans[i].dst.nqn;
		struct controller_list ctrls;

		if (!*nqn || strlist_has(&seen, nqn))
			continue;
		strlist_add(&seen, nqn);
		ctrls = controller_list_of(nqn);
		lanes += ctrls.count;
		free(ctrls.item);
	}
	strlist_free(&seen);
	return lanes;
}

void copy_guard_follow(struct copy_set *set)
{
	unsigned int lanes;

	if (monotonic_usec() < set->lanes_counted_at + USEC_PER_SEC)
		return;
	set->lanes_counted_at = monotonic_usec();
	lanes = count_destination_lanes(set);
	set->lanes_lost += set->lanes - MIN(lanes, set->lanes);
	set->lanes = lanes;
}

/* The writes that a lane had in flight when it went may arrive twice. */
static uint64_t bytes_repeatable(const struct supervisor *sup, const struct copy_plan *plan)
{
	uint64_t losses = sup->set->lanes_lost + sup->transfer.reconnects + sup->transfer.restarts;

	return *plan->dst.nqn ? losses * (sup->transfer.window ?: DEFAULT_WINDOW) : 0;
}

/* A drive has counted the copy's own writes, with ragged ends as whole pages, and no more. */
static bool counts_add_up(const struct supervisor *sup, const struct copy_plan *plan,
			  const struct stamp *now)
{
	uint64_t start = plan->checkpoint.dst_offset, end = start + plan->checkpoint.length;
	uint64_t page = sysconf(_SC_PAGESIZE), ragged = start % page + -end % page;
	int64_t sent = bytes_sent(plan) - plan->sent_at_stamp, grain = now->written_grain;
	int64_t counted = stamp_written_between(&plan->dst.stamp, now);

	if (!copy_end_is_device(&plan->dst))
		return true;
	if (!now->changes || !plan->dst.stamp.changes || now->epoch != plan->dst.stamp.epoch)
		return false;
	/* It keeps no counts. */
	if (!now->read && !now->written)
		return false;
	return counted + grain >= sent &&
	       counted <= sent + grain + (int64_t)(ragged + bytes_repeatable(sup, plan));
}

static enum finding look_at_destination(const struct supervisor *sup, const struct copy_plan *plan,
					const struct stamp *now)
{
	const struct stamp *then = &plan->dst.stamp;

	if (plan->doubts & NVWAN_COPY_DOUBT_DST_WRITTEN ||
	    (now->epoch && then->epoch && now->epoch != then->epoch && !now->shared))
		return WRITTEN;
	if (plan->doubts & NVWAN_COPY_DOUBT_DST_OPEN || !counts_add_up(sup, plan, now))
		return UNKNOWN;
	return STILL;
}

static int check_source_use(const struct copy_end *src, const struct stamp *stamp,
			    struct error *err)
{
	char mount[PATH_MAX];

	if ((copy_end_is_device(src) || src->loop) && blockdev_mounted_rw(&src->st, mount))
		return error_set(err, -EBUSY, "source %s is mounted for writing on %s: %s",
				 src->name, mount, "unmount it, or use --force");
	if (stamp->in_use)
		return error_set(err, -EBUSY, "source %s is %s at its own host: %s", src->name,
				 "mounted for writing, or otherwise held,",
				 "release it there, or use --force");
	return 0;
}

/* Its file system would write over the copy, at any later time. */
static int check_destination_use(const struct copy_end *dst, const struct stamp *stamp,
				 struct error *err)
{
	if (!stamp->in_use)
		return 0;
	return error_set(err, -EBUSY, "destination %s is %s at its own host", dst->name,
			 "mounted for writing, or otherwise held,");
}

/* A power cut leaves no stamp. But a file's times show a write that came after the cut. */
static bool was_left_alone(const struct copy_plan *plan)
{
	const struct checkpoint *checkpoint = &plan->checkpoint;
	struct sysinfo system;
	struct stat st;

	if (checkpoint->destination_stamp)
		return checkpoint->destination_stamp == plan->dst.stamp.changes;
	return !fstat(plan->dst.fd, &st) && S_ISREG(st.st_mode) && !sysinfo(&system) &&
	       st.st_ctime < time(NULL) - system.uptime &&
	       (uint64_t)st.st_ctime < checkpoint->next_due;
}

static void check_resumed(struct copy_plan *plan, struct error *err)
{
	const struct checkpoint *checkpoint = &plan->checkpoint;
	bool same = plan->live ||
		    compare_source(&plan->src, checkpoint->source_stamp, checkpoint->source_read,
				   &plan->src.stamp) == STILL;

	if (same && was_left_alone(plan))
		return;
	error_warn(err, "%s may have changed since the checkpoint, so %s",
		   same ? plan->dst.name : plan->src.name, "what was copied is compared too");
	distrust(plan, checkpoint->flushed);
}

static int begin_plan(const struct copy_set *set, struct copy_plan *plan, struct error *err)
{
	if (check_source_use(&plan->src, &plan->src.stamp, err)) {
		if (!set->force && !plan->checkpoint.force)
			return err->code;
		error_clear(err);
		error_warn(err, "source %s is in use for writing: %s", plan->src.name,
			   "the copy may be of no single moment");
		plan->live = true;
	}
	if (!plan->compares && check_destination_use(&plan->dst, &plan->dst.stamp, err))
		return err->code;
	if (plan->checkpoint.flushed)
		check_resumed(plan, err);
	plan->checkpoint.destination_stamp = 0;
	return 0;
}

int copy_guard_begin(struct copy_set *set, struct error *err)
{
	struct stamping *stamps = stamp_set(set, has_bytes);
	int ret = 0;

	for (size_t i = 0; !ret && i < set->count; i++) {
		struct copy_plan *plan = &set->plans[i];

		take_baseline(plan, &stamps[2 * i]);
		if (begin_plan(set, plan, err))
			ret = copy_set_blame(set, plan->line, err);
	}
	free(stamps);
	return ret;
}

static int check_name(const struct copy_end *end, const char *role, struct error *err)
{
	struct stat opened, named;

	if (copy_end_is_device(end) ||
	    (!fstat(end->fd, &opened) && !operand_stat(end->path, &named) &&
	     opened.st_dev == named.st_dev && opened.st_ino == named.st_ino))
		return 0;
	return error_set(err, -ESTALE, "%s %s was renamed, replaced or removed during the job",
			 role, end->name);
}

static int check_source_file(const struct copy_plan *plan, struct error *err)
{
	if (!copy_source_has_changed(plan))
		return 0;
	return error_set(err, -ESTALE, "source %s changed while it was being copied",
			 plan->src.name);
}

int copy_guard_release(struct copy_set *set, struct error *err)
{
	for (size_t i = 0; i < set->count; i++)
		if (check_source_file(&set->plans[i], err))
			return copy_set_blame(set, set->plans[i].line, err);
	return 0;
}

/* What no comparison can make good. */
static int check_ends(const struct supervisor *sup, const struct copy_plan *plan,
		      const struct stamping *stamps, struct error *err)
{
	if (check_source_file(plan, err) || check_name(&plan->src, "source", err) ||
	    check_name(&plan->dst, "destination", err) ||
	    outage_check_identity(sup->outage, &plan->src, err) ||
	    outage_check_identity(sup->outage, &plan->dst, err) ||
	    (!plan->live && check_source_use(&plan->src, &stamps[0].stamp, err)))
		return err->code;
	return plan->compares ? 0 : check_destination_use(&plan->dst, &stamps[1].stamp, err);
}

/* Returns 1 if the pair is to be compared, 0 if it is settled, or its failure. */
static int review_plan(const struct supervisor *sup, const struct copy_plan *plan,
		       const struct stamping *stamps, struct error *err)
{
	bool equal = plan->verifying && plan->report.repaired == plan->earlier.repaired;
	enum finding src = look_at_source(plan, &stamps[0].stamp);
	enum finding dst = look_at_destination(sup, plan, &stamps[1].stamp), worst = MAX(src, dst);
	bool last = plan->compares || plan->comparisons == COMPARISONS_MAX;

	if (check_ends(sup, plan, stamps, err))
		return err->code;
	/* If every block was the same at two readings, whatever was written lay elsewhere. */
	if (worst == STILL || (worst == UNKNOWN && equal) || !plan->checkpoint.length)
		return 0;
	error_set(err, -EBUSY, "%s %s %s during the job", src == worst ? "source" : "destination",
		  src == worst ? plan->src.name : plan->dst.name,
		  worst == WRITTEN || last ? "was written" : "may have been written");
	return last ? err->code : 1;
}

static void plan_comparison(struct copy_plan *plan, const struct stamping *stamps)
{
	plan->comparisons++;
	plan->checkpoint.flushed = plan->checkpoint.length;
	plan->checkpoint.damaged = true;
	distrust(plan, plan->checkpoint.length);
	take_baseline(plan, stamps);
}

static void settle(struct copy_plan *plan, const struct stamping *stamps)
{
	plan->settled = true;
	plan->stale = true;
	plan->checkpoint.flushed = plan->checkpoint.length;
	plan->checkpoint.unconfirmed = 0;
	take_baseline(plan, stamps);
	plan->checkpoint.destination_stamp = plan->dst.stamp.changes;
}

bool copy_guard_review(struct supervisor *sup, struct error *err)
{
	struct copy_set *set = sup->set;
	struct stamping *stamps = stamp_set(set, is_finished);
	bool again = false;

	for (size_t i = 0; i < set->count; i++) {
		struct copy_plan *plan = &set->plans[i];
		struct error why = {};
		int ret;

		if (!is_finished(plan))
			continue;
		ret = review_plan(sup, plan, &stamps[2 * i], &why);
		if (ret < 0) {
			distrust(plan, plan->checkpoint.length);
			copy_plan_fail(plan, &why);
		} else if (ret) {
			if (!plan->comparisons)
				error_warn(err, "%s, so the ends are compared", why.message);
			plan_comparison(plan, &stamps[2 * i]);
			again = true;
		} else {
			settle(plan, &stamps[2 * i]);
		}
	}
	free(stamps);
	return again;
}

void copy_guard_leave(struct supervisor *sup, bool remote_too)
{
	struct copy_set *set = sup->set;

	if (sup->file.job.draining || set->compares)
		return;
	for (struct copy_plan *plan = set->plans; plan < set->plans + set->count; plan++) {
		bool remote = *plan->dst.nqn || plan->dst.backing.count;
		struct stamp now;

		/* A pair that was left out has not been watched since. */
		if (plan->settled || (plan->abandoned && plan->retried) ||
		    plan->checkpoint.destination_stamp || (remote && !remote_too))
			continue;
		stamp_prime(plan->dst.fd);
		now = stamp_take(plan->dst.fd);
		plan->checkpoint.destination_stamp = now.changes;
		plan->stale = true;
		if (!counts_add_up(sup, plan, &now))
			distrust(plan, MAX(plan->checkpoint.flushed, plan->report.flushed));
	}
}

void copy_guard_return(struct copy_set *set)
{
	for (struct copy_plan *plan = set->plans; plan < set->plans + set->count; plan++) {
		uint64_t left = plan->checkpoint.destination_stamp;

		if (plan->settled || plan->abandoned)
			continue;
		if (left && left != stamp_take(plan->dst.fd).changes)
			copy_guard_note(plan, NVWAN_COPY_DOUBT_DST_WRITTEN);
		plan->checkpoint.destination_stamp = 0;
	}
}
