// SPDX-License-Identifier: GPL-2.0
/* nvwan show */
#include "commands.h"
#include "path.h"
#include "show_rails.h"

static const char *const roles[] = {
	[NVWAN_ROLE_HOST] = "host",
	[NVWAN_ROLE_TARGET] = "target",
};

static const char *const transports[] = {
	[NVWAN_TRANSPORT_TCP] = "tcp",
	[NVWAN_TRANSPORT_RDMA] = "rdma",
};

static const char *const modes[] = {
	[NVWAN_MODE_LAN] = "lan",
	[NVWAN_MODE_WAN] = "wan",
	[NVWAN_MODE_OFF] = "off",
};

static const char *const limits[] = {
	[NVWAN_LIMIT_NONE] = "none",
	[NVWAN_LIMIT_INITIAL] = "initial",
	[NVWAN_LIMIT_MEASURED] = "measured",
	[NVWAN_LIMIT_PROFILE] = "profile",
	[NVWAN_LIMIT_MAX_RATE] = "max-rate",
	[NVWAN_LIMIT_BUDGET] = "budget",
	[NVWAN_LIMIT_LOCAL_SCALE] = "local-scale",
	[NVWAN_LIMIT_PEER_SCALE] = "peer-scale",
};

/* A newer module may report a value that this tool has no name for. */
static const char *name_of(const char *const *names, size_t count, unsigned int value)
{
	return value < count ? names[value] : "unknown";
}

/* Scripts get every number; people are spared those that do not apply. */
static void describe_number(struct out *out, const char *key, uint64_t value, enum unit unit)
{
	struct out *node = out_num(out, key, value, unit);

	if (!value)
		out_json_only(node);
}

static void describe_path(struct out *out, const struct path *path)
{
	out_str(out, "peer", path->peer);
	out_str(out, "role", name_of(roles, ARRAY_SIZE(roles), path->role));
	out_str(out, "transport", name_of(transports, ARRAY_SIZE(transports), path->transport));
	out_str(out, "mode", name_of(modes, ARRAY_SIZE(modes), path->mode));
	describe_number(out, "rtt", path->rtt, UNIT_USEC);
	out_num(out, "rate", path->rate, UNIT_RATE);
	describe_number(out, "window", path->window, UNIT_BYTES);
	out_str(out, "limit", name_of(limits, ARRAY_SIZE(limits), path->limit));
	describe_number(out, "lanes", path->lanes, UNIT_COUNT);
	describe_number(out, "connections", path->connections, UNIT_COUNT);
	describe_number(out, "readahead", path->readahead, UNIT_BYTES);
	describe_number(out, "buffers", path->buffers, UNIT_BYTES);
	if (*path->cc)
		out_str(out, "cc", path->cc);
	if (*path->profile)
		out_str(out, "profile", path->profile);
	if (path->max_rate)
		out_num(out, "max_rate", path->max_rate, UNIT_RATE);
	if (path->tos >= 0)
		out_num(out, "tos", path->tos, UNIT_COUNT);
	describe_number(out, "retransmits", path->retransmits, UNIT_COUNT);
	if (*path->local)
		out_str(out, "local", path->local);
	out_num(out, "id", path->id, UNIT_COUNT);
	out_json_only(out_num(out, "netns", path->netns, UNIT_COUNT));
	out_strlist(out, "devices", &path->devices);
}

static int show_run(int argc, char **argv, struct out *out, struct error *err)
{
	struct path_list paths = {};
	int ret = args_plain(argc, argv, 0, err) ?: path_list_get(&paths, err);

	if (!ret) {
		struct out *list = out_list(out, "paths");

		for (size_t i = 0; i < paths.count; i++)
			describe_path(out_record(list, NULL), &paths.item[i]);
		show_rails(out, err);
	}
	path_list_free(&paths);
	return ret;
}

const struct command show_command = {
	.name = "show",
	.summary = "list the paths, with rate, window and limit, and the rails",
	.run = show_run,
};
