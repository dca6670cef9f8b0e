/* SPDX-License-Identifier: GPL-2.0 */
#ifndef LIB_COMMAND_H
#define LIB_COMMAND_H

#include <string.h>

#include "lib/options.h"
#include "lib/output.h"

/* A command turns its arguments into a call of an operation, and the result into output. */
struct command {
	const char *name;
	const char *verb;	/* the second word, if it has one */
	const char *synopsis;	/* of its arguments */
	const char *summary;
	struct option_group options[OPTION_GROUPS_MAX];
	size_t size;		/* of the arguments, in which the options are stored */
	bool for_users;		/* the service runs it for those whom it allows */
	/*
	 * Optional: runs beside run(), in a process with the rights and the terminal of whoever
	 * typed the command. The other end of @socket is command_assistant.
	 */
	void (*assist)(const void *args, int socket);
	/* Judges the arguments as a whole, and changes nothing; or NULL. */
	int (*check)(const void *args, struct error *err);
	/*
	 * Runs once the check has passed. It returns 0, or a negative errno value with @err set.
	 * @out is printed in either case, so it can tell what part was done.
	 */
	int (*run)(void *args, struct out *out, struct error *err);
};

extern int command_assistant;

/*
 * A program's main(): finds the command, runs it, prints the result, and returns the exit status.
 * NULL ends @commands, and the first is what the bare program runs.
 */
int command_main(const struct command *const *commands, int argc, char **argv);
/* For a change that, if interrupted, would be neither made nor undone. */
void command_ignore_signals(void);

/* Whether @command has that name, and that verb unless @verb is NULL. */
static inline bool command_is(const struct command *command, const char *name, const char *verb)
{
	return !strcmp(command->name, name) &&
	       (!command->verb || !verb || !strcmp(command->verb, verb));
}

/* Describes the commands that have @name and @verb, or with no @name lists them all. */
int command_help(const struct command *const *commands, const char *name, const char *verb,
		 struct out *out, struct error *err);

#endif
