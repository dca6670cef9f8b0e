// SPDX-License-Identifier: GPL-2.0
/* nvwan profile set, del and show */
#include <arpa/inet.h>
#include <stdlib.h>

#include "cmd/commands.h"
#include "genl/profile.h"

static int parse_name(const char *option, const char *text, void *name, struct error *err)
{
	str_copy(name, text, NVWAN_PROFILE_NAME_MAX + 1);
	return profile_check_name(text, err);
}

static int parse_peer(const char *option, const char *text, void *prefix, struct error *err)
{
	return prefix_parse(option, text, prefix, err);
}

static int parse_cc(const char *option, const char *text, void *cc, struct error *err)
{
	if (*text && str_copy(cc, text, NVWAN_CC_NAME_MAX + 1))
		return 0;
	return error_usage(err, "%s: a name is 1 to %d bytes long", option, NVWAN_CC_NAME_MAX);
}

static const struct option_row operand_rows[] = {
	{ "name", 0, "NAME", "the profile's name", OPTION_OPERAND | OPTION_NAMES | OPTION_REQUIRED,
	  AS_PARSED(struct profile, name, parse_name) },
	{}
};

static const struct option_row set_rows[] = {
	{ "peer", 0, "CIDR", "the peers it applies to (all); the longest prefix wins",
	  OPTION_ADJUSTS, AS_PARSED(struct profile, peer, parse_peer) },
	{ "rate", 0, "RATE", "size the window for this rate, as in 100G or 12.5GB/s",
	  OPTION_ADJUSTS,
	  AS_NUMBER(struct profile, rate, UNIT_RATE, NVWAN_RATE_MIN, NVWAN_RATE_MAX) },
	{ "rtt", 0, "TIME", "size it for this round trip, as in 22ms", OPTION_ADJUSTS,
	  AS_NUMBER(struct profile, rtt, UNIT_USEC, NVWAN_RTT_MIN, NVWAN_RTT_MAX) },
	{ "window", 0, "SIZE", "fix the window, as in 512M", OPTION_ADJUSTS,
	  AS_NUMBER(struct profile, window, UNIT_BYTES, NVWAN_WINDOW_MIN, NVWAN_WINDOW_MAX) },
	{ "max-rate", 0, "RATE", "cap the rate", OPTION_ADJUSTS,
	  AS_NUMBER(struct profile, max_rate, UNIT_RATE, NVWAN_RATE_MIN, NVWAN_RATE_MAX) },
	{ "cc", 0, "NAME", "TCP congestion control", OPTION_ADJUSTS,
	  AS_PARSED(struct profile, cc, parse_cc) },
	{ "tos", 0, "N", "IP type of service, 0 to 255", OPTION_ADJUSTS,
	  AS_NUMBER(struct profile, tos, UNIT_COUNT, 0, UINT8_MAX), .preset = PROFILE_NO_TOS },
	{ "off", 0, NULL, "keep the stock settings", OPTION_ADJUSTS, AS_FLAG(struct profile, off) },
	{}
};

static int check_name(const void *args, struct error *err)
{
	const struct profile *profile = args;

	return *profile->name ? 0 : error_usage(err, "the profile's NAME is required");
}

static int check_set(const void *args, struct error *err)
{
	return check_name(args, err) ?: profile_check(args, err);
}

static int run_set(void *args, struct out *out, struct error *err)
{
	return profile_set(args, err);
}

const struct command profile_set_command = {
	.name = "profile",
	.verb = "set",
	.synopsis = "NAME [OPTION]...",
	.summary = "create or replace the overrides for a range of peers",
	.options = { { NULL, operand_rows, 0 }, { NULL, set_rows, 0 } },
	.size = sizeof(struct profile),
	.check = check_set,
	.run = run_set,
};

static int run_del(void *args, struct out *out, struct error *err)
{
	const struct profile *profile = args;

	return profile_del(profile->name, err);
}

const struct command profile_del_command = {
	.name = "profile",
	.verb = "del",
	.synopsis = "NAME",
	.summary = "delete a profile",
	.options = { { NULL, operand_rows, 0 } },
	.size = sizeof(struct profile),
	.check = check_name,
	.run = run_del,
};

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
	if (profile->tos != PROFILE_NO_TOS)
		out_num(out, "tos", profile->tos, UNIT_COUNT);
	out_bool(out, "off", profile->off);
}

static int run_show(void *args, struct out *out, struct error *err)
{
	struct profile_list profiles;
	int ret = profile_list_get(&profiles, err);
	struct out *list = ret ? NULL : out_list(out, "profiles");

	for (size_t i = 0; !ret && i < profiles.count; i++)
		describe_profile(out_record(list, NULL), &profiles.item[i]);
	free(profiles.item);
	return ret;
}

const struct command profile_show_command = {
	.name = "profile",
	.verb = "show",
	.summary = "list the profiles",
	.run = run_show,
};
