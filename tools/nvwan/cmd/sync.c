// SPDX-License-Identifier: GPL-2.0
/* nvwan sync, and nvwan peer, which it runs at the far end */
#include "cmd/commands.h"
#include "cmd/options.h"
#include "sync/pump.h"
#include "sync/sync.h"

#define FABRIC(member) fetch.job.options.connect.fabric.member

static const struct option_row operand_rows[] = {
	{ "source", 0, "SRC", "a directory or a file: PATH or [USER@]HOST:PATH",
	  OPTION_OPERAND | OPTION_REQUIRED,
	  AS_TEXT(struct sync_options, fetch.job.options.source) },
	{ "destination", 0, "DIR", "the directory to bring up to date, at the other end",
	  OPTION_OPERAND | OPTION_REQUIRED,
	  AS_TEXT(struct sync_options, fetch.job.options.destination) },
	{ "refresh", 0, "INTERVAL", "with --follow, walk the source this often (1min)",
	  AS_NUMBER(struct sync_options, refresh, UNIT_USEC, USEC_PER_SEC, OPTION_TIME_MAX) },
	{}
};

static const struct option_row path_rows[] = {
	{ "rsh", 'e', "COMMAND", "what logs in to HOST (ssh -T)",
	  AS_TEXT(struct sync_options, rsh) },
	{ "traddr", 'a', "ADDR", "an address of HOST for the data, one for each rail (that of ssh)",
	  .key = "address", AS_LIST(struct sync_options, FABRIC(addresses)) },
	{ "trsvcid", 's', "PORT", "its port (4421, or 4422 for clear text)", .key = "port",
	  AS_NUMBER(struct sync_options, FABRIC(port), UNIT_COUNT, 1, UINT16_MAX) },
	{ "transport", 't', "tcp|rdma", "its transport (tcp)",
	  AS_TEXT(struct sync_options, FABRIC(transport)) },
	{ "trusted-network", 0, NULL, "send the data in clear text",
	  AS_FLAG(struct sync_options, trusted_network) },
	{}
};

static int check(const void *args, struct error *err)
{
	return sync_check(args, err);
}

static void assist(const void *args, int socket)
{
	sync_assist(args, socket);
}

static int run(void *args, struct out *out, struct error *err)
{
	return sync_run(args, command_assistant, out, err);
}

const struct command sync_command = {
	.name = "sync",
	.synopsis = "HOST:PATH DIR | PATH HOST:DIR [OPTION]...",
	.summary = "bring a directory up to date with one on another host",
	.options = {
		{ NULL, operand_rows, 0 },
		{ NULL, fetch_rows, offsetof(struct sync_options, fetch) },
		{ "For any job", check_rows, offsetof(struct sync_options, fetch.job.options) },
		{ NULL, job_rows, offsetof(struct sync_options, fetch.job.options) },
		{ "For the path", path_rows, 0 },
		{ NULL, connect_rows, offsetof(struct sync_options, fetch.job.options.connect) },
		{ NULL, digest_rows,
		  offsetof(struct sync_options, fetch.job.options.connect.digests) },
	},
	.size = sizeof(struct sync_options),
	.for_users = true,
	.check = check,
	.assist = assist,
	.run = run,
};

static void assist_peer(const void *args, int socket)
{
	pump_answer(socket);
}

static int run_peer(void *args, struct out *out, struct error *err)
{
	return peer_run(command_assistant, err);
}

const struct command peer_command = {
	.name = "peer",
	.summary = "be the far end of a sync, which runs this through ssh",
	.for_users = true,
	.assist = assist_peer,
	.run = run_peer,
};
