// SPDX-License-Identifier: GPL-2.0
/*
 * Resolves one -a option, with its -w and -f, into a rail. It reuses a controller that is connected
 * there, or else takes the first address that answers.
 */
#include <stdlib.h>
#include <string.h>

#include "connect/connect.h"
#include "lib/caller.h"

/* All addresses that the names of the peer and of the source resolve to. */
struct rail_addresses {
	struct address_list peers;
	struct address_list sources;	/* empty: the routing table chooses */
	struct origin from;		/* only its interface */
};

static bool list_has(const struct address_list *list, const char *text)
{
	for (size_t i = 0; i < list->count; i++)
		if (address_is(&list->item[i], text))
			return true;
	return false;
}

/* Finds a controller, a live one if possible. An option that was not given matches anything. */
static bool find_controller(const struct connect_options *options,
			    const struct rail_addresses *ends, const struct transport *transport,
			    struct controller *found)
{
	struct controller_list ctrls = controller_list_of(options->fabric.nqn);

	*found->name = '\0';
	for (size_t i = 0; i < ctrls.count; i++) {
		const struct controller *ctrl = &ctrls.item[i];

		if (!strcmp(ctrl->transport, transport->name) &&
		    ctrl->port == address_port(ends->peers.item) &&
		    list_has(&ends->peers, ctrl->address) &&
		    (!ends->sources.count || list_has(&ends->sources, ctrl->source)) &&
		    (!*ends->from.interface || !strcmp(ends->from.interface, ctrl->interface)) &&
		    (!options->hostnqn || !strcmp(ctrl->hostnqn, options->hostnqn)) &&
		    (!*found->name || !controller_is_live(found->name)))
			*found = *ctrl;
	}
	free(ctrls.item);
	return *found->name;
}

static const union address *source_for(const struct rail_addresses *ends, const union address *peer)
{
	for (size_t i = 0; i < ends->sources.count; i++)
		if (ends->sources.item[i].any.sa_family == peer->any.sa_family)
			return &ends->sources.item[i];
	return NULL;
}

/* Takes the first address that answers. If none does, the first one's failure is told. */
static int choose_peer(const struct rail_addresses *ends, struct rail *rail, struct error *err)
{
	struct error later = {};
	int first = 0, ret;

	for (size_t i = 0; i < ends->peers.count; i++) {
		const union address *peer = &ends->peers.item[i], *source = source_for(ends, peer);
		struct rail candidate = *rail;

		if (ends->sources.count && !source)
			continue;
		candidate.peer = *peer;
		candidate.from = ends->from;
		if (source)
			candidate.from.address = *source;
		ret = caller_check_peer(peer, first ? &later : err) ?:
		      rail_probe(&candidate, &candidate.rtt, first ? &later : err);
		if (!ret) {
			*rail = candidate;
			error_clear(err);
			return 0;
		}
		first = first ?: ret;
	}
	return first ?: error_usage(err, "-w and -a must both be IPv4 or both be IPv6");
}

/* An option that is given once holds for every rail. */
static const char *given_for(const struct strlist *given, size_t index)
{
	return given->count ? given->item[given->count > 1 ? index : 0] : NULL;
}

int rail_request_resolve(const struct connect_options *options, size_t index,
			 struct rail_request *request, struct error *err)
{
	const char *source = given_for(&options->sources, index);
	struct controller ctrl;
	struct rail_addresses ends = {};
	int ret = address_resolve(given_for(&options->fabric.addresses, index),
				  options->fabric.port ?: FABRIC_PORT_DEFAULT, &ends.peers, err);

	if (!ret && source)
		ret = address_resolve(source, 0, &ends.sources, err);
	if (!ret && !request->rail.transport->rdma)
		ret = origin_set_interface(&ends.from, given_for(&options->interfaces, index), err);
	if (ret)
		return ret;
	request->is_bound = *ends.from.interface;
	if (!find_controller(options, &ends, request->rail.transport, &ctrl))
		return choose_peer(&ends, &request->rail, err);
	str_copy(request->controller, ctrl.name, sizeof(request->controller));
	return rail_of_controller(&ctrl, &request->rail, err);
}
