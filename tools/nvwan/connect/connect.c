// SPDX-License-Identifier: GPL-2.0
/*
 * Connects to a subsystem. The first lane of each rail is connected at once, and a background
 * process adds the others. This file also removes the rails that were made for a job.
 */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <uapi/nvwan.h>

#include "connect/connect.h"
#include "connect/lane.h"
#include "lib/caller.h"
#include "lib/file.h"

/* One run of connect, under the connection's lock. */
struct attempt {
	const struct connect_options *options;
	struct connect_result *result;
	struct secrets secrets;
	struct connection conn;
	bool was_saved;		/* nvwan had saved the connection before this run */
	bool keeps_lanes;	/* a job has joined a connection that was made to stay */
	unsigned int lanes;	/* the count to apply; or LANES_UNSET */
	size_t request_count;
	struct rail_request requests[RAILS_MAX];
};

static size_t count_rails(const struct connect_options *options)
{
	return MAX(options->fabric.addresses.count,
		   MAX(options->sources.count, options->interfaces.count));
}

static bool fits_rails(const struct connect_options *options, const struct strlist *given)
{
	return given->count <= 1 || given->count == count_rails(options);
}

int connect_check(const struct connect_options *options, struct error *err)
{
	const struct transport *transport;

	if (!options->fabric.addresses.count)
		return error_usage(err, "-a ADDR is required");
	if (count_rails(options) > RAILS_MAX)
		return error_usage(err, "at most %d addresses may be given", RAILS_MAX);
	if (!fits_rails(options, &options->fabric.addresses) ||
	    !fits_rails(options, &options->sources) || !fits_rails(options, &options->interfaces))
		return error_usage(err, "give each of -a, -w and -f once, or once for each rail");
	if (transport_find(options->fabric.transport, &transport, err))
		return err->code;
	if (transport->rdma && options->interfaces.count)
		return error_usage(err, "-f is for TCP: over RDMA, choose the interface with -w");
	for (size_t i = 0; i < options->interfaces.count; i++)
		if (origin_check_name(options->interfaces.item[i], err))
			return err->code;
	if (options->no_tls &&
	    (!(options->fabric.secret_files.key || options->secrets) || options->fabric.tls))
		return error_usage(err, "--no-tls needs --key, and does not go with --tls");
	if (options->fabric.secret_files.key && options->fabric.secret_files.host)
		return error_usage(err, "--key does not go with " SECRET_HOST_OPTION);
	if (options->hostnqn && nqn_check("-q", options->hostnqn, err))
		return err->code;
	return nqn_check_subsystem(options->fabric.nqn, err) ?:
	       digest_check_options(&options->digests, err) ?:
	       transport_check(transport, options->digests.asked, options->fabric.tls, err);
}

static void derive_from_key(struct secrets *secrets, const struct connect_options *options,
			    const struct rail *rail)
{
	if (options->no_tls || rail->transport->rdma)
		key_to_secret(&secrets->key, secrets->host);
	else
		secrets->psk = psk_derive(&secrets->key, rail->host.nqn, options->fabric.nqn,
					  PSK_STANDARD);
}

int connect_identify(const struct connect_options *options, struct rail *rail,
		     struct secrets *secrets, struct error *err)
{
	int ret = transport_find(options->fabric.transport, &rail->transport, err) ?:
		  fabric_require_admin("connect", err);

	if (options->secrets)
		*secrets = *options->secrets;
	else if (!ret)
		ret = secrets_read(&options->fabric.secret_files, secrets, err);
	ret = ret ?: fabric_load(rail->transport->host_module, err) ?:
	      host_identify(options->hostnqn, &rail->host, err);
	if (!ret && secrets->has_key)
		derive_from_key(secrets, options, rail);
	rail->keyed = *secrets->psk.identity;
	rail->tls = options->fabric.tls || rail->keyed;
	rail->host_secret = *secrets->host;
	rail->ctrl_secret = *secrets->ctrl;
	return ret;
}

static int prepare_requests(struct attempt *attempt, struct error *err)
{
	struct rail rail = { .tos = attempt->options->tos };
	int ret = connect_identify(attempt->options, &rail, &attempt->secrets, err);

	attempt->request_count = count_rails(attempt->options);
	for (size_t i = 0; i < attempt->request_count; i++)
		attempt->requests[i].rail = rail;
	return ret;
}

/*
 * Refuses an existing connection whose TLS or secrets differ from those asked for. Any lane may
 * carry any byte, so every lane must have the protection, and a new rail may not have less.
 */
static int check_protection(const struct attempt *attempt, const struct lane_list *lanes,
			    bool adding, struct error *err)
{
	const struct secrets *given = &attempt->secrets;
	const struct connection *conn = &attempt->conn;
	/* A client of the service must not use a connection that another's secret opened. */
	bool client = getenv(OPERAND_RESOLVED) || caller_get();
	bool tls = attempt->requests->rail.tls;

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
		if (*given->psk.identity && strcmp(given->psk.identity, has.psk.identity))
			lacks = "that key";
		if (lacks)
			return error_set(err, -EEXIST, "%s is already connected without %s: %s",
					 conn->nqn, lacks, "disconnect it first");
		if ((adding || client) && ((rail->tls && !tls) || (*has.host && !*given->host) ||
					   (*has.ctrl && !*given->ctrl) ||
					   (rail->keyed && !*given->psk.identity)))
			return error_set(err, -EEXIST, "%s is connected with TLS or secrets: %s",
					 conn->nqn, adding ? "give the same for a new address" :
					 "give the same to use that connection");
	}
	return 0;
}

/* Any lane may carry any byte, so a user shares a connection with nobody. */
static int check_owner(const struct attempt *attempt, const struct lane_list *lanes,
		       struct error *err)
{
	const char *own = attempt->requests->rail.host.nqn;
	const struct connection *conn = &attempt->conn;

	for (size_t i = 0; i < lanes->count; i++) {
		const char *other = conn->rails[lanes->item[i].rail].host.nqn;

		if (strcmp(own, other) &&
		    (str_starts(own, NVWAN_NQN_PRIVATE) || str_starts(other, NVWAN_NQN_PRIVATE)))
			return error_set(err, -EBUSY, "%s is connected for another user",
					 conn->nqn);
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

static int add_rail(struct attempt *attempt, const struct rail_request *request, struct error *err)
{
	struct connection *conn = &attempt->conn;
	size_t index = find_rail(conn, &request->rail);
	struct rail *rail = &conn->rails[index];

	if (index == RAILS_MAX)
		return error_set(err, -ENOSPC, "a connection has at most %d rails", RAILS_MAX);
	if (index < conn->rail_count && *request->controller) {
		rail->temporary &= attempt->options->temporary;
		return 0;
	}
	*rail = request->rail;
	rail->temporary = attempt->options->temporary;
	if (index == conn->rail_count)
		conn->rail_count++;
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

/* A job's options must not outlast it, so it leaves the lanes of a lasting connection alone. */
static void plan_lanes(struct attempt *attempt, struct error *err)
{
	const struct connection *conn = &attempt->conn;

	for (size_t i = 0; i < conn->rail_count; i++)
		attempt->keeps_lanes |= attempt->options->temporary && !conn->rails[i].temporary;
	attempt->lanes = attempt->options->lanes;
	if (!attempt->keeps_lanes || attempt->lanes == LANES_UNSET)
		return;
	if (attempt->lanes != (conn->automatic ? LANES_AUTO : conn->lanes))
		error_warn(err, "%s was connected to stay, and keeps its lanes: %s", conn->nqn,
			   "'nvwan tune --lanes' changes them");
	attempt->lanes = LANES_UNSET;
}

static bool asks_for_interface(const struct attempt *attempt, const char *name)
{
	for (size_t i = 0; i < attempt->request_count; i++) {
		const struct rail_request *request = &attempt->requests[i];

		if (!request->is_bound || !strcmp(request->rail.from.interface, name))
			return true;
	}
	return false;
}

/* Any lane may carry any byte, so other lanes would take a job out of its interface or VRF. */
static int check_interfaces(const struct attempt *attempt, const struct lane_list *lanes,
			    struct error *err)
{
	const struct connection *conn = &attempt->conn;

	for (size_t i = 0; i < lanes->count && !attempt->options->restores; i++) {
		const char *name = conn->rails[lanes->item[i].rail].from.interface;

		if (asks_for_interface(attempt, name))
			continue;
		name = *name ? name : "whatever the route is";
		if (attempt->options->temporary)
			return error_set(err, -EEXIST, "%s is already connected through %s: %s",
					 conn->nqn, name, "disconnect it first");
		error_warn(err, "%s also has lanes through %s, which go on carrying its data",
			   conn->nqn, name);
		break;
	}
	return 0;
}

/* Works out the connection's rails, and checks that every address answers before any is used. */
static int plan(struct attempt *attempt, struct error *err)
{
	struct connection *conn = &attempt->conn;
	struct lane_list lanes;
	bool adding = false;
	int ret = connection_load_or_start(attempt->options->fabric.nqn, conn, err);

	attempt->was_saved = conn->rail_count > 0;
	ret = ret ?: connection_adopt_controllers(conn, err);
	lanes_list(conn, &lanes);
	ret = ret ?: check_owner(attempt, &lanes, err);
	for (size_t i = 0; !ret && i < attempt->request_count; i++) {
		ret = rail_request_resolve(attempt->options, i, &attempt->requests[i], err);
		adding |= !*attempt->requests[i].controller;
	}
	ret = ret ?: check_protection(attempt, &lanes, adding, err) ?:
	      check_interfaces(attempt, &lanes, err);
	for (size_t i = 0; !ret && i < attempt->request_count; i++)
		ret = add_rail(attempt, &attempt->requests[i], err);
	if (ret)
		return ret;
	plan_lanes(attempt, err);
	return lane_count_check(attempt->lanes, conn->rail_count, err) ?:
	       plan_digests(attempt, err) ?: same_target_check_rails(conn, err);
}

/* Returns 0 also for an address that was given twice, and leaves its controller "". */
static int open_first_lane(struct attempt *attempt, struct rail_request *request, struct error *err)
{
	struct connection *conn = &attempt->conn;
	struct rail *rail = &conn->rails[find_rail(conn, &request->rail)];
	struct connect_result *result = attempt->result;
	unsigned int wanted = attempt->lanes;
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
	ret = lane_open(&lane, request->controller, err);
	if (ret)
		return ret;
	/*
	 * An RDMA probe's round trip includes the connection manager's delay, so measure it again.
	 * That costs no time, because the kernel is still scanning the namespaces.
	 */
	if (rail->transport->rdma)
		ret = controller_ping(request->controller, &rail->rtt, err);
	strlist_add(&result->created, request->controller);
	result->made[result->made_count++] = *rail;
	return ret;
}

static int check_old_lane(const struct attempt *attempt, const struct rail_request *request,
			  struct error *err)
{
	uint64_t rtt = attempt->conn.rails[find_rail(&attempt->conn, &request->rail)].rtt;
	const char *name = request->controller;

	if (attempt->options->temporary && lane_rescan(name, rtt, err))
		return err->code;
	return lane_wait(name, rtt, &attempt->result->devices, err) ?:
	       lane_tune(name, rtt, false, err);
}

/* The new lanes are left to connect_await(), so that more can be connected during their scan. */
static int open_first_lanes(struct attempt *attempt, struct error *err)
{
	const struct strlist *created = &attempt->result->created;
	struct connection *conn = &attempt->conn;
	int ret = 0;

	for (size_t i = 0; !ret && i < attempt->request_count; i++)
		if (!*attempt->requests[i].controller)
			ret = open_first_lane(attempt, &attempt->requests[i], err);
	ret = ret ?: same_target_confirm(conn, err);
	for (size_t i = 0; !ret && i < attempt->request_count; i++) {
		const struct rail_request *request = &attempt->requests[i];

		if (*request->controller && !strlist_has(created, request->controller))
			ret = check_old_lane(attempt, request, err);
	}
	return ret || attempt->options->digests.declined ? ret : digest_enforce(conn, err);
}

/*
 * Lanes that were made when there was only one rail have a long keep-alive, which would delay their
 * failover to the new rail.
 */
static void shorten_keep_alives(const struct attempt *attempt, const struct lane_list *lanes,
				struct error *err)
{
	for (size_t i = 0; i < lanes->count; i++) {
		const struct lane_state *lane = &lanes->item[i];

		if (!strlist_has(&attempt->result->created, lane->name) &&
		    !lane_shorten_keep_alive(lane->name, &attempt->conn.rails[lane->rail]))
			error_warn(err, "%s keeps its long keep-alive, and will fail over late",
				   lane->name);
	}
}

/* Sets and saves the number of lanes wanted. Sets *@missing if some remain to be added. */
static int apply_lane_count(struct attempt *attempt, bool *missing, struct error *err)
{
	struct connect_result *result = attempt->result;
	struct connection *conn = &attempt->conn;
	unsigned int wanted = attempt->lanes;
	struct lane_list lanes;
	int ret = 0;

	if (!wanted && result->made_count &&
	    (conn->automatic || !(attempt->was_saved || attempt->keeps_lanes)))
		wanted = LANES_AUTO;
	/* A connection that nvme-cli made is left as it is, unless --lanes is given. */
	if (wanted || attempt->was_saved || result->made_count) {
		ret = lane_count_set(conn, wanted, err);
		*missing = true;
	}
	lanes_list(conn, &lanes);
	*missing &= lanes.count < conn->lanes;
	if (!ret && result->made_count && conn->rail_count > 1) {
		shorten_keep_alives(attempt, &lanes, err);
		ret = lanes_set_io_policy(result->created.item[0], err);
	}
	for (size_t i = 0; i < lanes.count; i++)
		strlist_add(&result->controllers, lanes.item[i].name);
	return ret;
}

static void forget_rail(struct connection *conn, const struct rail *rail)
{
	size_t index = find_rail(conn, rail);

	if (index == conn->rail_count)
		return;
	conn->rail_count--;
	memmove(&conn->rails[index], &conn->rails[index + 1],
		(conn->rail_count - index) * sizeof(*conn->rails));
}

/* Deletes every controller on @rails, and takes them out of the connection. Needs the lock. */
static int remove_rails(const char *nqn, const struct rail *rails, size_t count, struct error *err)
{
	struct controller_list ctrls = controller_list_of(nqn);
	struct strlist names = {};
	struct error ignored = {};
	struct lane_list lanes;
	struct connection conn;
	int ret;

	for (size_t i = 0; i < ctrls.count; i++)
		for (size_t rail = 0; rail < count; rail++)
			if (rail_carries(&rails[rail], &ctrls.item[i]))
				strlist_add(&names, ctrls.item[i].name);
	free(ctrls.item);
	ret = controller_delete_all(&names, err);
	strlist_free(&names);
	if (connection_load(nqn, &conn, &ignored)) {
		connection_remove(nqn);
		return ret;
	}
	for (size_t i = 0; i < count; i++)
		forget_rail(&conn, &rails[i]);
	lanes_list(&conn, &lanes);
	conn.lanes = MAX(lanes.count, 1);
	return ret ?: connection_save(&conn, err);
}

/* Only a new connection is gated. An existing one has other users, who need its lanes. */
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
	ret = plan(attempt, err) ?: open_first_lanes(attempt, err) ?:
	      apply_lane_count(attempt, &missing, err);
	if (ret && result->made_count &&
	    remove_rails(result->nqn, result->made, result->made_count, &undoing))
		error_warn(err, "%s", undoing.message);
	connection_unlock(lock);
	result->other_rails = attempt->conn.rail_count -
			      MIN(attempt->conn.rail_count, attempt->request_count);
	result->lanes = attempt->conn.lanes ?: result->controllers.count;
	if (!ret && missing)
		lane_count_fill_later(result->nqn, attach_gate(attempt), err);
	return ret;
}

int connect_begin(const struct connect_options *options, struct connect_result *result,
		  struct error *err)
{
	struct attempt attempt = { .options = options, .result = result };
	int ret = connect_check(options, err) ?: prepare_requests(&attempt, err);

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

/* By now a wider lane may have taken the place of the first. */
static int await_rail(struct connect_result *result, size_t index, struct error *err)
{
	const char *name = result->created.item[index];
	const struct rail *rail = &result->made[index];
	struct error ignored = {};
	struct lane_list lanes;
	struct connection conn;

	if (!lane_wait(name, rail->rtt, &result->devices, err) &&
	    !lane_tune(name, rail->rtt, false, err))
		return 0;
	if (controller_is_live(name) || connection_load(result->nqn, &conn, &ignored))
		return err->code;
	lanes_list(&conn, &lanes);
	name = lanes_live_on_rail(&lanes, find_rail(&conn, rail));
	if (!name)
		return err->code;
	error_clear(err);
	return lane_wait(name, rail->rtt, &result->devices, err);
}

int connect_await(struct connect_result *result, struct error *err)
{
	for (; result->awaited < result->made_count; result->awaited++)
		if (await_rail(result, result->awaited, err))
			return err->code;
	return 0;
}

int connect_run(const struct connect_options *options, struct connect_result *result,
		struct error *err)
{
	struct error undoing = {};

	if (connect_begin(options, result, err))
		return err->code;
	if (!connect_await(result, err))
		return 0;
	if (connect_undo(result, &undoing))
		error_warn(err, "%s", undoing.message);
	return err->code;
}

int connect_undo(struct connect_result *result, struct error *err)
{
	int ret = 0;

	if (result->made_count) {
		int lock = connection_lock(result->nqn, err);

		if (lock < 0) {
			ret = lock;
		} else {
			ret = remove_rails(result->nqn, result->made, result->made_count, err);
			connection_unlock(lock);
		}
	}
	connect_result_free(result);
	return ret;
}

static int release_locked(const char *nqn, struct error *err)
{
	struct rail temporary[RAILS_MAX];
	struct error ignored = {};
	struct connection conn;
	size_t count = 0;

	if (connection_load(nqn, &conn, &ignored))
		return 0;
	for (size_t i = 0; i < conn.rail_count; i++)
		if (conn.rails[i].temporary)
			temporary[count++] = conn.rails[i];
	if (!count)
		return 0;
	return disconnect_check_unused(nqn, err) ?: remove_rails(nqn, temporary, count, err);
}

int connect_release(const char *nqn, struct error *err)
{
	int lock = connection_lock(nqn, err), ret;

	if (lock < 0)
		return lock;
	ret = release_locked(nqn, err);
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
