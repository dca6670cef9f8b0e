// SPDX-License-Identifier: GPL-2.0
/*
 * Resolves one -a option and its -w into a rail. It reuses a controller that is connected there, or
 * else takes the first address that answers.
 */
#include <stdlib.h>
#include <string.h>

#include "connect/connect.h"

/* All addresses that the names of the peer and of the source resolve to. */
struct rail_addresses {
	struct address_list peers;
	struct address_list sources;	/* empty: the routing table chooses */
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
		if (source)
			candidate.source = *source;
		ret = rail_probe(&candidate, &candidate.rtt, first ? &later : err);
		if (!ret) {
			*rail = candidate;
			error_clear(err);
			return 0;
		}
		first = first ?: ret;
	}
	return first ?: error_usage(err, "-w and -a must both be IPv4 or both be IPv6");
}

int rail_request_resolve(const struct connect_options *options, size_t index,
			 struct rail_request *request, struct error *err)
{
	const struct strlist *sources = &options->sources, *peers = &options->fabric.addresses;
	struct controller ctrl;
	struct rail_addresses ends = {};
	int ret = address_resolve(peers->item[peers->count > 1 ? index : 0],
				  options->fabric.port ?: FABRIC_PORT_DEFAULT, &ends.peers, err);

	if (!ret && sources->count)
		ret = address_resolve(sources->item[sources->count > 1 ? index : 0], 0,
				      &ends.sources, err);
	if (ret)
		return ret;
	if (!find_controller(options, &ends, request->rail.transport, &ctrl))
		return choose_peer(&ends, &request->rail, err);
	str_copy(request->controller, ctrl.name, sizeof(request->controller));
	return rail_of_controller(&ctrl, &request->rail, err);
}
