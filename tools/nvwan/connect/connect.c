// SPDX-License-Identifier: GPL-2.0
/* Connects to a subsystem: a lane on each rail now, and the others in the background. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "connect/lane.h"
#include "connect/lanes.h"
#include "connect/route.h"
#include "connect/same_target.h"
#include "lib/operand.h"

/* One run of connect, under the connection's lock. */
struct attempt {
	const struct connect_options *options;
	struct connection *conn;
	struct secrets secrets;
	struct record record;
	size_t recorded;	/* how many rails the record came with */
	size_t route_count;
	struct route routes[RAILS_MAX];
};

int connect_check(const struct connect_options *options, struct error *err)
{
	size_t peers = options->fabric.addresses.count, sources = options->sources.count;
	const struct transport *transport;

	if (!peers)
		return error_usage(err, "-a ADDR is required");
	if (MAX(peers, sources) > RAILS_MAX)
		return error_usage(err, "at most %d addresses may be given", RAILS_MAX);
	if (sources > 1 && peers > 1 && sources != peers)
		return error_usage(err, "give -w once, or once for each -a");
	if (options->hostnqn && nqn_check("-q", options->hostnqn, err))
		return err->code;
	return nqn_check_subsystem(options->fabric.nqn, err) ?:
	       transport_find(options->fabric.transport, &transport, err) ?:
	       digest_check_options(&options->digests, err) ?:
	       transport_check(transport, options->digests.asked, options->fabric.tls, err);
}

static int prepare_routes(struct attempt *attempt, struct error *err)
{
	const struct connect_options *options = attempt->options;
	struct rail rail = { .tls = options->fabric.tls };
	int ret = transport_find(options->fabric.transport, &rail.transport, err) ?:
		  fabric_require_admin("connect", err) ?:
		  secrets_read(&options->fabric.secret_files, &attempt->secrets, err) ?:
		  fabric_load(rail.transport->host_module, err) ?:
		  host_identify(options->hostnqn, &rail.host, err);

	if (options->secrets)
		attempt->secrets = *options->secrets;
	rail.host_secret = *attempt->secrets.host;
	rail.ctrl_secret = *attempt->secrets.ctrl;
	attempt->route_count = MAX(options->fabric.addresses.count, options->sources.count);
	for (size_t i = 0; i < attempt->route_count; i++)
		attempt->routes[i].rail = rail;
	return ret;
}

/* Any lane may carry any byte, so the weakest decides. A new rail may not be weaker either. */
static int check_protection(const struct attempt *attempt, const struct lane_list *lanes,
			    bool adding, struct error *err)
{
	const struct secrets *given = &attempt->secrets;
	const struct record *record = &attempt->record;
	/* A client of the service must not borrow what somebody else's secret has opened. */
	bool client = getenv(OPERAND_RESOLVED);
	bool tls = attempt->options->fabric.tls;

	for (size_t i = 0; i < lanes->count; i++) {
		const struct rail *rail = &record->rails[lanes->item[i].rail];
		const char *lacks = NULL;
		struct secrets has;

		controller_secrets(lanes->item[i].name, &has);
		if (tls && !rail->tls)
			lacks = "TLS";
		if ((*given->host && strcmp(given->host, has.host)) ||
		    (*given->ctrl && strcmp(given->ctrl, has.ctrl)))
			lacks = "that secret";
		if (lacks)
			return error_set(err, -EEXIST, "%s is already connected without %s: %s",
					 record->nqn, lacks, "disconnect it first");
		if ((adding || client) && ((rail->tls && !tls) || (*has.host && !*given->host) ||
					   (*has.ctrl && !*given->ctrl)))
			return error_set(err, -EEXIST, "%s is connected with TLS or secrets: %s",
					 record->nqn, client ? "a URL cannot use that connection" :
					 "give the same for a new address");
	}
	return 0;
}

static size_t find_rail(const struct record *record, const struct rail *rail)
{
	size_t i = 0;

	while (i < record->rail_count && !rail_equals(&record->rails[i], rail))
		i++;
	return i;
}

static int enter_route(struct attempt *attempt, const struct route *route, struct error *err)
{
	struct record *record = &attempt->record;
	size_t index = find_rail(record, &route->rail);
	struct rail *rail = &record->rails[index];

	if (index == RAILS_MAX)
		return error_set(err, -ENOSPC, "a connection has at most %d rails", RAILS_MAX);
	if (index < record->rail_count && *route->controller) {
		rail->temporary &= attempt->options->temporary;
		return 0;
	}
	*rail = route->rail;
	rail->temporary = attempt->options->temporary;
	record->rail_count += index == record->rail_count;
	return 0;
}

/* Any lane may carry any byte, so --no-digest does not weaken a connection that has digests. */
static bool goes_without_digests(const struct attempt *attempt)
{
	for (size_t i = 0; i < attempt->record.rail_count; i++)
		if (attempt->record.rails[i].digests)
			return false;
	return attempt->options->digests.declined;
}

static int plan_digests(struct attempt *attempt, struct error *err)
{
	struct record *record = &attempt->record;
	const struct digest_options *digests = &attempt->options->digests;
	bool without = goes_without_digests(attempt);

	for (size_t i = 0; i < record->rail_count; i++) {
		struct rail *rail = &record->rails[i];

		rail->digests = !without && rail_needs_digests(rail);
		rail->no_digest |= without && rail_needs_digests(rail) && !digests->once;
	}
	return digests->declined ? 0 : digest_check_replaceable(record->nqn, err);
}

/* Every address must answer before any is connected. */
static int plan(struct attempt *attempt, struct error *err)
{
	struct record *record = &attempt->record;
	struct lane_list lanes;
	bool adding = false;
	int ret = record_load_or_start(attempt->options->fabric.nqn, record, err);

	attempt->recorded = record->rail_count;
	ret = ret ?: lane_count_adopt(record, err);
	for (size_t i = 0; !ret && i < attempt->route_count; i++) {
		ret = route_prepare(attempt->options, i, &attempt->routes[i], err);
		adding |= !*attempt->routes[i].controller;
	}
	lanes_list(record, &lanes);
	ret = ret ?: check_protection(attempt, &lanes, adding, err);
	for (size_t i = 0; !ret && i < attempt->route_count; i++)
		ret = enter_route(attempt, &attempt->routes[i], err);
	return ret ?: lane_count_check(attempt->options->lanes, record->rail_count, err) ?:
	       plan_digests(attempt, err) ?: same_target_check_rails(record, err);
}

/* Returns 0 also for an address that was given twice, and leaves its controller "". */
static int open_route(struct attempt *attempt, struct route *route, struct error *err)
{
	struct record *record = &attempt->record;
	struct rail *rail = &record->rails[find_rail(record, &route->rail)];
	struct connection *conn = attempt->conn;
	unsigned int wish = attempt->options->lanes;
	struct lane lane = {
		.nqn = record->nqn,
		.rail = rail,
		.secrets = attempt->secrets,
		.role = { .first = true, .alone = wish == 1 },
		.sized = wish > 1 && wish != LANES_AUTO,
	};
	int ret;

	for (size_t i = 0; i < conn->made_count; i++)
		if (rail_equals(&conn->made[i], rail))
			return 0;
	lane.role.several_rails = record->rail_count > 1;
	ret = lane_open(&lane, route->controller, err);
	if (ret)
		return ret;
	strlist_add(&conn->created, route->controller);
	conn->made[conn->made_count++] = *rail;
	/* The probe's figure includes the connection manager. This overlaps the kernel's scan. */
	return rail->transport->rdma ? controller_ping(route->controller, &rail->rtt, err) : 0;
}

static int open_routes(struct attempt *attempt, struct error *err)
{
	struct connection *conn = attempt->conn;
	struct record *record = &attempt->record;
	int ret = 0;

	for (size_t i = 0; !ret && i < attempt->route_count; i++)
		if (!*attempt->routes[i].controller)
			ret = open_route(attempt, &attempt->routes[i], err);
	ret = ret ?: same_target_confirm(record, err);
	for (size_t i = 0; !ret && i < attempt->route_count; i++) {
		const struct route *route = &attempt->routes[i];
		uint64_t rtt = record->rails[find_rail(record, &route->rail)].rtt;

		if (!*route->controller)
			continue;
		if (attempt->options->temporary && !strlist_has(&conn->created, route->controller))
			ret = lane_catch_up(route->controller, rtt, err);
		ret = ret ?: lane_wait(route->controller, rtt, &conn->devices, err) ?:
		      lane_tune(route->controller, rtt, false, err);
	}
	return ret || attempt->options->digests.declined ? ret : digest_enforce(record, err);
}

/* Lanes from when there was one rail would be slow to notice that it died. */
static void hasten_keep_alive(const struct attempt *attempt, const struct lane_list *lanes,
			      struct error *err)
{
	for (size_t i = 0; i < lanes->count; i++) {
		const struct lane_state *lane = &lanes->item[i];

		if (!strlist_has(&attempt->conn->created, lane->name) &&
		    !lane_hasten(lane->name, &attempt->record.rails[lane->rail]))
			error_warn(err, "%s keeps its long keep-alive, and will fail over late",
				   lane->name);
	}
}

/* Sets *@missing if lanes remain to be added. */
static int settle(struct attempt *attempt, bool *missing, struct error *err)
{
	struct connection *conn = attempt->conn;
	struct record *record = &attempt->record;
	unsigned int wish = attempt->options->lanes;
	struct lane_list lanes;
	int ret = 0;

	if (!wish && conn->made_count && (record->automatic || !attempt->recorded))
		wish = LANES_AUTO;
	/* What nvme-cli made stays as it is, unless the user asks. */
	if (wish || attempt->recorded) {
		ret = lane_count_set(record, wish, err);
		*missing = true;
	}
	lanes_list(record, &lanes);
	*missing &= lanes.count < record->lanes;
	if (!ret && conn->made_count && record->rail_count > 1) {
		hasten_keep_alive(attempt, &lanes, err);
		ret = lanes_share_load(conn->created.item[0], err);
	}
	for (size_t i = 0; i < lanes.count; i++)
		strlist_add(&conn->controllers, lanes.item[i].name);
	return ret;
}

static void forget_rails(const struct connection *conn, struct record *record)
{
	for (size_t i = 0; i < conn->made_count; i++) {
		size_t index = find_rail(record, &conn->made[i]);

		if (index < record->rail_count)
			memmove(&record->rails[index], &record->rails[index + 1],
				(--record->rail_count - index) * sizeof(*record->rails));
	}
}

static int undo_locked(struct connection *conn, struct error *err)
{
	struct controller_list ctrls = controller_list_of(conn->nqn);
	struct strlist doomed = {};
	struct error ignored = {};
	struct lane_list lanes;
	struct record record;
	int ret;

	for (size_t i = 0; i < ctrls.count; i++)
		for (size_t rail = 0; rail < conn->made_count; rail++)
			if (rail_carries(&conn->made[rail], &ctrls.item[i]))
				strlist_add(&doomed, ctrls.item[i].name);
	free(ctrls.item);
	ret = controller_delete_all(&doomed, err);
	strlist_free(&doomed);
	if (record_load(conn->nqn, &record, &ignored)) {
		record_remove(conn->nqn);
		return ret;
	}
	forget_rails(conn, &record);
	lanes_list(&record, &lanes);
	record.lanes = MAX(lanes.count, 1);
	return ret ?: record_save(&record, err);
}

/* A connection that was there before has other users. */
static int tie_leash(const struct attempt *attempt)
{
	const struct connection *conn = attempt->conn;

	if (!attempt->options->leash || conn->made_count < attempt->record.rail_count)
		return -1;
	return leash_tie(attempt->options->leash, attempt->record.rails[0].rtt);
}

static int connect_locked(struct attempt *attempt, struct error *err)
{
	struct connection *conn = attempt->conn;
	int lock = record_lock(conn->nqn, true, err), ret;
	struct error undoing = {};
	bool missing = false;

	if (lock < 0)
		return lock;
	ret = plan(attempt, err) ?: open_routes(attempt, err) ?: settle(attempt, &missing, err);
	if (ret && conn->made_count && undo_locked(conn, &undoing))
		error_warn(err, "%s", undoing.message);
	record_unlock(lock);
	conn->lanes = attempt->record.lanes ?: conn->controllers.count;
	if (!ret && missing)
		lane_count_fill_later(conn->nqn, tie_leash(attempt), err);
	return ret;
}

int connect_run(const struct connect_options *options, struct connection *conn, struct error *err)
{
	struct attempt attempt = { .options = options, .conn = conn };
	int ret = connect_check(options, err) ?: prepare_routes(&attempt, err);

	*conn = (struct connection){};
	if (ret)
		return ret;
	str_copy(conn->nqn, options->fabric.nqn, sizeof(conn->nqn));
	conn->made = xzalloc(RAILS_MAX * sizeof(*conn->made));
	ret = connect_locked(&attempt, err);
	if (ret)
		connection_free(conn);
	return ret;
}

int connect_undo(struct connection *conn, struct error *err)
{
	int ret = 0;

	if (conn->made_count) {
		int lock = record_lock(conn->nqn, true, err);

		ret = lock < 0 ? lock : undo_locked(conn, err);
		if (lock >= 0)
			record_unlock(lock);
	}
	connection_free(conn);
	return ret;
}

static int protect_locked(const char *nqn, bool digests, struct error *err)
{
	struct record record;
	bool recorded;
	int ret = record_load_or_start(nqn, &record, err);

	recorded = record.rail_count;
	ret = ret ?: lane_count_adopt(&record, err) ?: same_target_check_rails(&record, err) ?:
	      same_target_confirm(&record, err);
	if (!ret && digests)
		ret = digest_enforce(&record, err);
	return ret || !recorded ? ret : record_save(&record, err);
}

int connect_protect(const char *nqn, bool digests, struct error *err)
{
	struct error ignored = {};
	struct record record;
	int lock, ret;

	digests = digests && digest_is_in_doubt(nqn);
	/* nvme-cli takes names that nvwan refuses, and those can have no record. */
	if (nqn_check_syntax("the connection's name", nqn, &ignored))
		return digests ? error_set(err, -EINVAL, "%s; --no-digest uses it as it is",
					   ignored.message) : 0;
	if (record_load_or_start(nqn, &record, &ignored))
		record.rail_count = 0;
	digests &= !digest_was_declined(&record);
	if (digests && digest_check_replaceable(nqn, err))
		return err->code;
	/* Only an administrator can ask the targets who they are. */
	if (!digests && (lane_count_adopt(&record, &ignored) || !same_target_is_in_doubt(&record) ||
			 fabric_require_admin("that", &ignored)))
		return 0;
	lock = record_lock(nqn, true, err);
	if (lock < 0)
		return lock;
	ret = protect_locked(nqn, digests, err);
	record_unlock(lock);
	return ret;
}

static int release_locked(const char *nqn, struct error *err)
{
	struct connection conn = {};
	struct error ignored = {};
	struct record record;
	int ret = 0;

	if (record_load(nqn, &record, &ignored))
		return 0;
	str_copy(conn.nqn, nqn, sizeof(conn.nqn));
	conn.made = xzalloc(RAILS_MAX * sizeof(*conn.made));
	for (size_t i = 0; i < record.rail_count; i++)
		if (record.rails[i].temporary)
			conn.made[conn.made_count++] = record.rails[i];
	if (conn.made_count)
		ret = disconnect_check_unused(nqn, err) ?: undo_locked(&conn, err);
	connection_free(&conn);
	return ret;
}

int connect_release(const char *nqn, struct error *err)
{
	int lock = record_lock(nqn, true, err), ret;

	if (lock < 0)
		return lock;
	ret = record_has_users(lock) ? 0 : release_locked(nqn, err);
	record_unlock(lock);
	return ret;
}

void connection_free(struct connection *conn)
{
	strlist_free(&conn->devices);
	strlist_free(&conn->controllers);
	strlist_free(&conn->created);
	free(conn->made);
	*conn = (struct connection){};
}
