// SPDX-License-Identifier: GPL-2.0
/* Finds the local interface and the MTU of the route to a peer. */
#include <ifaddrs.h>
#include <unistd.h>

#include "connect/probe.h"

static bool same_host(const union address *a, const union address *b)
{
	if (a->any.sa_family != b->any.sa_family)
		return false;
	if (a->any.sa_family == AF_INET)
		return a->v4.sin_addr.s_addr == b->v4.sin_addr.s_addr;
	return a->any.sa_family == AF_INET6 &&
	       IN6_ARE_ADDR_EQUAL(&a->v6.sin6_addr, &b->v6.sin6_addr);
}

/* Connecting a datagram socket looks up the route. */
static void look_up(const union address *peer, union address *local, unsigned int *mtu)
{
	int fd = socket(peer->any.sa_family, SOCK_DGRAM | SOCK_CLOEXEC, 0);
	socklen_t size = sizeof(*local), mtu_size = sizeof(*mtu);
	bool v4 = peer->any.sa_family == AF_INET;

	if (fd < 0)
		return;
	if ((local->any.sa_family == AF_UNSPEC || !bind(fd, &local->any, size)) &&
	    !connect(fd, &peer->any, sizeof(*peer))) {
		getsockname(fd, &local->any, &size);
		getsockopt(fd, v4 ? SOL_IP : SOL_IPV6, v4 ? IP_MTU : IPV6_MTU, mtu, &mtu_size);
	}
	close(fd);
}

struct egress egress_to(const union address *peer, const union address *source)
{
	union address local = *source;
	struct egress egress = {};
	struct ifaddrs *all;

	look_up(peer, &local, &egress.mtu);
	if (getifaddrs(&all))
		return egress;
	for (const struct ifaddrs *at = all; at && !*egress.interface; at = at->ifa_next)
		if (at->ifa_addr && same_host(&local, (const union address *)at->ifa_addr))
			str_copy(egress.interface, at->ifa_name, sizeof(egress.interface));
	freeifaddrs(all);
	return egress;
}
