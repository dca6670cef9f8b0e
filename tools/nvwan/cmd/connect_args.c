// SPDX-License-Identifier: GPL-2.0
/* The options of a connection, for each command that makes one. */
#include "cmd/connect_args.h"
#include "connect/lane_count.h"

static const struct option known[] = {
	{ "hostnqn", required_argument, NULL, 'q' },
	{ "host-traddr", required_argument, NULL, 'w' },
	{ "hdr-digest", no_argument, NULL, 'g' },
	{ "data-digest", no_argument, NULL, 'G' },
	{ "no-digest", no_argument, NULL, CONNECT_OPTION_NO_DIGEST },
	{ "lanes", required_argument, NULL, CONNECT_OPTION_LANES },
	{}
};

int connect_next_option(int argc, char **argv, const struct option *own, struct error *err)
{
	const struct option *tables[] = { fabric_known, known, own, NULL };

	return args_next_of(argc, argv, tables, err);
}

int connect_take_option(int option, struct connect_options *options, struct error *err)
{
	switch (option) {
	case 'q':
		return args_once("-q", &options->hostnqn, err);
	case 'w':
		strlist_add(&options->sources, optarg);
		return 0;
	case 'g':
	case 'G':
		options->digests.asked = true;
		return 0;
	case CONNECT_OPTION_NO_DIGEST:
		options->digests.declined = true;
		return 0;
	case CONNECT_OPTION_LANES:
		return lane_count_parse(optarg, &options->lanes, err);
	default:
		return fabric_take_option(option, &options->fabric, err);
	}
}

void connect_options_free(struct connect_options *options)
{
	strlist_free(&options->fabric.addresses);
	strlist_free(&options->sources);
}
