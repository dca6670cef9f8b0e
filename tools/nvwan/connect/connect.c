// SPDX-License-Identifier: GPL-2.0
/* Connects to a subsystem: a lane on each rail now, and the others in the background. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "connect/connect.h"
#include "connect/lane.h"
#include "lib/file.h"

/* One run of connect, under the connection's lock. */
struct attempt {
	const struct connect_options *options;
	struct connect_result *result;
	struct secrets secrets;
	struct connection conn;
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
		  (options->secrets ? 0 :
		   secrets_read(&options->fabric.secret_files, &attempt->secrets, err)) ?:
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
	const struct connection *conn = &attempt->conn;
	/* A client of the service must not borrow what somebody else's secret has opened. */
	bool client = getenv(OPERAND_RESOLVED);
	bool tls = attempt->options->fabric.tls;

	for (size_t i = 0; i < lanes->count; i++) {
		const struct rail *rail = &conn->rails[lanes->item[i].rail];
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
					 conn->nqn, lacks, "disconnect it first");
		if ((adding || client) && ((rail->tls && !tls) || (*has.host && !*given->host) ||
					   (*has.ctrl && !*given->ctrl)))
			return error_set(err, -EEXIST, "%s is connected with TLS or secrets: %s",
					 conn->nqn, adding ? "give the same for a new address" :
					 "give the same to use that connection");
	}
	return 0;
}

static size_t find_rail(const struct connection *conn, const struct rail *rail)
{
	size_t i = 0;

	while (i < conn->rail_count && !rail_equals(&conn->rails[i], rail))
		i++;
	return i;
}

static int enter_route(struct attempt *attempt, const struct route *route, struct error *err)
{
	struct connection *conn = &attempt->conn;
	size_t index = find_rail(conn, &route->rail);
	struct rail *rail = &conn->rails[index];

	if (index == RAILS_MAX)
		return error_set(err, -ENOSPC, "a connection has at most %d rails", RAILS_MAX);
	if (index < conn->rail_count && *route->controller) {
		rail->temporary &= attempt->options->temporary;
		return 0;
	}
	*rail = route->rail;
	rail->temporary = attempt->options->temporary;
	conn->rail_count += index == conn->rail_count;
	return 0;
}

/* Any lane may carry any byte, so --no-digest does not weaken a connection that has digests. */
static bool goes_without_digests(const struct attempt *attempt)
{
	for (size_t i = 0; i < attempt->conn.rail_count; i++)
		if (attempt->conn.rails[i].digests)
			return false;
	return attempt->options->digests.declined;
}

static int plan_digests(struct attempt *attempt, struct error *err)
{
	struct connection *conn = &attempt->conn;
	const struct digest_options *digests = &attempt->options->digests;
	bool without = goes_without_digests(attempt);

	for (size_t i = 0; i < conn->rail_count; i++) {
		struct rail *rail = &conn->rails[i];

		rail->digests = !without && rail_needs_digests(rail);
		rail->no_digest |= without && rail_needs_digests(rail) && !digests->once;
	}
	return digests->declined ? 0 : digest_check_replaceable(conn->nqn, err);
}

/* Every address must answer before any is connected. */
static int plan(struct attempt *attempt, struct error *err)
{
	struct connection *conn = &attempt->conn;
	struct lane_list lanes;
	bool adding = false;
	int ret = connection_load_or_start(attempt->options->fabric.nqn, conn, err);

	attempt->recorded = conn->rail_count;
	ret = ret ?: lane_count_adopt(conn, err);
	for (size_t i = 0; !ret && i < attempt->route_count; i++) {
		ret = route_prepare(attempt->options, i, &attempt->routes[i], err);
		adding |= !*attempt->routes[i].controller;
	}
	lanes_list(conn, &lanes);
	ret = ret ?: check_protection(attempt, &lanes, adding, err);
	for (size_t i = 0; !ret && i < attempt->route_count; i++)
		ret = enter_route(attempt, &attempt->routes[i], err);
	return ret ?: lane_count_check(attempt->options->lanes, conn->rail_count, err) ?:
	       plan_digests(attempt, err) ?: same_target_check_rails(conn, err);
}

/* Returns 0 also for an address that was given twice, and leaves its controller "". */
static int open_route(struct attempt *attempt, struct route *route, struct error *err)
{
	struct connection *conn = &attempt->conn;
	struct rail *rail = &conn->rails[find_rail(conn, &route->rail)];
	struct connect_result *result = attempt->result;
	unsigned int wanted = attempt->options->lanes;
	struct lane lane = {
		.nqn = conn->nqn,
		.rail = rail,
		.secrets = attempt->secrets,
		.role = { .first = true, .alone = wanted == 1 },
		.sized = wanted > 1 && wanted != LANES_AUTO,
	};
	int ret;

	for (size_t i = 0; i < result->made_count; i++)
		if (rail_equals(&result->made[i], rail))
			return 0;
	lane.role.several_rails = conn->rail_count > 1;
	ret = lane_open(&lane, route->controller, err);
	if (ret)
		return ret;
	strlist_add(&result->created, route->controller);
	result->made[result->made_count++] = *rail;
	/* The probe's figure includes the connection manager. This overlaps the kernel's scan. */
	return rail->transport->rdma ? controller_ping(route->controller, &rail->rtt, err) : 0;
}

static int open_routes(struct attempt *attempt, struct error *err)
{
	struct connect_result *result = attempt->result;
	struct connection *conn = &attempt->conn;
	int ret = 0;

	for (size_t i = 0; !ret && i < attempt->route_count; i++)
		if (!*attempt->routes[i].controller)
			ret = open_route(attempt, &attempt->routes[i], err);
	ret = ret ?: same_target_confirm(conn, err);
	for (size_t i = 0; !ret && i < attempt->route_count; i++) {
		const struct route *route = &attempt->routes[i];
		uint64_t rtt = conn->rails[find_rail(conn, &route->rail)].rtt;

		if (!*route->controller)
			continue;
		if (attempt->options->temporary &&
		    !strlist_has(&result->created, route->controller))
			ret = lane_catch_up(route->controller, rtt, err);
		ret = ret ?: lane_wait(route->controller, rtt, &result->devices, err) ?:
		      lane_tune(route->controller, rtt, false, err);
	}
	return ret || attempt->options->digests.declined ? ret : digest_enforce(conn, err);
}

/* Lanes from when there was one rail would be slow to notice that it died. */
static void hasten_keep_alive(const struct attempt *attempt, const struct lane_list *lanes,
			      struct error *err)
{
	for (size_t i = 0; i < lanes->count; i++) {
		const struct lane_state *lane = &lanes->item[i];

		if (!strlist_has(&attempt->result->created, lane->name) &&
		    !lane_hasten(lane->name, &attempt->conn.rails[lane->rail]))
			error_warn(err, "%s keeps its long keep-alive, and will fail over late",
				   lane->name);
	}
}

/* Sets *@missing if lanes remain to be added. */
static int settle(struct attempt *attempt, bool *missing, struct error *err)
{
	struct connect_result *result = attempt->result;
	struct connection *conn = &attempt->conn;
	unsigned int wanted = attempt->options->lanes;
	struct lane_list lanes;
	int ret = 0;

	if (!wanted && result->made_count && (conn->automatic || !attempt->recorded))
		wanted = LANES_AUTO;
	/* What nvme-cli made stays as it is, unless the user asks. */
	if (wanted || attempt->recorded) {
		ret = lane_count_set(conn, wanted, err);
		*missing = true;
	}
	lanes_list(conn, &lanes);
	*missing &= lanes.count < conn->lanes;
	if (!ret && result->made_count && conn->rail_count > 1) {
		hasten_keep_alive(attempt, &lanes, err);
		ret = lanes_share_load(result->created.item[0], err);
	}
	for (size_t i = 0; i < lanes.count; i++)
		strlist_add(&result->controllers, lanes.item[i].name);
	return ret;
}

static void forget_rails(const struct connect_result *result, struct connection *conn)
{
	for (size_t i = 0; i < result->made_count; i++) {
		size_t index = find_rail(conn, &result->made[i]);

		if (index < conn->rail_count)
			memmove(&conn->rails[index], &conn->rails[index + 1],
				(--conn->rail_count - index) * sizeof(*conn->rails));
	}
}

static int undo_locked(struct connect_result *result, struct error *err)
{
	struct controller_list ctrls = controller_list_of(result->nqn);
	struct strlist doomed = {};
	struct error ignored = {};
	struct lane_list lanes;
	struct connection conn;
	int ret;

	for (size_t i = 0; i < ctrls.count; i++)
		for (size_t rail = 0; rail < result->made_count; rail++)
			if (rail_carries(&result->made[rail], &ctrls.item[i]))
				strlist_add(&doomed, ctrls.item[i].name);
	free(ctrls.item);
	ret = controller_delete_all(&doomed, err);
	strlist_free(&doomed);
	if (connection_load(result->nqn, &conn, &ignored)) {
		connection_remove(result->nqn);
		return ret;
	}
	forget_rails(result, &conn);
	lanes_list(&conn, &lanes);
	conn.lanes = MAX(lanes.count, 1);
	return ret ?: connection_save(&conn, err);
}

/* A connection that was there before has other users. */
static int attach_gate(const struct attempt *attempt)
{
	const struct connect_result *result = attempt->result;

	if (!attempt->options->gate || result->made_count < attempt->conn.rail_count)
		return -1;
	return lane_gate_attach(attempt->options->gate, attempt->conn.rails[0].rtt);
}

static int connect_locked(struct attempt *attempt, struct error *err)
{
	struct connect_result *result = attempt->result;
	int lock = connection_lock(result->nqn, err), ret;
	struct error undoing = {};
	bool missing = false;

	if (lock < 0)
		return lock;
	ret = plan(attempt, err) ?: open_routes(attempt, err) ?: settle(attempt, &missing, err);
	if (ret && result->made_count && undo_locked(result, &undoing))
		error_warn(err, "%s", undoing.message);
	connection_unlock(lock);
	result->lanes = attempt->conn.lanes ?: result->controllers.count;
	if (!ret && missing)
		lane_count_fill_later(result->nqn, attach_gate(attempt), err);
	return ret;
}

int connect_run(const struct connect_options *options, struct connect_result *result,
		struct error *err)
{
	struct attempt attempt = { .options = options, .result = result };
	int ret = connect_check(options, err) ?: prepare_routes(&attempt, err);

	*result = (struct connect_result){};
	if (ret)
		return ret;
	str_copy(result->nqn, options->fabric.nqn, sizeof(result->nqn));
	result->made = xzalloc(RAILS_MAX * sizeof(*result->made));
	ret = connect_locked(&attempt, err);
	if (ret)
		connect_result_free(result);
	return ret;
}

int connect_undo(struct connect_result *result, struct error *err)
{
	int ret = 0;

	if (result->made_count) {
		int lock = connection_lock(result->nqn, err);

		ret = lock < 0 ? lock : undo_locked(result, err);
		if (lock >= 0)
			connection_unlock(lock);
	}
	connect_result_free(result);
	return ret;
}

static int protect_locked(const char *nqn, bool digests, struct error *err)
{
	struct connection conn;
	bool recorded;
	int ret = connection_load_or_start(nqn, &conn, err);

	recorded = conn.rail_count;
	ret = ret ?: lane_count_adopt(&conn, err) ?: same_target_check_rails(&conn, err) ?:
	      same_target_confirm(&conn, err);
	if (!ret && digests)
		ret = digest_enforce(&conn, err);
	return ret || !recorded ? ret : connection_save(&conn, err);
}

int connect_protect(const char *nqn, bool digests, struct error *err)
{
	struct error ignored = {};
	struct connection conn;
	int lock, ret;

	digests = digests && digest_is_in_doubt(nqn);
	/* nvme-cli takes names that nvwan refuses, and those can have no record. */
	if (nqn_check_syntax("the connection's name", nqn, &ignored))
		return digests ? error_set(err, -EINVAL, "%s; --no-digest uses it as it is",
					   ignored.message) : 0;
	if (connection_load_or_start(nqn, &conn, &ignored))
		conn.rail_count = 0;
	digests &= !digest_was_declined(&conn);
	if (digests && digest_check_replaceable(nqn, err))
		return err->code;
	/* Only an administrator can ask the targets who they are. */
	if (!digests && (lane_count_adopt(&conn, &ignored) || !same_target_is_in_doubt(&conn) ||
			 fabric_require_admin("that", &ignored)))
		return 0;
	lock = connection_lock(nqn, err);
	if (lock < 0)
		return lock;
	ret = protect_locked(nqn, digests, err);
	connection_unlock(lock);
	return ret;
}

static int release_locked(const char *nqn, struct error *err)
{
	struct connect_result result = {};
	struct error ignored = {};
	struct connection conn;
	int ret = 0;

	if (connection_load(nqn, &conn, &ignored))
		return 0;
	str_copy(result.nqn, nqn, sizeof(result.nqn));
	result.made = xzalloc(RAILS_MAX * sizeof(*result.made));
	for (size_t i = 0; i < conn.rail_count; i++)
		if (conn.rails[i].temporary)
			result.made[result.made_count++] = conn.rails[i];
	if (result.made_count)
		ret = disconnect_check_unused(nqn, err) ?: undo_locked(&result, err);
	connect_result_free(&result);
	return ret;
}

int connect_release(const char *nqn, struct error *err)
{
	int lock = connection_lock(nqn, err), ret;

	if (lock < 0)
		return lock;
	ret = connection_has_users(lock) ? 0 : release_locked(nqn, err);
	connection_unlock(lock);
	return ret;
}

void connect_result_free(struct connect_result *result)
{
	strlist_free(&result->devices);
	strlist_free(&result->controllers);
	strlist_free(&result->created);
	free(result->made);
	*result = (struct connect_result){};
}
