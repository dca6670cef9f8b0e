// SPDX-License-Identifier: GPL-2.0
/* Notes who ran a job, between which ends and over which paths. */
#include <pwd.h>
#include <stdlib.h>
#include <sys/param.h>

#include "sysfs.h"
#include "totals.h"
#include "transfer.h"
#include "transfer_log.h"

/* A fetch flushes several times a second, and its entry need not be durable as often. */
#define FETCH_HOLD_USEC	(30 * USEC_PER_SEC)

/* The reconnects of one of the job's paths, when last seen. */
struct rail_count {
	uint32_t totals;
	uint64_t reconnects;
};

static void count_reconnects(struct transfer_watch *watch, const struct totals *totals)
{
	uint64_t now = totals->value[TOTAL_RECONNECTS];
	struct rail_count *rail = watch->rails;

	while (rail < watch->rails + watch->rail_count && rail->totals != totals->id)
		rail++;
	if (rail == watch->rails + watch->rail_count)
		rail = array_append(&watch->rails, &watch->rail_count, sizeof(*rail));
	else if (now > rail->reconnects)
		watch->reconnects += now - rail->reconnects;
	*rail = (struct rail_count){ totals->id, now };
}

static void disk_of(const struct copy_end *end, char name[NAME_MAX + 1])
{
	blockdev_name(blockdev_disk(copy_end_device(end)), name);
}

static struct strlist remote_disks(const struct copy_set *set)
{
	struct strlist disks = {};
	char name[NAME_MAX + 1];

	for (size_t i = 0; i < 2 * set->count; i++) {
		const struct copy_plan *plan = &set->plans[i / 2];
		const struct copy_end *end = i % 2 ? &plan->dst : &plan->src;

		if (!end->namespace)
			continue;
		disk_of(end, name);
		strlist_add(&disks, name);
	}
	return disks;
}

static bool leads_to(const struct path *path, const struct strlist *disks)
{
	for (size_t i = 0; i < path->devices.count; i++)
		if (strlist_has(disks, path->devices.item[i]))
			return true;
	return false;
}

static void look_at_paths(struct transfer_watch *watch, const struct strlist *disks)
{
	struct totals_list totals = {};
	uint64_t lanes = 0, window = 0;
	struct error ignored = {};
	struct path_list paths;

	if (!path_list_get(&paths, &ignored))
		totals_list_get(&totals, &ignored);
	for (size_t i = 0; i < paths.count; i++) {
		const struct path *path = &paths.item[i];

		if (!leads_to(path, disks))
			continue;
		if (!*store_text(watch->entry, "peer"))
			transfer_entry_text(watch->entry, "peer", path->peer);
		lanes += path->lanes;
		window += path->window;
		count_reconnects(watch, totals_find(&totals, path->totals));
	}
	watch->lanes = MAX(watch->lanes, lanes);
	watch->window = MAX(watch->window, window);
	free(totals.item);
	path_list_free(&paths);
}

static void look(struct transfer_watch *watch, const struct copy_set *set, struct job_file *file)
{
	struct strlist disks = remote_disks(set);

	watch->looked_at = monotonic_usec();
	disk_of(&set->plans->src, file->disks[JOB_BY_SOURCE]);
	disk_of(&set->plans->dst, file->disks[JOB_BY_DESTINATION]);
	if (disks.count)
		look_at_paths(watch, &disks);
	strlist_free(&disks);
	store_put_number(watch->entry, "lanes", watch->lanes);
	store_put_number(watch->entry, "window_bytes", watch->window);
	store_put_number(watch->entry, "retries", watch->reconnects + watch->restarts);
}

static void put_ends(struct json_object *entry, const struct copy_plan *plan)
{
	transfer_entry_text(entry, "source", plan->src.url ? plan->src.name : plan->src.path);
	transfer_entry_text(entry, "source_nqn", plan->src.nqn);
	transfer_entry_text(entry, "destination", plan->dst.url ? plan->dst.name : plan->dst.path);
	transfer_entry_text(entry, "destination_nqn", plan->dst.nqn);
}

static void put_pairs(struct json_object *entry, const struct copy_set *set)
{
	struct json_object *pairs = must(json_object_new_array());

	for (size_t i = 0; i < set->count; i++) {
		struct json_object *pair = must(json_object_new_object());

		put_ends(pair, &set->plans[i]);
		json_object_array_add(pairs, pair);
	}
	transfer_entry_text(entry, "list", set->list);
	json_object_object_add(entry, "pairs", pairs);
}

/* Who logged in, which sudo does not change. */
static void put_login(struct json_object *entry)
{
	const struct passwd *user;
	uint64_t uid;

	if (sysfs_read_u64(&uid, "/proc/self/loginuid") || uid >= UINT32_MAX)
		return;
	user = getpwuid(uid);
	transfer_entry_text(entry, "login", user ? user->pw_name : "");
}

static void hold(struct transfer_watch *watch, const struct job *job)
{
	watch->held_flushed = job->flushed;
	watch->held_attempt = job->started;
	watch->held_at = monotonic_usec();
	transfer_entry_update(watch->entry, job, realtime_usec());
	transfer_log_hold(watch->entry, job);
}

void transfer_begin(struct transfer_watch *watch, const struct copy_set *set,
		    struct job_file *file)
{
	static const char *const directions[2][2] = { { "local", "push" }, { "pull", "relay" } };
	const struct copy_plan *first = set->plans;

	watch->entry = transfer_entry_new(&file->job);
	put_login(watch->entry);
	transfer_entry_text(watch->entry, "label", file->label);
	store_put_text(watch->entry, "direction", directions[!!*first->src.nqn][!!*first->dst.nqn]);
	put_ends(watch->entry, first);
	if (set->list)
		put_pairs(watch->entry, set);
	look(watch, set, file);
	hold(watch, &file->job);
}

void transfer_follow(struct transfer_watch *watch, const struct copy_set *set,
		     struct job_file *file)
{
	bool due = monotonic_usec() >= watch->looked_at + USEC_PER_SEC;

	if (due)
		look(watch, set, file);
	if (file->job.fetches)
		due &= watch->looked_at >= watch->held_at + FETCH_HOLD_USEC;
	if (file->job.started != watch->held_attempt ||
	    (due && file->job.flushed != watch->held_flushed))
		hold(watch, &file->job);
}

void transfer_end(struct transfer_watch *watch, const struct copy_set *set, struct job_file *file,
		  struct error *outcome)
{
	const struct job *job = &file->job;
	bool unfinished = job->state == NVWAN_COPY_STATE_RUNNING;

	look(watch, set, file);
	transfer_entry_update(watch->entry, job, realtime_usec());
	transfer_entry_conclude(watch->entry, unfinished ? "failed" : job_state_name(job, false),
				outcome->code ? outcome->message : "");
	transfer_log_add(watch->entry, outcome);
	json_object_put(watch->entry);
	free(watch->rails);
	*watch = (struct transfer_watch){};
}
