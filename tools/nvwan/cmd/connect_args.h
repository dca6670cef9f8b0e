/* SPDX-License-Identifier: GPL-2.0 */
#ifndef CMD_CONNECT_ARGS_H
#define CMD_CONNECT_ARGS_H

#include "cmd/fabric_args.h"
#include "connect/connect.h"

enum {
	CONNECT_OPTION_LANES = FABRIC_OPTIONS_END,
	CONNECT_OPTION_NO_DIGEST,
	/* A command's own begin here. */
	CONNECT_OPTIONS_END
};

/* args_next() for a connection's options, and for the command's @own unless that is NULL. */
int connect_next_option(int argc, char **argv, const struct option *own, struct error *err);
/* Also takes the error of args_next(). */
int connect_take_option(int option, struct connect_options *options, struct error *err);
void connect_options_free(struct connect_options *options);

#endif
