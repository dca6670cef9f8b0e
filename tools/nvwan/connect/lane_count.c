// SPDX-License-Identifier: GPL-2.0
/* Brings a connection to the number of lanes that its user wants. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/wait.h>
#include <syslog.h>
#include <unistd.h>

#include "connect/lane_count.h"
#include "connect/lane_gate.h"
#include "connect/lanes.h"
#include "connect/same_target.h"
#include "lib/child.h"
#include "lib/escape.h"
#include "lib/sysfs.h"
#include "lib/units.h"

#define FILL_ATTEMPTS	4
#define FILL_PAUSE	(3 * USEC_PER_SEC)

int lane_count_parse(const char *text, unsigned int *wish, struct error *err)
{
	uint64_t count = LANES_AUTO;

	if (*wish)
		return error_usage(err, "--lanes may be given only once");
	if (strcmp(text, "auto") &&
	    units_parse("--lanes", text, UNIT_COUNT, 1, LANES_MAX, &count, err))
		return error_usage(err, "--lanes: '%.64s' is neither auto nor 1 to the limit of %d",
				   text, LANES_MAX);
	*wish = count;
	return 0;
}

static int adopt_controller(struct record *record, const struct controller *ctrl,
			    struct error *err)
{
	struct rail *rail = &record->rails[record->rail_count];
	int ret;

	for (size_t i = 0; i < record->rail_count; i++)
		if (rail_carries(&record->rails[i], ctrl))
			return 0;
	if (record->rail_count == RAILS_MAX)
		return error_set(err, -ENOSPC, "a connection has at most %d rails", RAILS_MAX);
	ret = rail_of_controller(ctrl, rail, err);
	if (!ret && controller_is_live(ctrl->name))
		ret = controller_ping(ctrl->name, &rail->rtt, err);
	record->rail_count += !ret;
	return ret;
}

int lane_count_adopt(struct record *record, struct error *err)
{
	struct controller_list ctrls = controller_list_of(record->nqn);
	const struct transport *transport;
	struct error ignored = {};
	int ret = 0;

	for (size_t i = 0; !ret && i < ctrls.count; i++)
		if (!transport_find(ctrls.item[i].transport, &transport, &ignored))
			ret = adopt_controller(record, &ctrls.item[i], err);
	free(ctrls.item);
	return ret;
}

int lane_count_check(unsigned int wish, size_t rails, struct error *err)
{
	if (wish == LANES_UNSAID || wish == LANES_AUTO)
		return 0;
	if (wish < rails)
		return error_usage(err, "--lanes %u is too few: each of the %zu rails needs one",
				   wish, rails);
	if (wish > rails && !controller_has_multipath())
		return error_set(err, -EOPNOTSUPP, "lanes need NVMe multipath, which is off: %s",
				 "see nvme_core.multipath");
	return 0;
}

static void want_automatic(struct record *record, struct error *err)
{
	unsigned int count = 0;

	for (size_t i = 0; i < record->rail_count; i++)
		count += rail_starting_lanes(&record->rails[i]);
	record->automatic = controller_has_multipath();
	record->lanes = record->automatic ? MIN(count, LANES_MAX) : record->rail_count;
	if (!record->automatic && count > record->lanes)
		error_warn(err, "NVMe multipath is off (nvme_core.multipath): %s",
			   "there will be no further lanes");
}

/* One that does not work, or else the newest on the rail that has most. */
static const char *least_missed(const struct lane_list *lanes)
{
	const struct lane_state *worst = NULL;
	unsigned int worst_rank = 0;

	for (size_t i = 0; i < lanes->count; i++) {
		const struct lane_state *lane = &lanes->item[i];
		unsigned int peers = lanes_on_rail(lanes, lane->rail);
		unsigned int rank = peers + (!lane->live && peers > 1 ? LANES_MAX : 0);

		if (rank >= worst_rank) {
			worst = lane;
			worst_rank = rank;
		}
	}
	return worst->name;
}

int lane_count_set(struct record *record, unsigned int wish, struct error *err)
{
	struct lane_list lanes;
	int ret;

	lanes_list(record, &lanes);
	if (wish == LANES_AUTO) {
		want_automatic(record, err);
	} else if (wish != LANES_UNSAID) {
		record->automatic = false;
		record->lanes = wish;
	}
	/* Only a number takes lanes away. */
	if (wish == LANES_AUTO || wish == LANES_UNSAID)
		record->lanes = MAX(record->lanes, lanes.count);
	*record->trouble = '\0';
	ret = record_save(record, err);
	for (; !ret && lanes.count > record->lanes; lanes_list(record, &lanes))
		ret = lanes_drop(record, least_missed(&lanes), err);
	return ret;
}

/* Returns 1 after adding a lane, and 0 if none is missing. */
static int add_missing(struct record *record, struct strlist *added, struct error *err)
{
	char name[CONTROLLER_NAME_MAX];
	struct error ignored = {};
	struct lane_list lanes;
	int rail, ret;

	lanes_list(record, &lanes);
	rail = lanes_next_rail(record, &lanes);
	if (lanes.count >= record->lanes || rail < 0)
		return 0;
	ret = lanes_add(record, rail, name, err);
	if (ret)
		error_set(err, ret, "only %zu of %u lanes: %s", lanes.count, record->lanes,
			  err->message);
	if (ret || *record->trouble) {
		str_copy(record->trouble, ret ? err->message : "", sizeof(record->trouble));
		record_save(record, &ignored);
	}
	if (ret)
		return ret;
	strlist_add(added, name);
	/* nvme-cli takes no lock, and may have disconnected the others meanwhile. */
	lanes_list(record, &lanes);
	return lanes.count == 1 ? controller_delete(name, err) : 1;
}

/* Gives up the lock after each lane, so that the wish can change or the connection end. */
static int fill(const char *nqn, int leash, struct error *err)
{
	struct strlist added = {};
	struct error later = {};
	struct record record;
	int ret;

	do {
		int lock;

		leash_await(leash);
		lock = record_lock(nqn, true, err);
		ret = lock < 0 ? lock : record_load(nqn, &record, err);
		if (!ret)
			ret = add_missing(&record, &added, err);
		else if (ret == -ENOENT)
			ret = 0;
		if (lock >= 0)
			record_unlock(lock);
	} while (ret > 0);
	if (added.count && lanes_settle(&record, &added, ret ? &later : err) && !ret)
		ret = err->code;
	strlist_free(&added);
	return ret;
}

static int fill_patiently(const char *nqn, int leash)
{
	struct error err = {};

	for (int attempt = 1; fill(nqn, leash, &err); attempt++) {
		if (attempt == FILL_ATTEMPTS) {
			syslog(LOG_DAEMON | LOG_WARNING, "%s", escape_text(err.message));
			return EXIT_FAILURE;
		}
		sleep_usec(FILL_PAUSE);
	}
	return EXIT_SUCCESS;
}

void lane_count_fill_later(const char *nqn, int leash, struct error *err)
{
	pid_t child = fork();
	int status = 0;

	if (!child) {
		background_enter(leash);
		child = fork();
		_exit(child ? child < 0 : fill_patiently(nqn, leash < 0 ? -1 : BACKGROUND_FD));
	}
	while (child > 0 && waitpid(child, &status, 0) < 0 && errno == EINTR)
		continue;
	if (child < 0 || status)
		error_warn(err, "cannot fork to add lanes: 'nvwan tune --lanes' adds them");
}

/* Without an option, a connection that was made with --no-digest stays without. */
static int change_digests(struct record *record, const struct digest_options *digests,
			  struct error *err)
{
	for (size_t i = 0; i < record->rail_count; i++) {
		struct rail *rail = &record->rails[i];

		if (transport_check(rail->transport, digests->asked, false, err))
			return err->code;
		rail->no_digest |= digests->declined && !rail->digests && rail_needs_digests(rail);
	}
	if (digests->declined || (!digests->asked && digest_was_declined(record)))
		return 0;
	return digest_check_replaceable(record->nqn, err) ?: digest_enforce(record, err);
}

static int change_locked(const char *nqn, unsigned int wish, const struct digest_options *digests,
			 struct error *err)
{
	struct record record;
	int ret = record_load_or_start(nqn, &record, err);

	ret = ret ?: lane_count_adopt(&record, err);
	if (!ret && !record.rail_count)
		ret = error_set(err, -ENOENT, "%s is not connected over TCP or RDMA", nqn);
	return ret ?: lane_count_check(wish, record.rail_count, err) ?:
	       same_target_check_rails(&record, err) ?: same_target_confirm(&record, err) ?:
	       change_digests(&record, digests, err) ?: lane_count_set(&record, wish, err);
}

int lane_count_change(const char *nqn, unsigned int wish, const struct digest_options *digests,
		      struct error *err)
{
	int lock, ret;

	if (nqn_check_syntax("the connection's name", nqn, err))
		return error_set(err, -EINVAL, "%s", err->message);
	lock = record_lock(nqn, true, err);
	if (lock < 0)
		return lock;
	ret = change_locked(nqn, wish, digests, err);
	record_unlock(lock);
	return ret ?: fill(nqn, -1, err);
}
