/* SPDX-License-Identifier: GPL-2.0 */
#ifndef CONNECT_ORIGIN_H
#define CONNECT_ORIGIN_H

#include "lib/address.h"

/* Where a connection starts from. Routing chooses what is not given. */
struct origin {
	union address address;		/* or AF_UNSPEC */
	char interface[IF_NAMESIZE];	/* or a VRF; or "" */
};

/* Refuses what cannot be an interface's name, or one option of the driver. */
int origin_check_name(const char *name, struct error *err);
/*
 * Sets the interface. A NULL @name stands for the VRF that "ip vrf exec" has given this process, if
 * any. The kernel's own sockets would not follow that command.
 */
int origin_set_interface(struct origin *from, const char *name, struct error *err);
/* Refuses an address that nvme-tcp could not bind to. */
int origin_check_address(const struct origin *from, struct error *err);
/* Returns a non-blocking socket for @peer that is bound to @from, or a negative errno value. */
int origin_socket(const struct origin *from, const union address *peer, int type, int protocol);

/* How packets leave for a peer. */
struct egress {
	char interface[IF_NAMESIZE];	/* "" if it is not known */
	unsigned int mtu;		/* of the route, as far as it is known; or 0 */
};

/* Sends nothing. */
struct egress origin_egress(const struct origin *from, const union address *peer);
/* Gives the VRF that has this local address, or "" and false if it is in none. */
bool origin_vrf_of(const union address *address, char vrf[IF_NAMESIZE]);
/* Gives a VRF that has a route to @peer, or false if none has. */
bool origin_vrf_towards(const union address *peer, char vrf[IF_NAMESIZE]);

#endif
