// SPDX-License-Identifier: GPL-2.0
/* nvwan doctor */
#include "cmd/commands.h"
#include "nvme/fabric.h"
#include "status/status.h"

struct doctor_args {
	const char *address, *interface;
	uint64_t port;
};

static const struct option_row rows[] = {
	{ "traddr", 'a', "ADDR", "test the way to this target's TCP port instead",
	  AS_TEXT(struct doctor_args, address) },
	{ "trsvcid", 's', "PORT", "that port (4420)",
	  AS_NUMBER(struct doctor_args, port, UNIT_COUNT, 1, UINT16_MAX) },
	{ "host-iface", 'f', "NAME", "the interface or VRF to test it from",
	  AS_TEXT(struct doctor_args, interface) },
	{}
};

static int run(void *given, struct out *out, struct error *err)
{
	const struct doctor_args *args = given;

	if (args->address)
		return doctor_examine_address(args->address, args->port ?: FABRIC_PORT_DEFAULT,
					      args->interface, out, err);
	if (args->port || args->interface)
		return error_usage(err, "%s needs -a", args->port ? "-s" : "-f");
	return doctor_examine_paths(out, err);
}

const struct command doctor_command = {
	.name = "doctor",
	.synopsis = "[-a ADDR [-s PORT] [-f NAME]]",
	.summary = "name each path's bottleneck, or why a target does not answer",
	.options = { { NULL, rows, 0 } },
	.size = sizeof(struct doctor_args),
	.run = run,
};
