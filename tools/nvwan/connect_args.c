// SPDX-License-Identifier: GPL-2.0
/* The options of a connection, for each command that makes one. */
#include "connect_args.h"

const struct option connect_known[] = {
	{ "transport", required_argument, NULL, 't' },
	{ "traddr", required_argument, NULL, 'a' },
	{ "trsvcid", required_argument, NULL, 's' },
	{ "nqn", required_argument, NULL, 'n' },
	{ "hostnqn", required_argument, NULL, 'q' },
	{ "host-traddr", required_argument, NULL, 'w' },
	{ "hdr-digest", no_argument, NULL, 'g' },
	{ "data-digest", no_argument, NULL, 'G' },
	{ "dhchap-secret", required_argument, NULL, 'S' },
	{ "dhchap-ctrl-secret", required_argument, NULL, 'C' },
	{ "tls", no_argument, NULL, CONNECT_OPTION_TLS },
	{ "lanes", required_argument, NULL, CONNECT_OPTION_LANES },
	{}
};

int connect_take_option(int option, struct connect_options *options, struct error *err)
{
	switch (option) {
	case 't':
		return args_once("-t", &options->transport, err);
	case 's':
		return args_port("-s", &options->port, err);
	case 'n':
		return args_once("-n", &options->nqn, err);
	case 'q':
		return args_once("-q", &options->hostnqn, err);
	case 'a':
		strlist_add(&options->addresses, optarg);
		return 0;
	case 'w':
		strlist_add(&options->sources, optarg);
		return 0;
	case 'g':
		options->header_digest = true;
		return 0;
	case 'G':
		options->data_digest = true;
		return 0;
	case 'S':
		return args_once(SECRET_HOST_OPTION, &options->secret_files.host, err);
	case 'C':
		return args_once(SECRET_CTRL_OPTION, &options->secret_files.ctrl, err);
	case CONNECT_OPTION_TLS:
		options->tls = true;
		return 0;
	case CONNECT_OPTION_LANES:
		return lane_count_parse(optarg, &options->lanes, err);
	default:
		return option;
	}
}

void connect_options_free(struct connect_options *options)
{
	strlist_free(&options->addresses);
	strlist_free(&options->sources);
}
