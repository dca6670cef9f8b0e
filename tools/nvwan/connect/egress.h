/* SPDX-License-Identifier: GPL-2.0 */
#ifndef CONNECT_EGRESS_H
#define CONNECT_EGRESS_H

#include "lib/address.h"

/* How packets leave for a peer. */
struct egress {
	char interface[IF_NAMESIZE];	/* "" if it is not known */
	unsigned int mtu;		/* of the route, as far as it is known; or 0 */
};

/* @source is AF_UNSPEC to let the route choose. Sends nothing. */
struct egress egress_to(const union address *peer, const union address *source);

#endif
