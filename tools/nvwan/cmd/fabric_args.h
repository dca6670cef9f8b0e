/* SPDX-License-Identifier: GPL-2.0 */
#ifndef CMD_FABRIC_ARGS_H
#define CMD_FABRIC_ARGS_H

#include "connect/fabric_options.h"
#include "lib/command.h"

enum {
	FABRIC_OPTION_TLS = ARGS_LONG_ONLY,
	/* A command's own begin here. */
	FABRIC_OPTIONS_END
};

extern const struct option fabric_known[];

/* Also takes the error of args_next(). */
int fabric_take_option(int option, struct fabric_options *options, struct error *err);

#endif
