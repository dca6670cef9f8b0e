// SPDX-License-Identifier: GPL-2.0
/* What a job does about connections that go down. */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "copy_plan.h"
#include "copy_remote.h"
#include "outage.h"
#include "redial.h"

/* A connection that was down this recently may be why I/O has failed. */
#define AFTERMATH	(5 * USEC_PER_SEC)
/* For the kernel to find the namespaces of a connection that is up. */
#define SCAN_TIME	(20 * USEC_PER_SEC)
/* For a lane to come back, after a reset that meets the end of a job. */
#define RETURN_TIME	(30 * USEC_PER_SEC)
#define RETURN_POLL	(USEC_PER_SEC / 5)
#define UUID_IDENTITY	"wwid:uuid."

struct link {
	struct link *next;
	struct redial redial;
	bool recorded;		/* nvwan made it */
	uint64_t down_at;	/* when it was last seen reconnecting; 0 if never */
	uint64_t up_at;		/* in a recovery: since when it has been live */
	bool down, lost;
	bool live, present;	/* some lane is; it has any lane at all */
	char live_lane[CONTROLLER_NAME_MAX];
};

struct outage {
	struct copy_set *set;
	struct link *links;
	uint64_t stalled_at;
};

static const char *link_nqn(const struct link *link)
{
	return link->redial.record.nqn;
}

static struct link *link_of(const struct outage *outage, const struct copy_end *end)
{
	struct link *link = outage->links;

	while (link && strcmp(link_nqn(link), end->nqn))
		link = link->next;
	return link;
}

static struct copy_end *end_at(const struct outage *outage, size_t index)
{
	struct copy_plan *plan = &outage->set->plans[index / 2];

	return index % 2 ? &plan->dst : &plan->src;
}

struct outage *outage_start(struct copy_set *set)
{
	struct outage *outage = xzalloc(sizeof(*outage));

	outage->set = set;
	for (size_t i = 0; i < 2 * set->count; i++) {
		const struct copy_end *end = end_at(outage, i);
		struct link *link;

		if (!*end->nqn || link_of(outage, end))
			continue;
		link = xzalloc(sizeof(*link));
		link->recorded = redial_prepare(&link->redial, end->nqn);
		link->next = outage->links;
		outage->links = link;
	}
	return outage;
}

void outage_stop(struct outage *outage)
{
	for (struct link *link; outage && (link = outage->links); free(link)) {
		outage->links = link->next;
		redial_free(&link->redial);
	}
	free(outage);
}

void outage_note_stall(struct outage *outage)
{
	outage->stalled_at = monotonic_usec();
}

static void link_look(struct link *link, const struct controller_list *ctrls, bool stalled)
{
	struct controller again;

	link->live = false;
	link->present = false;
	for (size_t i = 0; i < ctrls->count && !link->live; i++) {
		if (strcmp(ctrls->item[i].nqn, link_nqn(link)))
			continue;
		link->live = controller_is_live(ctrls->item[i].name);
		/* It may be neither live nor down, but being removed since it was listed. */
		link->present |= link->live || controller_get(ctrls->item[i].name, &again);
		str_copy(link->live_lane, ctrls->item[i].name, sizeof(link->live_lane));
	}
	/* One that goes without having been down or stalled was removed on purpose. */
	link->down = !link->live && (link->present || link->down || stalled);
	if (link->down)
		link->down_at = monotonic_usec();
}

bool outage_watch(struct outage *outage, char waiting[JOB_WAITING_MAX])
{
	struct controller_list ctrls = {};
	bool down = false;

	if (outage->links)
		ctrls = controller_list();
	for (struct link *link = outage->links; link; link = link->next) {
		link_look(link, &ctrls, monotonic_usec() < outage->stalled_at + AFTERMATH);
		if (link->down)
			snprintf(waiting, JOB_WAITING_MAX, "reconnecting to %s", link_nqn(link));
		down |= link->down;
	}
	free(ctrls.item);
	return down;
}

/* "nvwan disconnect" removes the record, which the kernel's giving up does not. */
static bool link_was_lost(const struct link *link)
{
	struct strlist records = record_names();
	bool dismissed = link->recorded && !strlist_has(&records, link_nqn(link));

	strlist_free(&records);
	return !dismissed && link->down_at && monotonic_usec() < link->down_at + AFTERMATH;
}

bool outage_took_device(struct outage *outage)
{
	char waiting[JOB_WAITING_MAX];
	bool any = false;

	outage_watch(outage, waiting);
	for (size_t i = 0; i < outage->set->count; i++) {
		const struct copy_end *end = copy_plan_failed_end(&outage->set->plans[i]);
		struct link *link = end && copy_end_is_device(end) ? link_of(outage, end) : NULL;

		/* With its device and a lane still there, the error was the drive's own. */
		if (!link || outage->set->plans[i].abandoned || !link_was_lost(link) ||
		    (link->live && !copy_end_is_gone(end)))
			continue;
		outage->set->plans[i].lost = true;
		link->lost = true;
		link->up_at = 0;
		any = true;
	}
	return any;
}

static int link_reopen(const struct outage *outage, struct link *link, struct error *err)
{
	for (size_t i = 0; i < 2 * outage->set->count; i++) {
		struct copy_end *end = end_at(outage, i);
		int ret;

		if (link_of(outage, end) != link || !copy_end_is_device(end) || end->fd >= 0)
			continue;
		ret = copy_plan_reopen(&outage->set->plans[i / 2], end, err);
		if (ret != -ENODEV) {
			if (ret)
				return ret;
			continue;
		}
		if (monotonic_usec() < link->up_at + SCAN_TIME) {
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
	struct redial *redial = &link->redial;

	for (size_t i = 0; !link->up_at && i < 2 * outage->set->count; i++)
		if (link_of(outage, end_at(outage, i)) == link &&
		    copy_end_is_device(end_at(outage, i)))
			copy_end_close(end_at(outage, i));

	if (!link->present && !link->recorded)
		error_warn(err, "%s was connected by another tool, and is connected again %s",
			   link_nqn(link), "with nvwan's settings and no digests");
	if (redial_step(redial, !link->present) || !link->live) {
		link->up_at = 0;
		snprintf(waiting, JOB_WAITING_MAX, "connecting again to %.222s%s%.256s",
			 link_nqn(link), *redial->failure ? ": " : "", redial->failure);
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
		struct controller_list ctrls = controller_list();

		link_look(link, &ctrls, false);
		free(ctrls.item);
		if (!link->present || monotonic_usec() > deadline)
			return err->code;
		error_clear(err);
		usleep(RETURN_POLL);
	}
	return 0;
}

int outage_check_identity(const struct outage *outage, const struct copy_end *end,
			  struct error *err)
{
	struct link *link = link_of(outage, end);
	char uuid[FABRIC_UUID_SIZE];

	if (!link || !link->down_at || !end->namespace ||
	    !str_starts(end->namespace, UUID_IDENTITY))
		return 0;
	if (link_read_uuid(link, end->nsid, uuid, err))
		return error_set(err, err->code, "cannot confirm that %s is still the same: %s",
				 end->name, err->message);
	if (!strcmp(end->namespace + strlen(UUID_IDENTITY), uuid))
		return 0;
	return error_set(err, -ESTALE, "%s came back with another namespace in the place of %s",
			 link_nqn(link), end->name);
}
