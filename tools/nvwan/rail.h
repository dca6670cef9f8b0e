/* SPDX-License-Identifier: GPL-2.0 */
#ifndef NVWAN_TOOL_RAIL_H
#define NVWAN_TOOL_RAIL_H

#include "controller.h"
#include "host.h"

#define RAIL_REASON_MAX 256

/* One way to the target, and what each lane on it is made from. */
struct rail {
	const struct transport *transport;
	struct host host;
	union address peer;	/* with the port */
	union address source;	/* AF_UNSPEC to let the route choose */
	uint64_t rtt;		/* microseconds, when it was connected */
	bool header_digest;
	bool data_digest;
	bool tls;
	bool host_secret;	/* whether it has one */
	bool ctrl_secret;
	char left[RAIL_REASON_MAX];	/* why it gets no lanes; "" while it is in use */
};

/* Whether @ctrl goes this way. Its NQN is the caller's to compare. */
bool rail_carries(const struct rail *rail, const struct controller *ctrl);
/* Whether they carry the same controllers. */
bool rail_equals(const struct rail *a, const struct rail *b);
/* All that sysfs tells, which is neither the round trip nor the digests. */
int rail_of_controller(const struct controller *ctrl, struct rail *rail, struct error *err);
/* For --lanes auto: from its profile, or else its interface's speed, and its round trip. */
unsigned int rail_starting_lanes(const struct rail *rail);

#endif
