// SPDX-License-Identifier: GPL-2.0
/* Which controllers belong to a rail. */
#include <string.h>

#include "rail.h"

bool rail_carries(const struct rail *rail, const struct controller *ctrl)
{
	bool routed = rail->source.any.sa_family == AF_UNSPEC;

	return !strcmp(ctrl->transport, rail->transport->name) &&
	       !strcmp(ctrl->hostnqn, rail->host.nqn) && ctrl->port == address_port(&rail->peer) &&
	       address_is(&rail->peer, ctrl->address) &&
	       (routed ? !*ctrl->source : address_is(&rail->source, ctrl->source));
}
