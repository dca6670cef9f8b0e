// SPDX-License-Identifier: GPL-2.0
/* Connects to a subsystem: finds or makes its controllers, and readies their devices. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "connect.h"
#include "lane.h"
#include "probe.h"
#include "record.h"

/* One of the addresses asked for, with all that its name stands for. */
struct way {
	struct address_list peers;
	struct address_list sources;	/* empty: the route chooses */
	struct rail lane;
	char controller[CONTROLLER_NAME_MAX];	/* "" until there is one */
};

static int check_options(const struct connect_options *options, struct error *err)
{
	size_t rails = options->addresses.count, sources = options->sources.count;

	if (!rails)
		return error_usage(err, "-a ADDR is required");
	if (rails > ADDRESSES_MAX)
		return error_usage(err, "at most %d addresses may be given", ADDRESSES_MAX);
	if (sources > 1 && sources != rails)
		return error_usage(err, "give -w once, or once for each -a");
	if (options->hostnqn && nqn_check("-q", options->hostnqn, err))
		return err->code;
	return nqn_check_subsystem(options->nqn, err);
}

static bool list_has(const struct address_list *list, const char *text)
{
	for (size_t i = 0; i < list->count; i++)
		if (address_is(&list->item[i], text))
			return true;
	return false;
}

/* What the user left open matches anything. */
static bool find_controller(const struct connect_options *options, struct way *rail)
{
	struct controller_list ctrls = controller_list();

	for (size_t i = 0; i < ctrls.count && !*rail->controller; i++) {
		const struct controller *ctrl = &ctrls.item[i];

		if (!strcmp(ctrl->nqn, options->nqn) &&
		    !strcmp(ctrl->transport, rail->lane.transport->name) &&
		    ctrl->port == address_port(rail->peers.item) &&
		    list_has(&rail->peers, ctrl->address) &&
		    (!rail->sources.count || list_has(&rail->sources, ctrl->source)) &&
		    (!options->hostnqn || !strcmp(ctrl->hostnqn, options->hostnqn)))
			str_copy(rail->controller, ctrl->name, sizeof(rail->controller));
	}
	free(ctrls.item);
	return *rail->controller;
}

static const union address *source_for(const struct way *rail, const union address *peer)
{
	for (size_t i = 0; i < rail->sources.count; i++)
		if (rail->sources.item[i].any.sa_family == peer->any.sa_family)
			return &rail->sources.item[i];
	return NULL;
}

/* Takes the first address that answers. If none does, the first one's failure is told. */
static int choose_peer(struct way *rail, struct error *err)
{
	struct error later = {};
	int first = 0, ret;

	for (size_t i = 0; i < rail->peers.count; i++) {
		const union address *peer = &rail->peers.item[i], *source = source_for(rail, peer);

		if (rail->sources.count && !source)
			continue;
		ret = probe_tcp(peer, source, &rail->lane.rtt, first ? &later : err);
		if (!ret) {
			rail->lane.peer = *peer;
			if (source)
				rail->lane.source = *source;
			error_clear(err);
			return 0;
		}
		first = first ?: ret;
	}
	return first ?: error_usage(err, "-w and -a must both be IPv4 or both be IPv6");
}

static int rail_prepare(const struct connect_options *options, size_t index, struct way *rail,
			struct error *err)
{
	const struct strlist *sources = &options->sources;
	int ret = address_resolve(options->addresses.item[index],
				  options->port ?: FABRIC_PORT_DEFAULT, &rail->peers, err);

	if (!ret && sources->count)
		ret = address_resolve(sources->item[sources->count > 1 ? index : 0], 0,
				      &rail->sources, err);
	if (ret || find_controller(options, rail))
		return ret;
	return choose_peer(rail, err);
}

static int rail_open(const struct connect_options *options, struct way *rail,
		     struct connection *conn, struct error *err)
{
	if (!*rail->controller) {
		struct lane lane = { .nqn = options->nqn, .rail = &rail->lane };
		int ret = lane_open(&lane, rail->controller, err);

		if (!ret) {
			strlist_add(&conn->created, rail->controller);
			return 0;
		}
		/* Someone else made it since we looked. */
		if (ret != -EALREADY || !find_controller(options, rail))
			return ret;
		error_clear(err);
	}
	if (options->header_digest || options->data_digest)
		error_warn(err, "%s was already connected, and keeps the digests it had",
			   rail->controller);
	return 0;
}

int connect_run(const struct connect_options *options, struct connection *conn, struct error *err)
{
	size_t count = options->addresses.count;
	struct record record = { .automatic = true, .lanes = count, .rail_count = count };
	struct error ignored = {};
	struct rail lane = {
		.header_digest = options->header_digest,
		.data_digest = options->data_digest,
	};
	struct way *rails;
	int ret, lock;

	*conn = (struct connection){};
	ret = check_options(options, err) ?:
	      transport_find(options->transport, &lane.transport, err) ?:
	      fabric_require_admin("connect", err) ?:
	      fabric_load(lane.transport->host_module, err) ?:
	      host_identify(options->hostnqn, &lane.host, err);
	if (ret)
		return ret;
	lock = record_lock(options->nqn, true, err);
	if (lock < 0)
		return lock;

	/* Every address must answer before any is connected. */
	rails = xzalloc(count * sizeof(*rails));
	for (size_t i = 0; !ret && i < count; i++) {
		rails[i].lane = lane;
		ret = rail_prepare(options, i, &rails[i], err);
		record.rails[i] = rails[i].lane;
	}
	for (size_t i = 0; !ret && i < count; i++) {
		ret = rail_open(options, &rails[i], conn, err) ?:
		      lane_ready(rails[i].controller, rails[i].lane.rtt, &conn->devices, err);
		strlist_add(&conn->controllers, rails[i].controller);
	}
	free(rails);
	str_copy(record.nqn, options->nqn, sizeof(record.nqn));
	if (!ret && conn->created.count == count)
		ret = record_save(&record, err);
	if (ret && connect_undo(conn, &ignored))
		error_warn(err, "%s", ignored.message);
	record_unlock(lock);
	return ret;
}

int connect_undo(struct connection *conn, struct error *err)
{
	int ret = 0;

	for (size_t i = 0; i < conn->created.count; i++)
		ret = controller_delete(conn->created.item[i], err) ?: ret;
	connection_free(conn);
	return ret;
}

void connection_free(struct connection *conn)
{
	strlist_free(&conn->devices);
	strlist_free(&conn->controllers);
	strlist_free(&conn->created);
}
