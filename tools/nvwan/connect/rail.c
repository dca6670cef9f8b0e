// SPDX-License-Identifier: GPL-2.0
/*
 * Matches controllers and paths to a rail, probes its peer, and chooses how many lanes it starts
 * with.
 */
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "connect/probe.h"
#include "connect/rail.h"
#include "connect/sizing.h"
#include "genl/profile.h"
#include "lib/sysfs.h"

#define BITS_PER_MBIT 1000000

const union address *rail_source(const struct rail *rail)
{
	return rail->from.address.any.sa_family == AF_UNSPEC ? NULL : &rail->from.address;
}

int rail_probe(const struct rail *rail, uint64_t *rtt, struct error *err)
{
	if (rail->transport->rdma)
		return probe_rdma(&rail->peer, rail_source(rail), rtt, err);
	return probe_tcp(&rail->peer, &rail->from, rtt, err);
}

bool rail_carries(const struct rail *rail, const struct controller *ctrl)
{
	return !strcmp(ctrl->transport, rail->transport->name) &&
	       !strcmp(ctrl->hostnqn, rail->host.nqn) && ctrl->port == address_port(&rail->peer) &&
	       address_is(&rail->peer, ctrl->address) &&
	       !strcmp(rail->from.interface, ctrl->interface) &&
	       (rail_source(rail) ? address_is(rail_source(rail), ctrl->source) : !*ctrl->source);
}

bool rail_equals(const struct rail *a, const struct rail *b)
{
	return a->transport == b->transport && !strcmp(a->host.nqn, b->host.nqn) &&
	       !memcmp(&a->peer, &b->peer, sizeof(a->peer)) &&
	       !memcmp(&a->from.address, &b->from.address, sizeof(a->from.address)) &&
	       !strcmp(a->from.interface, b->from.interface);
}

bool rail_needs_digests(const struct rail *rail)
{
	return !rail->transport->rdma && !rail->tls;
}

/* sysfs does not show a controller's TOS, but the module knows that of its path's sockets. */
static unsigned int own_tos(const struct rail *rail)
{
	struct error ignored = {};
	struct path_list paths;
	const struct path *path = path_list_get(&paths, &ignored) ? NULL : rail_path(rail, &paths);
	unsigned int tos = path && path->own_tos > 0 ? path->own_tos : 0;

	path_list_free(&paths);
	return tos;
}

int rail_of_controller(const struct controller *ctrl, struct rail *rail, struct error *err)
{
	struct address_list peer, source = {};
	struct secrets secrets;

	controller_secrets(ctrl->name, &secrets);
	*rail = (struct rail){
		.tls = controller_has_tls(ctrl->name),
		.keyed = *secrets.psk.identity,
		.host_secret = *secrets.host,
		.ctrl_secret = *secrets.ctrl,
	};
	if (transport_find(ctrl->transport, &rail->transport, err) ||
	    address_resolve(ctrl->address, ctrl->port, &peer, err) ||
	    (*ctrl->source && address_resolve(ctrl->source, 0, &source, err)))
		return error_set(err, err->code, "%s: %s", ctrl->name, err->message);
	rail->peer = peer.item[0];
	rail->from.address = source.item[0];
	str_copy(rail->from.interface, ctrl->interface, sizeof(rail->from.interface));
	rail->tos = own_tos(rail);
	str_copy(rail->host.nqn, ctrl->hostnqn, sizeof(rail->host.nqn));
	str_copy(rail->host.id, ctrl->hostid, sizeof(rail->host.id));
	return 0;
}

/* In bits a second, or 0 if the interface does not say. */
static uint64_t interface_rate(const struct rail *rail)
{
	struct egress egress = origin_egress(&rail->from, &rail->peer);
	uint64_t mbit;

	return sysfs_read_u64(&mbit, "/sys/class/net/%s/speed", egress.interface) ?
	       0 : mbit * BITS_PER_MBIT;
}

/*
 * Wide lanes replace the first. Once that has gone, Linux reads its freed memory for each raw I/O
 * command, so a connection that stays for other programs keeps it.
 */
bool rail_takes_wide_lanes(const struct rail *rail)
{
	return rail->temporary && !rail->transport->rdma;
}

unsigned int rail_starting_lanes(const struct rail *rail, bool several_rails)
{
	struct profile profile = profile_match(&rail->peer);
	uint64_t rate = profile.rate ?: interface_rate(rail), rtt = profile.rtt ?: rail->rtt;
	struct sizing_role role = {
		.wide = rail_takes_wide_lanes(rail),
		.several_rails = several_rails,
	};
	unsigned int queues = MIN(sizing_for(rtt, &role).queues, sysconf(_SC_NPROCESSORS_ONLN));

	if (profile.off)
		return 1;
	if (profile.max_rate && (!rate || profile.max_rate < rate))
		rate = profile.max_rate;
	return sizing_lanes(rtt, rate, rail->transport->rdma, queues);
}

const struct path *rail_path(const struct rail *rail, const struct path_list *paths)
{
	bool rdma = rail->transport->rdma;

	for (size_t i = 0; i < paths->count; i++) {
		const struct path *path = &paths->item[i];

		if (path->role == NVWAN_ROLE_HOST &&
		    path->transport == (rdma ? NVWAN_TRANSPORT_RDMA : NVWAN_TRANSPORT_TCP) &&
		    address_is(&rail->peer, path->peer) &&
		    (!rail_source(rail) || address_is(rail_source(rail), path->local)))
			return path;
	}
	return NULL;
}
