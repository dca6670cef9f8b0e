/* SPDX-License-Identifier: GPL-2.0 */
#ifndef CONNECT_RAIL_H
#define CONNECT_RAIL_H

#include "genl/path.h"
#include "nvme/controller.h"
#include "nvme/host.h"

#define RAIL_REASON_MAX 256

/* One way to the target, and what each lane on it is made from. */
struct rail {
	const struct transport *transport;
	struct host host;
	union address peer;	/* with the port */
	union address source;	/* AF_UNSPEC to let the route choose */
	uint64_t rtt;		/* microseconds, when it was connected */
	bool digests;		/* its new lanes get header and data digests */
	bool no_digest;		/* its user asked for none */
	bool temporary;		/* it was made for URLs, and ends with their last job */
	bool confirmed;		/* it leads to the same target as the other confirmed rails */
	bool tls;
	bool host_secret;	/* whether it has one */
	bool ctrl_secret;
	char left[RAIL_REASON_MAX];	/* why it gets no lanes; "" while it is in use */
};

/* Whether @ctrl goes this way. Its NQN is the caller's to compare. */
bool rail_carries(const struct rail *rail, const struct controller *ctrl);
/* Whether they carry the same controllers. */
bool rail_equals(const struct rail *a, const struct rail *b);
/* Whether it is TCP without TLS, which has only TCP's weak checksum unless it has digests. */
bool rail_needs_digests(const struct rail *rail);
/* All that sysfs tells, which is neither the round trip nor the digests. */
int rail_of_controller(const struct controller *ctrl, struct rail *rail, struct error *err);
/* For --lanes auto: from its profile, or else its interface's speed, and its round trip. */
unsigned int rail_starting_lanes(const struct rail *rail);

/* The host's path that carries the rail, or NULL. */
const struct path *rail_path(const struct rail *rail, const struct path_list *paths);

#endif
