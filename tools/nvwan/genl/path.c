// SPDX-License-Identifier: GPL-2.0
/* Reads the module's paths. */
#include <netlink/genl/genl.h>
#include <stdlib.h>

#include "genl/path.h"

static void path_read_devices(struct path *path, struct nlmsghdr *reply)
{
	struct nlattr *attr;
	char name[64];
	int left;

	nlmsg_for_each_attr(attr, reply, GENL_HDRLEN, left) {
		if (nla_type(attr) != NVWAN_A_PATH_DEVICE)
			continue;
		netlink_string(name, sizeof(name), attr);
		strlist_add(&path->devices, name);
	}
}

int path_read(struct nlmsghdr *reply, void *context)
{
	struct nlattr *attrs[NVWAN_A_PATH_MAX + 1];
	struct path_list *paths = context;
	struct path *path;
	int ret = netlink_parse(reply, attrs, NVWAN_A_PATH_MAX);

	if (ret)
		return ret;
	path = array_append(&paths->item, &paths->count, sizeof(*path));
	*path = (struct path){
		.id = netlink_uint(attrs[NVWAN_A_PATH_ID]),
		.role = netlink_uint(attrs[NVWAN_A_PATH_ROLE]),
		.transport = netlink_uint(attrs[NVWAN_A_PATH_TRANSPORT]),
		.mode = netlink_uint(attrs[NVWAN_A_PATH_MODE]),
		.limit = netlink_uint(attrs[NVWAN_A_PATH_LIMIT]),
		.netns = netlink_uint(attrs[NVWAN_A_PATH_NETNS]),
		.rtt = netlink_uint(attrs[NVWAN_A_PATH_RTT]),
		.rate = netlink_uint(attrs[NVWAN_A_PATH_RATE]),
		.max_rate = netlink_uint(attrs[NVWAN_A_PATH_MAX_RATE]),
		.window = netlink_uint(attrs[NVWAN_A_PATH_WINDOW]),
		.readahead = netlink_uint(attrs[NVWAN_A_PATH_READAHEAD]),
		.buffers = netlink_uint(attrs[NVWAN_A_PATH_BUFFERS]),
		.retransmits = netlink_uint(attrs[NVWAN_A_PATH_RETRANSMITS]),
		.connections = netlink_uint(attrs[NVWAN_A_PATH_CONNECTIONS]),
		.lanes = netlink_uint(attrs[NVWAN_A_PATH_LANES]),
		.tos = attrs[NVWAN_A_PATH_TOS] ? (int)netlink_uint(attrs[NVWAN_A_PATH_TOS]) : -1,
		.totals = netlink_uint(attrs[NVWAN_A_PATH_TOTALS]),
		.unsent = netlink_uint(attrs[NVWAN_A_PATH_UNSENT]),
		.unacked = netlink_uint(attrs[NVWAN_A_PATH_UNACKED]),
		.quiet = netlink_uint(attrs[NVWAN_A_PATH_QUIET]),
		.local_scale = netlink_uint(attrs[NVWAN_A_PATH_LOCAL_SCALE]),
		.peer_scale = netlink_uint(attrs[NVWAN_A_PATH_PEER_SCALE]),
	};
	netlink_address(path->peer, attrs[NVWAN_A_PATH_PEER]);
	netlink_address(path->local, attrs[NVWAN_A_PATH_LOCAL]);
	netlink_string(path->cc, sizeof(path->cc), attrs[NVWAN_A_PATH_CC]);
	netlink_string(path->profile, sizeof(path->profile), attrs[NVWAN_A_PATH_PROFILE]);
	path_read_devices(path, reply);
	return 0;
}

int path_list_get(struct path_list *paths, struct error *err)
{
	*paths = (struct path_list){};
	return netlink_dump(NVWAN_CMD_PATH_GET, path_read, paths, "cannot list the paths", err);
}

void path_list_free(struct path_list *paths)
{
	for (size_t i = 0; i < paths->count; i++)
		strlist_free(&paths->item[i].devices);
	free(paths->item);
	*paths = (struct path_list){};
}
