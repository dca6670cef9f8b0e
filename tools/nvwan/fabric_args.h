/* SPDX-License-Identifier: GPL-2.0 */
#ifndef NVWAN_TOOL_FABRIC_ARGS_H
#define NVWAN_TOOL_FABRIC_ARGS_H

#include "command.h"
#include "fabric_options.h"

enum {
	FABRIC_OPTION_TLS = ARGS_LONG_ONLY,
	/* A command's own begin here. */
	FABRIC_OPTIONS_END
};

/* The first rows of a table of options. */
#define FABRIC_KNOWN							\
	{ "transport", required_argument, NULL, 't' },			\
	{ "traddr", required_argument, NULL, 'a' },			\
	{ "trsvcid", required_argument, NULL, 's' },			\
	{ "nqn", required_argument, NULL, 'n' },			\
	{ "dhchap-secret", required_argument, NULL, 'S' },		\
	{ "dhchap-ctrl-secret", required_argument, NULL, 'C' },		\
	{ "tls", no_argument, NULL, FABRIC_OPTION_TLS }

/* Also takes the error of args_next(). */
int fabric_take_option(int option, struct fabric_options *options, struct error *err);

#endif
