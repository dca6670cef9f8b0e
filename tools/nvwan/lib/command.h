/* SPDX-License-Identifier: GPL-2.0 */
#ifndef LIB_COMMAND_H
#define LIB_COMMAND_H

#include <getopt.h>

#include "lib/output.h"

/*
 * A command turns its arguments into a call of an operation, and the result
 * into @out. argv[0] is its last word; -j and --help are already taken out.
 * It returns 0, or a negative errno value with @err set. @out is printed in
 * either case, so it can tell what part was done.
 */
struct command {
	const char *name;
	const char *verb;	/* the second word, if it has one */
	const char *synopsis;	/* its arguments */
	const char *summary;
	const char *options;	/* lines for --help, if any */
	int (*run)(int argc, char **argv, struct out *out, struct error *err);
	/* Judges the arguments alone, and changes nothing. Only some commands have it. */
	int (*check)(int argc, char **argv, struct error *err);
};

/* For a change that, if interrupted, would be neither made nor undone. */
void command_ignore_signals(void);

/* The first value for options that have no letter. */
#define ARGS_LONG_ONLY 256

/*
 * getopt_long() with the letters taken from @options and no abbreviations.
 * Returns the next option's value, 0 after the last, or a usage error. The
 * operands then start at argv[optind].
 */
int args_next(int argc, char **argv, const struct option *options, struct error *err);
/* The same for several tables, the last of which is NULL. */
int args_next_of(int argc, char **argv, const struct option *const *tables, struct error *err);
/* After args_next() returned 0: refuses more than @max operands. */
int args_at_most(int argc, char **argv, int max, struct error *err);
/* For a command with no options and at most @max operands. */
int args_plain(int argc, char **argv, int max, struct error *err);
/* Reads optarg as a TCP port, once. */
int args_port(const char *name, uint16_t *port, struct error *err);
/* Stores optarg, and refuses an option that was already given. */
int args_once(const char *name, const char **value, struct error *err);

#endif
