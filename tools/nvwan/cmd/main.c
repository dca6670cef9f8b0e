// SPDX-License-Identifier: GPL-2.0
/* Finds the command, runs it, and prints what it made. */
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>

#include "cmd/commands.h"

#define EXIT_USAGE 2

/* The first is what a bare "nvwan" runs. */
static const struct command *const commands[] = {
	&show_command,
	&profile_set_command,
	&profile_del_command,
	&profile_show_command,
	&tune_command,
	&export_add_command,
	&export_del_command,
	&export_show_command,
	&connect_command,
	&disconnect_command,
	&connections_command,
	&copy_command,
	&fetch_command,
	&job_show_command,
	&job_wait_command,
	&job_pause_command,
	&job_resume_command,
	&job_cancel_command,
	&stat_command,
	&monitor_command,
	&log_command,
	&doctor_command,
	&gateway_add_command,
	&gateway_del_command,
	&gateway_show_command,
	&serve_command,
};

struct request {
	int argc;
	char **argv;
	bool help;
	bool version;
};

/* Takes out the options that may stand anywhere before "--". */
static void take_global_options(struct request *req)
{
	bool operands = false;
	int kept = 1;

	for (int i = 1; i < req->argc; i++) {
		char *word = req->argv[i];

		operands |= !strcmp(word, "--");
		if (!operands && (!strcmp(word, "-j") || !strcmp(word, "--json")))
			out_json = true;
		else if (!operands && (!strcmp(word, "-h") || !strcmp(word, "--help")))
			req->help = true;
		else if (kept == 1 && !strcmp(word, "help"))
			req->help = true;
		else if (kept == 1 && (!strcmp(word, "-V") || !strcmp(word, "--version")))
			req->version = true;
		else
			req->argv[kept++] = word;
	}
	req->argc = kept;
	req->argv[kept] = NULL;
}

static bool is_named(const struct command *command, const char *name, const char *verb)
{
	return !strcmp(command->name, name) &&
	       (!command->verb || !verb || !strcmp(command->verb, verb));
}

static void print_overview(void)
{
	puts("Usage: nvwan [-j] [COMMAND]\n\nNVMe over Fabrics on long, fast paths.\n");
	for (size_t i = 0; i < ARRAY_SIZE(commands); i++) {
		int length = printf("  %s %s", commands[i]->name, commands[i]->verb ?: "");

		printf("%*s%s\n", 17 - length, "", commands[i]->summary);
	}
	puts("\n  -j, --json     print JSON, in base units\n"
	     "  -h, --help     describe a command\n"
	     "  -V, --version  print the version");
}

static bool print_help(const char *name, const char *verb)
{
	bool found = false;

	for (size_t i = 0; i < ARRAY_SIZE(commands); i++) {
		const struct command *command = commands[i];

		if (!is_named(command, name, verb))
			continue;
		printf("%sUsage: nvwan %s", found ? "\n" : "", command->name);
		if (command->verb)
			printf(" %s", command->verb);
		if (command->synopsis)
			printf(" %s", command->synopsis);
		printf("\n\n  %s\n", command->summary);
		if (command->options)
			printf("\n%s", command->options);
		found = true;
	}
	return found;
}

static int dispatch(int argc, char **argv, struct out *out, struct error *err)
{
	const char *verb;
	bool known = false;

	if (argc == 1)
		return commands[0]->run(argc, argv, out, err);

	/* An object with no verb is shown. */
	verb = argc > 2 ? argv[2] : "show";
	for (size_t i = 0; i < ARRAY_SIZE(commands); i++) {
		int words = commands[i]->verb && argc > 2 ? 2 : 1;

		if (is_named(commands[i], argv[1], verb))
			return commands[i]->run(argc - words, argv + words, out, err);
		known |= is_named(commands[i], argv[1], NULL);
	}
	if (known)
		return error_usage(err, "unknown command '%s %s': see 'nvwan %s --help'",
				   argv[1], verb, argv[1]);
	return error_usage(err, "unknown %s '%s': see 'nvwan --help'",
			   *argv[1] == '-' ? "option" : "command", argv[1]);
}

static int run(const struct request *req, struct out *out, struct error *err)
{
	if (req->version) {
		out_str(out, "nvwan", NVWAN_VERSION);
		return 0;
	}
	if (!req->help)
		return dispatch(req->argc, req->argv, out, err);
	if (req->argc == 1)
		print_overview();
	else if (!print_help(req->argv[1], req->argv[2]) && !print_help(req->argv[1], NULL))
		return error_usage(err, "unknown command '%s': see 'nvwan --help'", req->argv[1]);
	out_json = false;
	return 0;
}

int main(int argc, char **argv)
{
	struct request req = { .argc = argc, .argv = argv };
	struct out *out = out_new();
	struct error err = {};
	int ret, status;

	/* The service runs its commands as /proc/self/exe. */
	prctl(PR_SET_NAME, "nvwan");
	take_global_options(&req);
	ret = run(&req, out, &err);
	if (!ret)
		error_clear(&err);
	else if (!err.code)
		error_sys(&err, ret, "failed");

	if (!out_json)
		out_print_text(out, stdout);
	else if (ret || !out_streamed)
		out_print_json(out, &err, stdout);
	ret = ret ?: out_flush(&err);
	out_print_error(&err, stderr);

	status = !ret ? EXIT_SUCCESS : err.usage ? EXIT_USAGE : EXIT_FAILURE;
	error_free(&err);
	out_free(out);
	return status;
}
