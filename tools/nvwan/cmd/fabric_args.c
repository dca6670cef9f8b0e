// SPDX-License-Identifier: GPL-2.0
/* The options that an export and a connection share. */
#include "cmd/fabric_args.h"

const struct option fabric_known[] = {
	{ "transport", required_argument, NULL, 't' },
	{ "traddr", required_argument, NULL, 'a' },
	{ "trsvcid", required_argument, NULL, 's' },
	{ "nqn", required_argument, NULL, 'n' },
	{ "dhchap-secret", required_argument, NULL, 'S' },
	{ "dhchap-ctrl-secret", required_argument, NULL, 'C' },
	{ "tls", no_argument, NULL, FABRIC_OPTION_TLS },
	{}
};

int fabric_take_option(int option, struct fabric_options *options, struct error *err)
{
	switch (option) {
	case 't':
		return args_once("-t", &options->transport, err);
	case 'a':
		strlist_add(&options->addresses, optarg);
		return 0;
	case 's':
		return args_port("-s", &options->port, err);
	case 'n':
		return args_once("-n", &options->nqn, err);
	case 'S':
		return args_once(SECRET_HOST_OPTION, &options->secret_files.host, err);
	case 'C':
		return args_once(SECRET_CTRL_OPTION, &options->secret_files.ctrl, err);
	case FABRIC_OPTION_TLS:
		options->tls = true;
		return 0;
	default:
		return option;
	}
}
