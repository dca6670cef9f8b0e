// SPDX-License-Identifier: GPL-2.0
/*
 * Describes each connection with its rails and their states, including those that other tools made.
 */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "connect/digest.h"
#include "status/status.h"

/* The controllers of one NQN that no rail has been shown for yet. */
struct pending_lanes {
	const struct controller **item;
	size_t count;
};

static bool same_rail(const struct controller *a, const struct controller *b)
{
	return !strcmp(a->transport, b->transport) && !strcmp(a->address, b->address) &&
	       a->port == b->port && !strcmp(a->source, b->source) &&
	       !strcmp(a->interface, b->interface);
}

/*
 * Describes the rail of @model, and removes its controllers from @rest. @left is the reason why the
 * rail was left, or "" if it is in use.
 */
static void describe_rail(struct out *list, const struct controller *model, const char *left,
			  struct pending_lanes *rest)
{
	struct out *out = out_record(list, NULL);
	struct strlist names = {};
	size_t live = 0, kept = 0;

	for (size_t i = 0; i < rest->count; i++) {
		if (same_rail(model, rest->item[i])) {
			strlist_add(&names, rest->item[i]->name);
			live += controller_is_live(rest->item[i]->name);
		} else {
			rest->item[kept++] = rest->item[i];
		}
	}
	rest->count = kept;

	out_str(out, "address", model->address);
	out_str(out, "state", *left ? "left" : live ? "up" : "down");
	out_str(out, "transport", model->transport);
	out_num(out, "port", model->port, UNIT_COUNT);
	if (*model->source)
		out_str(out, "source", model->source);
	if (*model->interface)
		out_str(out, "interface", model->interface);
	out_num(out, "lanes", names.count, UNIT_COUNT);
	out_num(out, "live", live, UNIT_COUNT);
	if (*left)
		out_str(out, "reason", left);
	out_json_only(out_strlist(out, "controllers", &names));
	strlist_free(&names);
}

static void describe_recorded(struct out *list, const struct rail *rail, struct pending_lanes *rest)
{
	struct controller model = { .port = address_port(&rail->peer) };

	str_copy(model.transport, rail->transport->name, sizeof(model.transport));
	address_text(&rail->peer, model.address);
	address_text(&rail->from.address, model.source);
	str_copy(model.interface, rail->from.interface, sizeof(model.interface));
	/* A controller may spell the addresses differently, so its own spelling is used. */
	for (size_t i = 0; i < rest->count; i++)
		if (rail_carries(rail, rest->item[i]))
			model = *rest->item[i];
	describe_rail(list, &model, rail->left_reason, rest);
}

static void describe_devices(struct out *out, const struct pending_lanes *lanes)
{
	struct strlist paths = {};

	for (size_t i = 0; i < lanes->count; i++)
		controller_devices(lanes->item[i]->name, &paths);
	out_strlist(out, "devices", &paths);
	strlist_free(&paths);
}

static void describe_connection(struct out *out, const char *nqn, struct pending_lanes *rest,
				struct error *err)
{
	struct connection *conn = xzalloc(sizeof(*conn));
	struct error failure = {};
	int ret = connection_load(nqn, conn, &failure);
	struct out *rails;

	if (ret && ret != -ENOENT)
		error_warn(err, "%s", failure.message);
	out_str(out, "nqn", nqn);
	out_num(out, "lanes", rest->count, UNIT_COUNT);
	if (!ret)
		out_num(out, "wanted", conn->lanes, UNIT_COUNT);
	out_bool(out, "auto", !ret && conn->automatic);
	if (!ret && *conn->lane_error)
		out_str(out, "trouble", conn->lane_error);
	out_str(out, "digests", digest_state(nqn));
	describe_devices(out, rest);

	rails = out_list(out, "rails");
	for (size_t i = 0; !ret && i < conn->rail_count; i++)
		describe_recorded(rails, &conn->rails[i], rest);
	while (rest->count)
		describe_rail(rails, rest->item[0], "", rest);
	error_free(&failure);
	free(conn);
}

void connections_describe(struct out *out, struct error *err)
{
	struct controller_list ctrls = controller_list();
	struct pending_lanes rest = { .item = xzalloc(ctrls.count * sizeof(*rest.item)) };
	struct out *list = out_list(out, "connections");
	struct strlist shown = {};

	for (size_t first = 0; first < ctrls.count; first++) {
		const char *nqn = ctrls.item[first].nqn;

		if (strlist_has(&shown, nqn))
			continue;
		strlist_add(&shown, nqn);
		for (size_t i = first; i < ctrls.count; i++)
			if (!strcmp(ctrls.item[i].nqn, nqn))
				rest.item[rest.count++] = &ctrls.item[i];
		describe_connection(out_record(list, NULL), nqn, &rest, err);
	}
	strlist_free(&shown);
	free(rest.item);
	free(ctrls.item);
}
