// SPDX-License-Identifier: GPL-2.0
/* nvwan serve, which hands over to the service's own program */
#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "cmd/commands.h"
#include "lib/child.h"

static const struct option_row rows[] = {
	{ "config", 'c', "FILE", "the file (" CONFIG_DEFAULT ")",
	  AS_TEXT(struct serve_args, config) },
	{ "check", 0, NULL, "only read it, and list its sections or its first error",
	  AS_FLAG(struct serve_args, check) },
	{}
};

static int run_service(void *given, struct out *out, struct error *err)
{
	const struct serve_args *args = given;
	char *program = child_program("nvwan-serve");
	char *config = xasprintf("--config=%s", args->config ?: "");
	char *argv[6] = { program, "serve" }, **word = argv + 2;

	if (out_json)
		*word++ = "--json";
	if (args->config)
		*word++ = config;
	if (args->check)
		*word++ = "--check";
	execv(program, argv);
	error_sys(err, -errno, "cannot run %s", program);
	free(config);
	free(program);
	return err->code;
}

const struct command serve_command = {
	.name = "serve",
	.synopsis = "[--config FILE] [--check]",
	.summary = "keep the node as a file describes it, and offer an HTTP API",
	.options = { { NULL, rows, 0 } },
	.size = sizeof(struct serve_args),
	.run = run_service,
};
