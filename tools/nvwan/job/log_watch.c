// SPDX-License-Identifier: GPL-2.0
/* Notes who ran a job, between which ends and over which paths. */
#include <errno.h>
#include <inttypes.h>
#include <pwd.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "connect/connection.h"
#include "job/log.h"
#include "job/log_watch.h"
#include "lib/caller.h"
#include "lib/sysfs.h"

/* A fetch or a stream flushes many times a second, and its entry need not be durable as often. */
#define FETCH_HOLD_USEC	(30 * USEC_PER_SEC)

/* The counters of one of the job's paths, when last seen. */
struct rail_count {
	uint32_t totals;
	uint64_t reconnects, digest_errors, peer_closes;
};

static struct rail_count rail_count_of(const struct totals *totals)
{
	return (struct rail_count){
		.totals = totals->id,
		.reconnects = totals->value[TOTAL_RECONNECTS],
		.digest_errors = totals->value[TOTAL_DIGEST_ERRORS],
		.peer_closes = totals->value[TOTAL_PEER_CLOSES],
	};
}

static void watch_path(struct transfer_watch *watch, uint32_t totals)
{
	struct rail_count *rail;

	for (size_t i = 0; i < watch->rail_count; i++)
		if (watch->rails[i].totals == totals)
			return;
	rail = array_append(&watch->rails, &watch->rail_count, sizeof(*rail));
	*rail = rail_count_of(totals_find(&watch->before, totals));
	rail->totals = totals;
}

/* Totals outlast their path, so this also counts what happened just before a device was lost. */
static void count_faults(struct transfer_watch *watch, const struct totals_list *totals)
{
	for (struct rail_count *was = watch->rails; was < watch->rails + watch->rail_count; was++) {
		struct rail_count now = rail_count_of(totals_find(totals, was->totals));

		if (now.totals != was->totals)
			continue;
		watch->reconnects += now.reconnects - MIN(now.reconnects, was->reconnects);
		watch->digest_errors += now.digest_errors -
					MIN(now.digest_errors, was->digest_errors);
		watch->peer_closes += now.peer_closes - MIN(now.peer_closes, was->peer_closes);
		*was = now;
	}
}

static void disk_of(const struct endpoint *end, char name[NAME_MAX + 1])
{
	blockdev_name(blockdev_disk(endpoint_device(end)), name);
}

static struct strlist remote_disks(const struct endpoints *ends)
{
	struct strlist disks = {};
	char name[NAME_MAX + 1];

	for (size_t i = 0; i < ends->count; i++) {
		if (!ends->item[i]->namespace)
			continue;
		disk_of(ends->item[i], name);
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
		watch_path(watch, path->totals);
	}
	count_faults(watch, &totals);
	watch->lanes = MAX(watch->lanes, lanes);
	watch->window = MAX(watch->window, window);
	free(totals.item);
	path_list_free(&paths);
}

/*
 * A target drops a lane whose write arrives damaged, and tells the host nothing more. It closes
 * several connections for one lane, and the job may end on the others before that lane is back.
 */
static uint64_t lanes_dropped(const struct transfer_watch *watch)
{
	return MIN(watch->peer_closes, watch->reconnects ?: 1);
}

static void look(struct transfer_watch *watch, const struct endpoints *ends,
		 struct job_record *record)
{
	struct strlist disks = remote_disks(ends);

	watch->looked_at = monotonic_usec();
	disk_of(ends->item[0], record->disks[JOB_BY_SOURCE]);
	disk_of(ends->item[1], record->disks[JOB_BY_DESTINATION]);
	if (disks.count)
		look_at_paths(watch, &disks);
	strlist_free(&disks);
	store_put_number(watch->entry, "lanes", watch->lanes);
	store_put_number(watch->entry, "window_bytes", watch->window);
	store_put_number(watch->entry, "retries", watch->reconnects + watch->restarts);
	store_put_number(watch->entry, "digest_errors", watch->digest_errors);
	store_put_number(watch->entry, "lanes_dropped", lanes_dropped(watch));
}

static const char *nqn_of(const struct endpoint *end)
{
	return end->url ? end->url->nqn : end->nqn;
}

static void put_end(struct json_object *entry, const char *key, const char *nqn_key,
		    const struct endpoint *end)
{
	bool by_name = end->url || end->renamed || !end->path;

	transfer_entry_text(entry, key, by_name ? end->name : end->path);
	transfer_entry_text(entry, nqn_key, nqn_of(end));
}

static void put_ends(struct json_object *entry, struct endpoint *const *two)
{
	put_end(entry, "source", "source_nqn", two[0]);
	put_end(entry, "destination", "destination_nqn", two[1]);
}

static void put_pairs(struct json_object *entry, const struct endpoints *ends)
{
	struct json_object *pairs = must(json_object_new_array());

	for (size_t i = 0; i < ends->count; i += 2) {
		struct json_object *pair = must(json_object_new_object());

		put_ends(pair, &ends->item[i]);
		json_object_array_add(pairs, pair);
	}
	transfer_entry_text(entry, "list", ends->list);
	json_object_object_add(entry, "pairs", pairs);
}

/* Who logged in, which sudo does not change. */
static void put_login(struct json_object *entry)
{
	const struct passwd *user;
	uint64_t uid;

	if (caller_get() || sysfs_read_u64(&uid, "/proc/self/loginuid") || uid >= UINT32_MAX)
		return;
	user = getpwuid(uid);
	transfer_entry_text(entry, "login", user ? user->pw_name : "");
}

static void hold(struct transfer_watch *watch, const struct job_record *record)
{
	const struct job_status *job = &record->status;

	watch->held_flushed = job->flushed;
	watch->held_attempt = job->started;
	watch->held_at = monotonic_usec();
	transfer_entry_update(watch->entry, job, realtime_usec());
	transfer_log_hold(record->name, watch->entry, job);
}

static struct json_object *new_entry(const struct endpoints *ends, const struct job_status *job,
				     const struct job_record *record)
{
	static const char *const directions[2][2] = { { "local", "push" }, { "pull", "relay" } };
	struct json_object *entry = transfer_entry_new(job);

	put_login(entry);
	transfer_entry_text(entry, "label", record->label);
	if (record->follows)
		store_put_flag(entry, "follows", true);
	store_put_text(entry, "direction",
		       directions[!!*nqn_of(ends->item[0])][!!*nqn_of(ends->item[1])]);
	put_ends(entry, ends->item);
	if (ends->list)
		put_pairs(entry, ends);
	return entry;
}

/* nvme-tcp fails a read that stays damaged with a status that means "not supported". */
static void drop_false_cause(struct error *outcome)
{
	char *cause = xasprintf(": %s", strerror(EOPNOTSUPP));
	char *at = strstr(outcome->message, cause);

	if (at)
		memmove(at, at + strlen(cause), strlen(at + strlen(cause)) + 1);
	free(cause);
}

static void name_damage(uint64_t count, struct error *outcome)
{
	char *damage = xasprintf("data was damaged on the wire (%" PRIu64 " digest error%s)", count,
				 count == 1 ? "" : "s");

	if (count && outcome->code && outcome->code != -ECANCELED) {
		drop_false_cause(outcome);
		error_set(outcome, outcome->code, "%s: %s", damage, outcome->message);
	} else if (count) {
		error_warn(outcome, "%s, and was sent again", damage);
	}
	free(damage);
}

static void name_drops(const struct transfer_watch *watch, const struct endpoints *ends,
		       struct error *outcome)
{
	uint64_t count = lanes_dropped(watch);
	bool sends = false;

	for (size_t i = 1; i < ends->count; i += 2)
		sends |= *ends->item[i]->nqn;
	if (count && sends && !outcome->code)
		error_warn(outcome, "the target dropped %" PRIu64 " lane%s, %s: %s", count,
			   count == 1 ? "" : "s", "as it does when data is damaged on the wire",
			   "the data was sent again, and 'nvwan stat' there counts digest errors");
}

void transfer_prepare(struct transfer_watch *watch)
{
	struct error ignored = {};

	/* Asking would load the module, which has counted nothing then. */
	if (sysfs_exists("/sys/module/" NVWAN_FAMILY_NAME))
		totals_list_get(&watch->before, &ignored);
}

void transfer_explain_unstarted(const struct transfer_watch *watch, struct error *outcome)
{
	uint64_t before = connection_sum_totals(&watch->before,
						NULL).value[TOTAL_DIGEST_ERRORS], now;

	if (outcome->code != -EIO && outcome->code != -EOPNOTSUPP)
		return;
	now = connection_totals(NULL).value[TOTAL_DIGEST_ERRORS];
	name_damage(now - MIN(now, before), outcome);
}

void transfer_log_unstarted(const struct endpoints *ends, const struct job_record *record,
			    bool fetches, uint64_t asked_at, struct error *outcome)
{
	uint64_t now = MAX(realtime_usec(), asked_at);
	const struct job_status job = {
		.uid = caller_uid(), .started = asked_at, .elapsed = now - asked_at,
		.fetches = fetches, .streams = record->status.streams,
	};
	struct json_object *entry = new_entry(ends, &job, record);

	transfer_entry_update(entry, &job, now);
	transfer_entry_conclude(entry, outcome->code == -ECANCELED ? "cancelled" : "failed",
				outcome->code, outcome->message);
	transfer_log_add(record->name, entry, outcome);
	json_object_put(entry);
}

void transfer_begin(struct transfer_watch *watch, const struct endpoints *ends,
		    struct job_record *record)
{
	record->status.uid = record->owner;
	watch->entry = new_entry(ends, &record->status, record);
	look(watch, ends, record);
	hold(watch, record);
}

void transfer_follow(struct transfer_watch *watch, const struct endpoints *ends,
		     struct job_record *record)
{
	bool due = monotonic_usec() >= watch->looked_at + USEC_PER_SEC;

	if (due)
		look(watch, ends, record);
	if (record->status.fetches || record->status.streams)
		due &= watch->looked_at >= watch->held_at + FETCH_HOLD_USEC;
	if (record->status.started != watch->held_attempt ||
	    (due && record->status.flushed != watch->held_flushed))
		hold(watch, record);
}

void transfer_end(struct transfer_watch *watch, const struct endpoints *ends,
		  struct job_record *record, bool interrupted, struct error *outcome)
{
	const struct job_status *job = &record->status;
	const char *result = job->state == NVWAN_COPY_STATE_RUNNING ? "failed" :
			     job_state_name(job, false);

	look(watch, ends, record);
	name_damage(watch->digest_errors, outcome);
	name_drops(watch, ends, outcome);
	transfer_entry_update(watch->entry, job, realtime_usec());
	transfer_entry_conclude(watch->entry, interrupted ? "interrupted" : result, outcome->code,
				outcome->code ? outcome->message : "");
	transfer_log_add(record->name, watch->entry, outcome);
	transfer_free(watch);
}

void transfer_free(struct transfer_watch *watch)
{
	json_object_put(watch->entry);
	free(watch->before.item);
	free(watch->rails);
	*watch = (struct transfer_watch){};
}
