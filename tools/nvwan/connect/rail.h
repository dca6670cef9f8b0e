/* SPDX-License-Identifier: GPL-2.0 */
#ifndef CONNECT_RAIL_H
#define CONNECT_RAIL_H

#include "connect/origin.h"
#include "genl/path.h"
#include "nvme/controller.h"
#include "nvme/host.h"

#define RAIL_REASON_MAX 256

/* One way to the target, and what each lane on it is made from. */
struct rail {
	const struct transport *transport;
	struct host host;
	union address peer;	/* with the port */
	struct origin from;
	unsigned int tos;	/* that of the connection that it was taken from; or 0 */
	uint64_t rtt;		/* microseconds, when it was connected */
	bool digests;		/* its new lanes get header and data digests */
	bool no_digest;		/* its user asked for none */
	bool temporary;		/* it was made for URLs, and ends with their last job */
	bool confirmed;		/* it leads to the same target as the other confirmed rails */
	bool tls;
	bool keyed;		/* its TLS has a key that --key gave */
	bool host_secret;	/* whether it has one */
	bool ctrl_secret;
	char left_reason[RAIL_REASON_MAX];	/* why it gets no lanes; "" while it is in use */
};

/* Returns the local address that was asked for, or NULL if the routing table chooses it. */
const union address *rail_source(const struct rail *rail);
/* Checks that the peer answers over the rail's transport, and gives the round trip. */
int rail_probe(const struct rail *rail, uint64_t *rtt, struct error *err);
/* Whether @ctrl is on this rail. The caller must compare the subsystem's NQN itself. */
bool rail_carries(const struct rail *rail, const struct controller *ctrl);
/* Whether they carry the same controllers. */
bool rail_equals(const struct rail *a, const struct rail *b);
/* Whether it is TCP without TLS, which has only TCP's weak checksum unless it has digests. */
bool rail_needs_digests(const struct rail *rail);
/* Fills @rail from a controller. sysfs shows neither the round trip nor the digests. */
int rail_of_controller(const struct controller *ctrl, struct rail *rail, struct error *err);
/* Returns the starting count for --lanes auto, from the path's rate and round trip. */
unsigned int rail_starting_lanes(const struct rail *rail, bool several_rails);
bool rail_takes_wide_lanes(const struct rail *rail);

/* The host's path that carries the rail, or NULL. */
const struct path *rail_path(const struct rail *rail, const struct path_list *paths);

#endif
