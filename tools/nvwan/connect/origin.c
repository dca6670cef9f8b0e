// SPDX-License-Identifier: GPL-2.0
/* This host's end of a route: its address, its interface or VRF, and its MTU. */
#include <errno.h>
#include <linux/ethtool.h>
#include <linux/sockios.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "connect/origin.h"

int origin_check_name(const char *name, struct error *err)
{
	if (*name && strlen(name) < IF_NAMESIZE && !strpbrk(name, ",/: \t\n"))
		return 0;
	return error_usage(err, "-f: '%s' is not the name of one interface: %s", name,
			   "that has 1 to 15 bytes, and no space, comma, colon or slash");
}

int origin_set_interface(struct origin *from, const char *name, struct error *err)
{
	socklen_t size = sizeof(from->interface);
	int fd;

	memset(from->interface, 0, size);
	if (name) {
		if (origin_check_name(name, err))
			return err->code;
		/* This turns an alternative name into the interface's own. */
		if (!if_indextoname(if_nametoindex(name), from->interface))
			return error_set(err, -ENODEV, "-f: this host has no interface '%s'", name);
		return 0;
	}
	fd = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);
	if (fd < 0)
		return error_sys(err, -errno, "cannot open a socket");
	getsockopt(fd, SOL_SOCKET, SO_BINDTODEVICE, from->interface, &size);
	close(fd);
	return 0;
}

int origin_socket(const struct origin *from, const union address *peer, int type, int protocol)
{
	int fd = socket(peer->any.sa_family, type | SOCK_NONBLOCK | SOCK_CLOEXEC, protocol), ret;

	if (fd < 0)
		return -errno;
	if ((!*from->interface || !setsockopt(fd, SOL_SOCKET, SO_BINDTODEVICE, from->interface,
					      strlen(from->interface))) &&
	    (from->address.any.sa_family == AF_UNSPEC ||
	     !bind(fd, &from->address.any, sizeof(from->address))))
		return fd;
	ret = -errno;
	close(fd);
	return ret;
}

/* Connecting a datagram socket looks up the route. */
struct egress origin_egress(const struct origin *from, const union address *peer)
{
	int fd = origin_socket(from, peer, SOCK_DGRAM, 0);
	bool v4 = peer->any.sa_family == AF_INET;
	union address local = from->address;
	struct egress egress = {};
	socklen_t size = sizeof(local), mtu_size = sizeof(egress.mtu);

	if (fd >= 0 && !connect(fd, &peer->any, sizeof(*peer))) {
		getsockname(fd, &local.any, &size);
		getsockopt(fd, v4 ? SOL_IP : SOL_IPV6, v4 ? IP_MTU : IPV6_MTU, &egress.mtu,
			   &mtu_size);
	}
	if (fd >= 0)
		close(fd);
	address_interface(&local, egress.interface);
	return egress;
}

static bool is_vrf(int fd, const char *name)
{
	struct ethtool_drvinfo info = { .cmd = ETHTOOL_GDRVINFO };
	struct ifreq request = { .ifr_data = (void *)&info };

	str_copy(request.ifr_name, name, sizeof(request.ifr_name));
	return !ioctl(fd, SIOCETHTOOL, &request) && !strcmp(info.driver, "vrf");
}

/* Finds a VRF in which the address of @from, if it has one, has a route to @peer. */
static bool find_vrf(struct origin from, const union address *peer, char vrf[IF_NAMESIZE])
{
	int fd = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);
	struct if_nameindex *all = if_nameindex();

	*vrf = '\0';
	for (const struct if_nameindex *at = all; at && at->if_name && !*vrf; at++) {
		str_copy(from.interface, at->if_name, sizeof(from.interface));
		if (is_vrf(fd, at->if_name) && origin_egress(&from, peer).mtu)
			str_copy(vrf, at->if_name, IF_NAMESIZE);
	}
	if (all)
		if_freenameindex(all);
	if (fd >= 0)
		close(fd);
	return *vrf;
}

bool origin_vrf_of(const union address *address, char vrf[IF_NAMESIZE])
{
	struct origin from = { .address = *address };

	/* The port lies at the same place in both families. */
	from.address.v4.sin_port = 0;
	return find_vrf(from, address, vrf);
}

bool origin_vrf_towards(const union address *peer, char vrf[IF_NAMESIZE])
{
	return find_vrf((struct origin){}, peer, vrf);
}

/* The driver binds to the address before the interface, and so outside of any VRF. */
int origin_check_address(const struct origin *from, struct error *err)
{
	const union address *address = &from->address;
	char text[ADDRESS_TEXT_MAX], vrf[IF_NAMESIZE];
	int fd, ret;

	if (address->any.sa_family == AF_UNSPEC)
		return 0;
	fd = origin_socket(&(struct origin){}, address, SOCK_DGRAM, 0);
	ret = fd;
	if (fd >= 0) {
		setsockopt(fd, SOL_SOCKET, SO_BINDTODEVICE, "", 0);
		ret = bind(fd, &address->any, sizeof(*address)) ? -errno : 0;
		close(fd);
	}
	address_text(address, text);
	if (ret && origin_vrf_of(address, vrf))
		return error_set(err, ret, "source %s is in VRF %s: give -f %s instead of -w", text,
				 vrf, vrf);
	return ret ? error_sys(err, ret, "source %s is not an address of this host", text) : 0;
}
