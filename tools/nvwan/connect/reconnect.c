// SPDX-License-Identifier: GPL-2.0
/*
 * Makes a connection again after the kernel has deleted its controllers. A connect can block for a
 * minute, so each attempt runs in a child process.
 */
#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/wait.h>
#include <unistd.h>

#include "connect/connect.h"
#include "connect/lane.h"
#include "connect/reconnect.h"
#include "lib/child.h"

#define RETRY_DELAY (2 * USEC_PER_SEC)

/* The secrets are saved now, because the kernel forgets them when it deletes the controller. */
static void save_rail_and_secrets(struct reconnect *reconnect, const struct controller *ctrl)
{
	struct connection *conn = &reconnect->conn;
	struct error ignored = {};
	size_t i = connection_rail_of(conn, ctrl);

	if (i == conn->rail_count) {
		if (i == RAILS_MAX || rail_of_controller(ctrl, &conn->rails[i], &ignored))
			return;
		conn->rail_count++;
	}
	controller_secrets(ctrl->name, &reconnect->secrets[i]);
}

bool reconnect_prepare(struct reconnect *reconnect, const char *nqn)
{
	struct controller_list ctrls = controller_list_of(nqn);
	struct error ignored = {};
	bool was_saved;

	*reconnect = (struct reconnect){ .no_digest = digest_is_missing(nqn) };
	was_saved = !connection_load(nqn, &reconnect->conn, &ignored);
	if (!was_saved) {
		reconnect->conn = (struct connection){};
		str_copy(reconnect->conn.nqn, nqn, sizeof(reconnect->conn.nqn));
	}
	for (size_t i = 0; i < ctrls.count; i++)
		save_rail_and_secrets(reconnect, &ctrls.item[i]);
	free(ctrls.item);
	return was_saved;
}

static int connect_rail(const struct reconnect *reconnect, size_t index, unsigned int lanes,
			struct error *err)
{
	const struct rail *rail = &reconnect->conn.rails[index];
	char peer[ADDRESS_TEXT_MAX], source[ADDRESS_TEXT_MAX];
	struct origin from = rail->from;
	char *peers = peer, *sources = source, *interfaces = from.interface;
	struct connect_result result;
	struct connect_options options = {
		.fabric.transport = rail->transport->name,
		.fabric.addresses = { &peers, 1 },
		.sources = { &sources, rail_source(rail) ? 1 : 0 },
		.interfaces = { &interfaces, *from.interface ? 1 : 0 },
		.tos = rail->tos,
		.fabric.port = address_port(&rail->peer),
		.fabric.nqn = reconnect->conn.nqn,
		.hostnqn = rail->host.nqn,
		.digests.declined = reconnect->no_digest,
		.digests.once = !rail->no_digest,
		.temporary = rail->temporary,
		.restores = true,
		.fabric.tls = rail->tls,
		.secrets = &reconnect->secrets[index],
		.lanes = lanes,
	};
	int ret;

	if ((rail->host_secret && !*reconnect->secrets[index].host) ||
	    (rail->keyed && !*reconnect->secrets[index].psk.identity))
		return error_set(err, -ENOKEY, "the secret is no longer known");
	address_text(&rail->peer, peer);
	address_text(&from.address, source);
	ret = connect_run(&options, &result, err);
	connect_result_free(&result);
	return ret;
}

/* One rail is enough, so each is tried on its own. */
static int connect_rails(const struct reconnect *reconnect, struct error *err)
{
	const struct connection *conn = &reconnect->conn;
	unsigned int up = 0;

	error_set(err, -ENODEV, "its address is not known");
	for (size_t i = 0; i < conn->rail_count; i++) {
		unsigned int lanes = MAX(conn->lanes, up + 1);

		if (!connect_rail(reconnect, i, conn->automatic ? LANES_AUTO : lanes, err))
			up++;
	}
	return up ? 0 : err->code;
}

static bool rail_denies(const struct reconnect *reconnect, size_t index)
{
	const struct rail *rail = &reconnect->conn.rails[index];
	struct lane lane = { reconnect->conn.nqn, rail, reconnect->secrets[index], .sized = true };
	char name[CONTROLLER_NAME_MAX];
	struct error ignored = {};
	struct rail checked = *rail;
	uint64_t rtt;
	int ret;

	if (rail->transport->rdma)
		return false;
	ret = rail_probe(rail, &rtt, &ignored);
	if (ret)
		return ret == -ECONNREFUSED;
	/* If the export does exist, this lane may carry data for a moment, so it needs digests. */
	checked.digests |= !reconnect->no_digest && rail_needs_digests(rail);
	lane.rail = &checked;
	ret = lane_open(&lane, name, &ignored);
	if (!ret)
		controller_delete(name, &ignored);
	error_free(&ignored);
	return ret == -ENOENT;
}

bool reconnect_is_denied(const struct reconnect *reconnect)
{
	for (size_t i = 0; i < reconnect->conn.rail_count; i++)
		if (!rail_denies(reconnect, i))
			return false;
	return reconnect->conn.rail_count;
}

static void start_attempt(struct reconnect *reconnect)
{
	pid_t child = child_start_reporting((struct child_setup){}, &reconnect->report);
	struct error err = {};

	if (!child) {
		if (!connect_rails(reconnect, &err))
			_exit(EXIT_SUCCESS);
		dprintf(CHILD_FD, "%s", err.message);
		_exit(EXIT_FAILURE);
	}
	reconnect->child = MAX(child, 0);
}

static void finish_attempt(struct reconnect *reconnect)
{
	ssize_t length = read(reconnect->report, reconnect->failure,
			      sizeof(reconnect->failure) - 1);

	reconnect->failure[length > 0 ? length : 0] = '\0';
	close(reconnect->report);
	reconnect->child = 0;
	reconnect->next_at = monotonic_usec() + RETRY_DELAY;
}

bool reconnect_step(struct reconnect *reconnect, bool wanted)
{
	if (reconnect->child) {
		if (waitpid(reconnect->child, NULL, WNOHANG))
			finish_attempt(reconnect);
		/* Still report an attempt: the caller may have listed the lanes before it ended. */
		return true;
	}
	if (wanted && monotonic_usec() >= reconnect->next_at)
		start_attempt(reconnect);
	return reconnect->child;
}

void reconnect_free(struct reconnect *reconnect)
{
	if (reconnect->child) {
		kill(reconnect->child, SIGKILL);
		close(reconnect->report);
	}
	explicit_bzero(reconnect->secrets, sizeof(reconnect->secrets));
}
