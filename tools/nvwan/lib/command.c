// SPDX-License-Identifier: GPL-2.0
/* Finds the command on a command line, runs it, and prints what it made. */
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

#include "lib/caller.h"
#include "lib/child.h"
#include "lib/command.h"
#include "lib/delegate.h"

#define EXIT_USAGE 2

int command_assistant = CHILD_FD;
/* The words after the program's name, as they were typed. */
static struct strlist typed;

struct invocation {
	int argc;
	char **argv;
	bool help;
	bool version;
};

/* Takes out the options that may stand anywhere before "--". */
static void take_global_options(struct invocation *req)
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

void command_ignore_signals(void)
{
	signal(SIGINT, SIG_IGN);
	signal(SIGTERM, SIG_IGN);
	signal(SIGHUP, SIG_IGN);
}

/* Every user can read a command line, so a user's keeps only the name of its command. */
static void hide_arguments(int argc, char **argv)
{
	bool hides = false;

	for (int i = 1; i < argc; i++) {
		strlist_add(&typed, argv[i]);
		if (hides) {
			memset(argv[i], 0, strlen(argv[i]));
			argv[i] = typed.item[i - 1];
		}
		hides |= *argv[i] != '-' && (geteuid() || caller_get());
	}
}

/* The assistant keeps no descriptor but the standard ones and @socket. */
static void start_assistant(const struct command *command, const void *args, int socket)
{
	if (command->assist && !fork()) {
		if (socket != CHILD_FD)
			dup3(socket, CHILD_FD, O_CLOEXEC);
		closefrom(CHILD_FD + 1);
		command->assist(args, CHILD_FD);
		_exit(EXIT_SUCCESS);
	}
	close(socket);
}

/* Does not return if the service runs the command. */
static int prepare_processes(const struct command *command, const void *args, struct error *err)
{
	struct delegate delegate;
	int ends[2];

	if (caller_is_user())
		return 0;
	if (command->for_users && delegate_connect(&delegate)) {
		if (!delegate_start(&delegate, &typed))
			return error_set(err, -EBUSY, "a user may run at most %d commands, %s",
					 CALLER_COMMANDS_MAX, "each of at most 128 KiB");
		start_assistant(command, args, delegate.fds[DELEGATE_ASSISTANT]);
		exit(delegate_follow(&delegate));
	}
	if (!command->assist)
		return 0;
	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends))
		return error_sys(err, -errno, "cannot make a socket");
	command_assistant = ends[0];
	start_assistant(command, args, ends[1]);
	return 0;
}

static int run_command(const struct command *command, int argc, char **argv, struct out *out,
		       struct error *err)
{
	struct option_table table;
	void *args;
	int ret;

	if (caller_is_user() && !command->for_users)
		return error_set(err, -EPERM, "the service does not run this command for users");
	options_gather(command->options, &table);
	args = options_new(&table, command->size);
	ret = options_parse(&table, argc, argv, args, err);
	if (!ret && command->check)
		ret = command->check(args, err);
	ret = ret ?: prepare_processes(command, args, err) ?: command->run(args, out, err);
	options_free(&table, args);
	return ret;
}

static int dispatch(const struct command *const *commands, int argc, char **argv, struct out *out,
		    struct error *err)
{
	/* An object with no verb is shown. */
	const char *verb = argc > 2 ? argv[2] : "show";
	bool known = false;

	if (argc == 1)
		return run_command(*commands, argc, argv, out, err);
	for (; *commands; commands++) {
		int words = (*commands)->verb && argc > 2 ? 2 : 1;

		if (command_is(*commands, argv[1], verb))
			return run_command(*commands, argc - words, argv + words, out, err);
		known |= command_is(*commands, argv[1], NULL);
	}
	if (known)
		return error_usage(err, "unknown command '%s %s': see 'nvwan %s --help'",
				   argv[1], verb, argv[1]);
	return error_usage(err, "unknown %s '%s': see 'nvwan --help'",
			   *argv[1] == '-' ? "option" : "command", argv[1]);
}

int command_main(const struct command *const *commands, int argc, char **argv)
{
	struct invocation req = { .argc = argc, .argv = argv };
	struct out *out = out_new();
	struct error err = {};
	int ret = 0, status;

	hide_arguments(argc, argv);
	take_global_options(&req);
	if (req.version)
		out_str(out, "nvwan", NVWAN_VERSION);
	else if (req.help)
		ret = command_help(commands, req.argv[1], req.argc > 2 ? req.argv[2] : NULL, out,
				   &err);
	else
		ret = dispatch(commands, req.argc, req.argv, out, &err);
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
