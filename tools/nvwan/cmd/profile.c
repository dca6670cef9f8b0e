// SPDX-License-Identifier: GPL-2.0
/* nvwan profile set, del and show */
#include <arpa/inet.h>
#include <stdlib.h>

#include "cmd/commands.h"
#include "genl/profile.h"

enum {
	OPTION_PEER = ARGS_LONG_ONLY,
	OPTION_RATE,
	OPTION_RTT,
	OPTION_WINDOW,
	OPTION_MAX_RATE,
	OPTION_CC,
	OPTION_TOS,
	OPTION_OFF,
};

static int take_option(int option, struct profile *profile, struct error *err)
{
	uint64_t tos = 0;
	int ret;

	switch (option) {
	case OPTION_PEER:
		if (profile->peer.size)
			return error_usage(err, "--peer may be given only once");
		return prefix_parse("--peer", optarg, &profile->peer, err);
	case OPTION_RATE:
		return units_parse("--rate", optarg, UNIT_RATE, NVWAN_RATE_MIN, NVWAN_RATE_MAX,
				   &profile->rate, err);
	case OPTION_MAX_RATE:
		return units_parse("--max-rate", optarg, UNIT_RATE, NVWAN_RATE_MIN, NVWAN_RATE_MAX,
				   &profile->max_rate, err);
	case OPTION_RTT:
		return units_parse("--rtt", optarg, UNIT_USEC, NVWAN_RTT_MIN, NVWAN_RTT_MAX,
				   &profile->rtt, err);
	case OPTION_WINDOW:
		return units_parse("--window", optarg, UNIT_BYTES, NVWAN_WINDOW_MIN,
				   NVWAN_WINDOW_MAX, &profile->window, err);
	case OPTION_CC:
		if (!*optarg || !str_copy(profile->cc, optarg, sizeof(profile->cc)))
			return error_usage(err, "--cc: a name is 1 to %d bytes long",
					   NVWAN_CC_NAME_MAX);
		return 0;
	case OPTION_TOS:
		ret = units_parse("--tos", optarg, UNIT_COUNT, 0, UINT8_MAX, &tos, err);
		profile->tos = tos;
		return ret;
	case OPTION_OFF:
		profile->off = true;
		return 0;
	default:
		return option;
	}
}

static int check_operand(int argc, char **argv, struct error *err)
{
	if (optind == argc)
		return error_usage(err, "the profile's NAME is required");
	return args_at_most(argc, argv, 1, err) ?: profile_check_name(argv[optind], err);
}

static int parse_set(int argc, char **argv, struct profile *profile, struct error *err)
{
	static const struct option known[] = {
		{ "peer", required_argument, NULL, OPTION_PEER },
		{ "rate", required_argument, NULL, OPTION_RATE },
		{ "rtt", required_argument, NULL, OPTION_RTT },
		{ "window", required_argument, NULL, OPTION_WINDOW },
		{ "max-rate", required_argument, NULL, OPTION_MAX_RATE },
		{ "cc", required_argument, NULL, OPTION_CC },
		{ "tos", required_argument, NULL, OPTION_TOS },
		{ "off", no_argument, NULL, OPTION_OFF },
		{}
	};
	int option, ret = 0;

	*profile = (struct profile){ .tos = -1 };
	while (!ret && (option = args_next(argc, argv, known, err)))
		ret = take_option(option, profile, err);
	ret = ret ?: check_operand(argc, argv, err);
	if (!ret)
		str_copy(profile->name, argv[optind], sizeof(profile->name));
	return ret;
}

static int set_check(int argc, char **argv, struct error *err)
{
	struct profile profile;

	return parse_set(argc, argv, &profile, err) ?: profile_check(&profile, err);
}

static int set_main(int argc, char **argv, struct out *out, struct error *err)
{
	struct profile profile;

	return parse_set(argc, argv, &profile, err) ?: profile_set(&profile, err);
}

static int del_main(int argc, char **argv, struct out *out, struct error *err)
{
	return args_plain(argc, argv, 1, err) ?: check_operand(argc, argv, err) ?:
	       profile_del(argv[optind], err);
}

static void describe_profile(struct out *out, const struct profile *profile)
{
	char address[INET6_ADDRSTRLEN], *range;

	out_str(out, "name", profile->name);
	if (profile->peer.size) {
		inet_ntop(profile->peer.size == sizeof(struct in_addr) ? AF_INET : AF_INET6,
			  profile->peer.bytes, address, sizeof(address));
		range = xasprintf("%s/%u", address, profile->peer.length);
		out_str(out, "peer", range);
		free(range);
	}
	if (profile->rate)
		out_num(out, "rate", profile->rate, UNIT_RATE);
	if (profile->rtt)
		out_num(out, "rtt", profile->rtt, UNIT_USEC);
	if (profile->window)
		out_num(out, "window", profile->window, UNIT_BYTES);
	if (profile->max_rate)
		out_num(out, "max_rate", profile->max_rate, UNIT_RATE);
	if (*profile->cc)
		out_str(out, "cc", profile->cc);
	if (profile->tos >= 0)
		out_num(out, "tos", profile->tos, UNIT_COUNT);
	out_bool(out, "off", profile->off);
}

static int show_main(int argc, char **argv, struct out *out, struct error *err)
{
	struct profile_list profiles = {};
	int ret = args_plain(argc, argv, 0, err) ?: profile_list_get(&profiles, err);

	if (!ret) {
		struct out *list = out_list(out, "profiles");

		for (size_t i = 0; i < profiles.count; i++)
			describe_profile(out_record(list, NULL), &profiles.item[i]);
	}
	free(profiles.item);
	return ret;
}

const struct command profile_set_command = {
	.name = "profile",
	.verb = "set",
	.synopsis = "NAME [OPTION]...",
	.summary = "create or replace the overrides for a range of peers",
	.options =
	"  --peer CIDR    the peers it applies to (all); the longest prefix wins\n"
	"  --rate R       size the window for this rate, as in 100G or 12.5GB/s\n"
	"  --rtt T        size it for this round trip, as in 22ms\n"
	"  --window SIZE  fix the window, as in 512M\n"
	"  --max-rate R   cap the rate\n"
	"  --cc NAME      TCP congestion control\n"
	"  --tos N        IP type of service, 0 to 255\n"
	"  --off          keep the stock settings\n",
	.run = set_main,
	.check = set_check,
};

const struct command profile_del_command = {
	.name = "profile",
	.verb = "del",
	.synopsis = "NAME",
	.summary = "delete a profile",
	.run = del_main,
};

const struct command profile_show_command = {
	.name = "profile",
	.verb = "show",
	.summary = "list the profiles",
	.run = show_main,
};
