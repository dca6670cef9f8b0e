// SPDX-License-Identifier: GPL-2.0
/* Checks that all rails of a connection lead to the same target, by comparing serial numbers. */
#include <errno.h>
#include <string.h>

#include "connect/lane.h"
#include "connect/connection.h"
#include "lib/sysfs.h"

/* Gives the serial number that is found over a rail, or false if none can be had. */
typedef bool serial_fn(const struct connection *conn, size_t rail,
		       char serial[CONTROLLER_SERIAL_SIZE]);

/*
 * nvmet picks a random serial number for its discovery service when it is loaded, so even cloned
 * machines differ in it. Connecting is safe, because the kernel never joins a discovery controller
 * with another one.
 */
static bool discovery_serial(const struct connection *conn, size_t index,
			     char serial[CONTROLLER_SERIAL_SIZE])
{
	struct lane lane = { .nqn = NQN_DISCOVERY, .rail = &conn->rails[index] };
	char name[CONTROLLER_NAME_MAX];
	struct error ignored = {};
	struct lane_list lanes;
	bool found;

	/* An attempt on a dead rail would hold up every other connect on this host. */
	lanes_list(conn, &lanes);
	if (*lane.rail->left_reason ||
	    (lanes_on_rail(&lanes, index) && !lanes_live_on_rail(&lanes, index)) ||
	    lane_open(&lane, name, &ignored))
		return false;
	/* Only Linux is compared: other targets may have one discovery service for each node. */
	found = sysfs_is("Linux", CONTROLLER_DIR "/model", name) &&
		!controller_serial(name, serial, &ignored);
	controller_delete(name, &ignored);
	return found;
}

static bool subsystem_serial(const struct connection *conn, size_t rail,
			     char serial[CONTROLLER_SERIAL_SIZE])
{
	struct error ignored = {};
	struct lane_list lanes;
	const char *name;

	lanes_list(conn, &lanes);
	name = lanes_live_on_rail(&lanes, rail);
	return name && !controller_serial(name, serial, &ignored);
}

bool same_target_is_unconfirmed(const struct connection *conn)
{
	const struct rail *first = conn->rails;
	bool several = false, confirmed = true;

	for (const struct rail *rail = first; rail < first + conn->rail_count; rail++) {
		several |= rail->transport != first->transport ||
			   memcmp(&rail->peer, &first->peer, sizeof(rail->peer));
		confirmed &= rail->confirmed;
	}
	return several && !confirmed;
}

static int refuse(const char *nqn, const struct rail *a, const struct rail *b, struct error *err)
{
	char a_text[ADDRESS_TEXT_MAX], b_text[ADDRESS_TEXT_MAX];

	return error_set(err, -EEXIST,
			 "%s port %u and %s port %u are different targets with one NQN, %s: %s",
			 address_text(&a->peer, a_text), address_port(&a->peer),
			 address_text(&b->peer, b_text), address_port(&b->peer), nqn,
			 "give each export its own NQN, or connect to one at a time");
}

static int compare_rails(const struct connection *conn, serial_fn *get, struct error *err)
{
	char first_serial[CONTROLLER_SERIAL_SIZE], serial[CONTROLLER_SERIAL_SIZE];
	const struct rail *first = NULL;
	bool asked_confirmed = false;

	for (size_t i = 0; i < conn->rail_count; i++) {
		const struct rail *rail = &conn->rails[i];

		if ((rail->confirmed && asked_confirmed) ||
		    !get(conn, i, first ? serial : first_serial))
			continue;
		if (first && strcmp(serial, first_serial))
			return refuse(conn->nqn, first, rail, err);
		first = first ?: rail;
		asked_confirmed |= rail->confirmed;
	}
	return 0;
}

int same_target_check_rails(const struct connection *conn, struct error *err)
{
	return same_target_is_unconfirmed(conn) ? compare_rails(conn, discovery_serial, err) : 0;
}

int same_target_confirm(struct connection *conn, struct error *err)
{
	struct lane_list lanes;

	if (!same_target_is_unconfirmed(conn))
		return 0;
	if (compare_rails(conn, subsystem_serial, err))
		return err->code;
	/* If a rail could not be asked, the next connect asks again. */
	lanes_list(conn, &lanes);
	for (size_t i = 0; i < conn->rail_count; i++)
		if (!conn->rails[i].confirmed && !lanes_live_on_rail(&lanes, i))
			return 0;
	for (size_t i = 0; i < conn->rail_count; i++)
		conn->rails[i].confirmed = true;
	return 0;
}
