// SPDX-License-Identifier: GPL-2.0
/* Which controllers belong to a rail, and how many it should start with. */
#include <ifaddrs.h>
#include <string.h>
#include <unistd.h>

#include "profile.h"
#include "rail.h"
#include "sizing.h"
#include "sysfs.h"

#define BITS_PER_MBIT 1000000

bool rail_carries(const struct rail *rail, const struct controller *ctrl)
{
	bool routed = rail->source.any.sa_family == AF_UNSPEC;

	return !strcmp(ctrl->transport, rail->transport->name) &&
	       !strcmp(ctrl->hostnqn, rail->host.nqn) && ctrl->port == address_port(&rail->peer) &&
	       address_is(&rail->peer, ctrl->address) &&
	       (routed ? !*ctrl->source : address_is(&rail->source, ctrl->source));
}

bool rail_equals(const struct rail *a, const struct rail *b)
{
	return a->transport == b->transport && !strcmp(a->host.nqn, b->host.nqn) &&
	       !memcmp(&a->peer, &b->peer, sizeof(a->peer)) &&
	       !memcmp(&a->source, &b->source, sizeof(a->source));
}

int rail_of_controller(const struct controller *ctrl, struct rail *rail, struct error *err)
{
	struct address_list peer, source = {};
	struct secrets secrets;

	controller_secrets(ctrl->name, &secrets);
	*rail = (struct rail){
		.tls = sysfs_exists(CONTROLLER_DIR "/tls_key", ctrl->name),
		.host_secret = *secrets.host,
		.ctrl_secret = *secrets.ctrl,
	};
	if (transport_find(ctrl->transport, &rail->transport, err) ||
	    address_resolve(ctrl->address, ctrl->port, &peer, err) ||
	    (*ctrl->source && address_resolve(ctrl->source, 0, &source, err)))
		return error_set(err, err->code, "%s: %s", ctrl->name, err->message);
	rail->peer = peer.item[0];
	rail->source = source.item[0];
	str_copy(rail->host.nqn, ctrl->hostnqn, sizeof(rail->host.nqn));
	str_copy(rail->host.id, ctrl->hostid, sizeof(rail->host.id));
	return 0;
}

/* Connecting a datagram socket looks up the route, and sends nothing. */
static union address local_address(const struct rail *rail)
{
	union address local = rail->source;
	socklen_t size = sizeof(local);
	int fd;

	if (local.any.sa_family != AF_UNSPEC)
		return local;
	fd = socket(rail->peer.any.sa_family, SOCK_DGRAM | SOCK_CLOEXEC, 0);
	if (fd < 0)
		return local;
	if (!connect(fd, &rail->peer.any, sizeof(rail->peer)))
		getsockname(fd, &local.any, &size);
	close(fd);
	return local;
}

static bool same_host(const union address *a, const union address *b)
{
	if (a->any.sa_family != b->any.sa_family)
		return false;
	if (a->any.sa_family == AF_INET)
		return a->v4.sin_addr.s_addr == b->v4.sin_addr.s_addr;
	return a->any.sa_family == AF_INET6 &&
	       IN6_ARE_ADDR_EQUAL(&a->v6.sin6_addr, &b->v6.sin6_addr);
}

/* In bits a second, or 0 if the interface does not say. */
static uint64_t interface_rate(const struct rail *rail)
{
	union address local = local_address(rail);
	struct ifaddrs *all;
	uint64_t mbit = 0;

	if (getifaddrs(&all))
		return 0;
	for (const struct ifaddrs *at = all; at && !mbit; at = at->ifa_next)
		if (at->ifa_addr && same_host(&local, (const union address *)at->ifa_addr) &&
		    sysfs_read_u64(&mbit, "/sys/class/net/%s/speed", at->ifa_name))
			mbit = 0;
	freeifaddrs(all);
	return mbit * BITS_PER_MBIT;
}

unsigned int rail_starting_lanes(const struct rail *rail)
{
	struct profile profile = profile_match(&rail->peer);
	uint64_t rate = profile.rate ?: interface_rate(rail);

	if (profile.off)
		return 1;
	if (profile.max_rate && (!rate || profile.max_rate < rate))
		rate = profile.max_rate;
	return sizing_lanes(profile.rtt ?: rail->rtt, rate, rail->transport->rdma);
}
