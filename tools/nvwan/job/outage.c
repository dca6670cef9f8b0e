// SPDX-License-Identifier: GPL-2.0
/* What a job does about connections that go down. */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "connect/digest.h"
#include "connect/reconnect.h"
#include "job/outage.h"

/* A connection that was down this recently may be why I/O has failed. */
#define AFTERMATH	(5 * USEC_PER_SEC)
/* For the kernel to find the namespaces of a connection that is up. */
#define SCAN_TIME	(20 * USEC_PER_SEC)
/* For a lane to come back, after a reset that meets the end of a job. */
#define RETURN_TIME	(30 * USEC_PER_SEC)
#define RETURN_POLL	(USEC_PER_SEC / 5)
/* For a drive's export to be added again after "export del", which is how one is changed. */
#define READD_TIME	(30 * USEC_PER_SEC)
/* A dataset is changed by adding it again, so a fetch need not wait after "export del". */
#define READD_TIME_FETCH USEC_PER_SEC
/* Between two questions to the host of a buffer that is out of reach. */
#define ASK_INTERVAL	(2 * USEC_PER_SEC)
/* How often each lane may break without any progress of the job. */
#define BREAKS_MAX	5
/* A supervisor that was stopped for this long may have missed an outage. */
#define BLIND_TIME	(20 * USEC_PER_SEC)
#define UUID_IDENTITY	"wwid:uuid."

struct link {
	struct link *next;
	struct reconnect reconnect;
	bool recorded;		/* nvwan made it */
	uint64_t down_at;	/* when it was last seen reconnecting; 0 if never */
	uint64_t up_at;		/* in a recovery: since when it has been live */
	bool down, lost;
	bool live, present;	/* some lane is; it has any lane at all */
	char live_lane[CONTROLLER_NAME_MAX];
	uint64_t down_since;	/* without a break; 0 while it is not down */
	bool asked;		/* in this outage, whether the export was deleted */
	bool is_buffer;
	uint64_t asked_at;	/* for a buffer */
	uint64_t watched_at;	/* by outage_confirm() */
	uint64_t confirmed_at;	/* when the target last showed the same namespace */
	uint64_t closed_at;	/* when the target last closed a connection in order; or 0 */
	struct totals seen;	/* of its paths, at the last judgement */
	struct totals advanced;	/* and when the job last got further */
};

struct outage {
	const struct endpoints *ends;
	struct link *links;
	uint64_t stalled_at, judged_at;
	uint64_t furthest;	/* the most that the job has had done */
};

static const char *link_nqn(const struct link *link)
{
	return link->reconnect.conn.nqn;
}

static struct link *link_of(const struct outage *outage, const struct endpoint *end)
{
	struct link *link = outage->links;

	while (link && strcmp(link_nqn(link), end->nqn))
		link = link->next;
	return link;
}

struct outage *outage_start(const struct endpoints *ends)
{
	struct outage *outage = xzalloc(sizeof(*outage));

	outage->ends = ends;
	for (size_t i = 0; i < outage->ends->count; i++) {
		const struct endpoint *end = outage->ends->item[i];
		struct link *link;

		if (!*end->nqn || link_of(outage, end))
			continue;
		link = xzalloc(sizeof(*link));
		link->recorded = reconnect_prepare(&link->reconnect, end->nqn);
		link->is_buffer = end->is_buffer;
		link->seen = connection_totals(&link->reconnect.conn);
		link->advanced = link->seen;
		link->watched_at = monotonic_usec();
		link->confirmed_at = link->watched_at;
		link->next = outage->links;
		outage->links = link;
	}
	return outage;
}

void outage_stop(struct outage *outage)
{
	for (struct link *link; outage && (link = outage->links); free(link)) {
		outage->links = link->next;
		reconnect_free(&link->reconnect);
	}
	free(outage);
}

void outage_note_stall(struct outage *outage)
{
	outage->stalled_at = monotonic_usec();
}

void outage_note_progress(struct outage *outage)
{
	outage->stalled_at = 0;
}

static void link_look(struct link *link, bool stalled)
{
	struct controller_list ctrls = controller_list_of(link_nqn(link));
	struct controller again;

	link->live = false;
	link->present = false;
	for (size_t i = 0; i < ctrls.count && !link->live; i++) {
		link->live = controller_is_live(ctrls.item[i].name);
		/* It may be neither live nor down, but being removed since it was listed. */
		link->present |= link->live || controller_get(ctrls.item[i].name, &again);
		str_copy(link->live_lane, ctrls.item[i].name, sizeof(link->live_lane));
	}
	free(ctrls.item);
	/* One that goes without having been down or stalled was removed on purpose. */
	link->down = !link->live && (link->present || link->down || stalled);
	if (link->down)
		link->down_at = monotonic_usec();
	link->down_since = link->down ? link->down_since ?: link->down_at : 0;
	link->asked &= link->down;
}

/* Another tool can add a lane without digests at any time. */
static bool link_is_weakened(const struct link *link)
{
	return !link->reconnect.no_digest && digest_is_missing(link_nqn(link));
}

bool outage_watch(struct outage *outage, char waiting[JOB_WAITING_MAX])
{
	bool down = false;

	for (struct link *link = outage->links; link; link = link->next) {
		link_look(link, monotonic_usec() < outage->stalled_at + AFTERMATH);
		if (link->down)
			snprintf(waiting, JOB_WAITING_MAX, "reconnecting to %s", link_nqn(link));
		down |= link->down;
	}
	return down;
}

static int check_digests(const struct link *link, struct error *err)
{
	if (link->lost || !link_is_weakened(link))
		return 0;
	return error_set(err, -EPROTO, "another tool has added a lane without digests to %s",
			 link_nqn(link));
}

static uint64_t since_advance(const struct link *link, enum total total)
{
	return link->seen.value[total] - MIN(link->seen.value[total], link->advanced.value[total]);
}

/*
 * A damaged header or write breaks its connection, and the driver sends it again without end.
 * Only the target can tell that a write was damaged, and all it does is close the connection.
 */
static int check_breaks(const struct link *link, struct error *err)
{
	uint64_t breaks = since_advance(link, TOTAL_RECONNECTS);
	struct controller_list ctrls;

	if (breaks < BREAKS_MAX)
		return 0;
	ctrls = controller_list_of(link_nqn(link));
	free(ctrls.item);
	if (breaks < BREAKS_MAX * ctrls.count)
		return 0;
	if (since_advance(link, TOTAL_DIGEST_ERRORS))
		return error_set(err, -EBADMSG, "the connection to %s keeps breaking",
				 link_nqn(link));
	if (since_advance(link, TOTAL_PEER_CLOSES) < breaks)
		return 0;
	return error_set(err, -EBADMSG, "the target of %s keeps closing the connection, %s: %s",
			 link_nqn(link), "as it does when data is damaged on the wire",
			 "'nvwan stat' there counts the digest errors");
}

/*
 * A target that fails or is cut off falls silent, and refuses for a while once it is back.
 * One whose export is deleted closes its connections in order first.
 */
static int check_exported(struct link *link, bool fetches, struct error *err)
{
	uint64_t patience = fetches ? READD_TIME_FETCH : READD_TIME;

	if (!link->down || link->asked || !link->closed_at ||
	    link->closed_at + AFTERMATH < link->down_since ||
	    monotonic_usec() < link->down_since + patience)
		return 0;
	link->asked = true;
	if (!reconnect_is_denied(&link->reconnect))
		return 0;
	return error_set(err, -ENOENT, "the export %s was removed at its target", link_nqn(link));
}

/* A buffer is gone for good once its host denies it, so there is no use in waiting for a reboot. */
static int check_buffer(struct link *link, struct error *err)
{
	if (!link->down || monotonic_usec() < MAX(link->down_since, link->asked_at) + ASK_INTERVAL)
		return 0;
	if (reconnect_is_denied(&link->reconnect))
		return error_set(err, -ENOENT, "the buffer %s is gone: %s", link_nqn(link),
				 "it was deleted, or its host has rebooted");
	link->asked_at = monotonic_usec();
	return 0;
}

void outage_judge(struct outage *outage, const struct job_status *job, struct error *stop)
{
	uint64_t now = monotonic_usec(), done = job->written + job->verified;
	bool advanced = done > outage->furthest || job->paused || job->metadata_only ||
			job->starved;

	if (now < outage->judged_at + USEC_PER_SEC)
		return;
	outage->judged_at = now;
	outage->furthest = MAX(outage->furthest, done);
	for (struct link *link = outage->links; link && !stop->code; link = link->next) {
		struct totals totals = connection_totals(&link->reconnect.conn);

		if (totals.value[TOTAL_PEER_CLOSES] > link->seen.value[TOTAL_PEER_CLOSES] &&
		    (!link->down || now < link->down_since + AFTERMATH))
			link->closed_at = now;
		link->seen = totals;
		if (advanced)
			link->advanced = totals;
		if (check_digests(link, stop) || check_breaks(link, stop))
			break;
		if (link->is_buffer)
			check_buffer(link, stop);
		else
			check_exported(link, job->fetches, stop);
	}
}

/* "nvwan disconnect" removes the record, which the kernel's giving up does not. */
static bool link_was_lost(const struct link *link)
{
	bool dismissed = link->recorded && !connection_is_saved(link_nqn(link));

	return !dismissed && link->down_at && monotonic_usec() < link->down_at + AFTERMATH;
}

bool outage_took_device(struct outage *outage)
{
	char waiting[JOB_WAITING_MAX];
	bool any = false;

	outage_watch(outage, waiting);
	for (size_t i = 0; i < outage->ends->count; i++) {
		struct endpoint *end = outage->ends->item[i];
		struct link *link = end->failed && endpoint_is_device(end) ? link_of(outage,
										     end) : NULL;

		/* With its device and a lane still there, the error was the drive's own. */
		if (!link || !link_was_lost(link) || (link->live && !endpoint_is_gone(end)))
			continue;
		end->lost = true;
		link->lost = true;
		link->up_at = 0;
		any = true;
	}
	return any;
}

static bool is_superseded(const struct link *link, const struct endpoint *end)
{
	struct strlist devices = {};
	bool found = false;

	controller_devices(link->live_lane, &devices);
	for (size_t i = 0; i < devices.count; i++) {
		const struct generation other = generation_of_device(devices.item[i]);

		found |= generation_supersedes(&other, &end->generation);
	}
	strlist_free(&devices);
	return found;
}

static int link_reopen(const struct outage *outage, struct link *link, struct error *err)
{
	for (size_t i = 0; i < outage->ends->count; i++) {
		struct endpoint *end = outage->ends->item[i];
		int ret;

		if (link_of(outage, end) != link || !endpoint_is_device(end) || end->fd >= 0)
			continue;
		ret = endpoint_reopen(end, err);
		if (ret != -ENODEV) {
			if (ret)
				return ret;
			continue;
		}
		if (monotonic_usec() < link->up_at + SCAN_TIME && !is_superseded(link, end)) {
			error_clear(err);
			return 1;
		}
		return error_set(err, -ESTALE,
				 "%s is back, but no longer has the namespace that %s was",
				 link_nqn(link), end->name);
	}
	link->lost = false;
	link->down_at = monotonic_usec() - AFTERMATH;
	return 0;
}

static int link_recover(const struct outage *outage, struct link *link,
			char waiting[JOB_WAITING_MAX], struct error *err)
{
	struct reconnect *reconnect = &link->reconnect;
	bool weak = link_is_weakened(link);

	for (size_t i = 0; !link->up_at && i < outage->ends->count; i++)
		if (link_of(outage, outage->ends->item[i]) == link &&
		    endpoint_is_device(outage->ends->item[i]))
			endpoint_close(outage->ends->item[i]);

	if (!link->present && !link->recorded)
		error_warn(err, "%s was connected by another tool, and is connected again %s",
			   link_nqn(link), "with nvwan's settings");
	if (reconnect_step(reconnect, !link->present || weak) || !link->live || weak) {
		link->up_at = 0;
		snprintf(waiting, JOB_WAITING_MAX, "connecting again to %.222s%s%.256s",
			 link_nqn(link), *reconnect->failure ? ": " : "", reconnect->failure);
		return 1;
	}
	link->up_at = link->up_at ?: monotonic_usec();
	snprintf(waiting, JOB_WAITING_MAX, "looking for the namespaces of %s", link_nqn(link));
	return link_reopen(outage, link, err);
}

int outage_recover(struct outage *outage, char waiting[JOB_WAITING_MAX], struct error *err)
{
	bool more = false;

	outage_watch(outage, waiting);
	for (struct link *link = outage->links; link; link = link->next) {
		int ret = link->lost ? link_recover(outage, link, waiting, err) : 0;

		if (ret < 0)
			return ret;
		more |= ret;
	}
	return more;
}

static int link_read_uuid(struct link *link, uint32_t nsid, char uuid[FABRIC_UUID_SIZE],
			  struct error *err)
{
	uint64_t deadline = monotonic_usec() + RETURN_TIME;

	while (controller_namespace_uuid(link->live_lane, nsid, uuid, err)) {
		link_look(link, false);
		if (!link->present || monotonic_usec() > deadline)
			return err->code;
		error_clear(err);
		usleep(RETURN_POLL);
	}
	return 0;
}

static bool has_uuid(const struct endpoint *end)
{
	return end->namespace && str_starts(end->namespace, UUID_IDENTITY);
}

int outage_confirm(struct outage *outage, const struct endpoint *end)
{
	struct link *link = link_of(outage, end);
	uint64_t now = monotonic_usec();
	char uuid[FABRIC_UUID_SIZE];
	struct error ignored = {};

	if (!link || !has_uuid(end))
		return 0;
	if (now > link->watched_at + BLIND_TIME)
		link->confirmed_at = 0;
	link->watched_at = now;
	if (link->confirmed_at > link->down_at)
		return 0;
	link_look(link, false);
	if (!link->live || controller_namespace_uuid(link->live_lane, end->nsid, uuid, &ignored))
		return -EAGAIN;
	if (strcmp(end->namespace + strlen(UUID_IDENTITY), uuid))
		return -ESTALE;
	link->confirmed_at = monotonic_usec();
	return 0;
}

int outage_check_identity(const struct outage *outage, const struct endpoint *end,
			  struct error *err)
{
	struct link *link = link_of(outage, end);
	char uuid[FABRIC_UUID_SIZE];

	if (link && check_digests(link, err))
		return err->code;
	if (!link || link->confirmed_at > link->down_at || !has_uuid(end))
		return 0;
	if (link_read_uuid(link, end->nsid, uuid, err))
		return error_set(err, err->code, "cannot confirm that %s is still the same: %s",
				 end->name, err->message);
	if (!strcmp(end->namespace + strlen(UUID_IDENTITY), uuid))
		return 0;
	return error_set(err, -ESTALE, "%s came back with another namespace in the place of %s",
			 link_nqn(link), end->name);
}
