// SPDX-License-Identifier: GPL-2.0
/* Sets, deletes and lists the nvwan module's profiles, and finds the one that applies to a peer. */
#include <stdlib.h>
#include <string.h>

#include "genl/netlink.h"
#include "genl/profile.h"

#define NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-"

int profile_check_name(const char *name, struct error *err)
{
	if (*name && strlen(name) <= NVWAN_PROFILE_NAME_MAX && !name[strspn(name, NAME_CHARACTERS)])
		return 0;
	return error_usage(err, "'%.64s' is not a profile name: use 1 to %d of %s", name,
			   NVWAN_PROFILE_NAME_MAX, "letters, digits, '.', '_' and '-'");
}

/* A message has a page of room, so these attributes always fit. */
static void put_overrides(struct nl_msg *msg, const struct profile *profile)
{
	if (profile->peer.size) {
		nla_put(msg, NVWAN_A_PROFILE_PEER, profile->peer.size, profile->peer.bytes);
		nla_put_u8(msg, NVWAN_A_PROFILE_PREFIX_LEN, profile->peer.length);
	}
	if (profile->rate)
		nla_put_u64(msg, NVWAN_A_PROFILE_RATE, profile->rate);
	if (profile->rtt)
		nla_put_u32(msg, NVWAN_A_PROFILE_RTT, profile->rtt);
	if (profile->window)
		nla_put_u64(msg, NVWAN_A_PROFILE_WINDOW, profile->window);
	if (profile->max_rate)
		nla_put_u64(msg, NVWAN_A_PROFILE_MAX_RATE, profile->max_rate);
	if (*profile->cc)
		nla_put_string(msg, NVWAN_A_PROFILE_CC, profile->cc);
	if (profile->tos != PROFILE_NO_TOS)
		nla_put_u8(msg, NVWAN_A_PROFILE_TOS, profile->tos);
	if (profile->off)
		nla_put_flag(msg, NVWAN_A_PROFILE_OFF);
}

/* Sets @profile, or deletes @name if there is none. */
static int profile_change(const char *name, const struct profile *profile, struct error *err)
{
	struct netlink nl;
	struct nl_msg *msg;
	char *what;
	int ret = profile_check_name(name, err) ?:
		  netlink_open(&nl, NVWAN_FAMILY_NAME, NVWAN_FAMILY_VERSION, err);

	if (ret)
		return ret;
	msg = netlink_message(&nl, profile ? NVWAN_CMD_PROFILE_SET : NVWAN_CMD_PROFILE_DEL, 0);
	nla_put_string(msg, NVWAN_A_PROFILE_NAME, name);
	if (profile)
		put_overrides(msg, profile);
	what = xasprintf("cannot %s profile %s", profile ? "set" : "delete", name);
	ret = netlink_request(&nl, msg, NULL, NULL, what, err);
	free(what);
	netlink_close(&nl);
	return ret;
}

int profile_check(const struct profile *profile, struct error *err)
{
	if (profile->off && (profile->rate || profile->rtt || profile->window ||
			     profile->max_rate || *profile->cc || profile->tos != PROFILE_NO_TOS))
		return error_usage(err, "--off goes with no other setting than --peer");
	return 0;
}

int profile_set(const struct profile *profile, struct error *err)
{
	return profile_check(profile, err) ?: profile_change(profile->name, profile, err);
}

int profile_del(const char *name, struct error *err)
{
	return profile_change(name, NULL, err);
}

static int profile_read(struct nlmsghdr *reply, void *context)
{
	struct nlattr *attrs[NVWAN_A_PROFILE_MAX + 1], *peer, *length, *tos;
	struct profile_list *profiles = context;
	struct profile *profile;
	int ret = netlink_parse(reply, attrs, NVWAN_A_PROFILE_MAX);

	if (ret)
		return ret;
	peer = attrs[NVWAN_A_PROFILE_PEER];
	length = attrs[NVWAN_A_PROFILE_PREFIX_LEN];
	tos = attrs[NVWAN_A_PROFILE_TOS];
	profile = array_append(&profiles->item, &profiles->count, sizeof(*profile));
	*profile = (struct profile){
		.rate = netlink_uint(attrs[NVWAN_A_PROFILE_RATE]),
		.max_rate = netlink_uint(attrs[NVWAN_A_PROFILE_MAX_RATE]),
		.rtt = netlink_uint(attrs[NVWAN_A_PROFILE_RTT]),
		.window = netlink_uint(attrs[NVWAN_A_PROFILE_WINDOW]),
		.tos = tos ? netlink_uint(tos) : PROFILE_NO_TOS,
		.off = attrs[NVWAN_A_PROFILE_OFF],
	};
	netlink_string(profile->name, sizeof(profile->name), attrs[NVWAN_A_PROFILE_NAME]);
	netlink_string(profile->cc, sizeof(profile->cc), attrs[NVWAN_A_PROFILE_CC]);
	profile->peer.size = nla_memcpy(profile->peer.bytes, peer, sizeof(profile->peer.bytes));
	profile->peer.length = length ? netlink_uint(length) : 8 * profile->peer.size;
	return 0;
}

int profile_list_get(struct profile_list *profiles, struct error *err)
{
	*profiles = (struct profile_list){};
	return netlink_dump(NVWAN_CMD_PROFILE_GET, profile_read, profiles,
			    "cannot list the profiles", err);
}

/* Returns 0 if @peer is outside @range, and otherwise more for a longer prefix. */
static unsigned int match_rank(const struct prefix *range, const union address *peer)
{
	bool v4 = peer->any.sa_family == AF_INET;
	const uint8_t *bytes = v4 ? (const uint8_t *)&peer->v4.sin_addr :
				    peer->v6.sin6_addr.s6_addr;

	if (!range->size)
		return 1;
	if (range->size != (v4 ? sizeof(struct in_addr) : sizeof(struct in6_addr)))
		return 0;
	for (unsigned int bit = 0; bit < range->length; bit++)
		if ((bytes[bit / 8] ^ range->bytes[bit / 8]) & 0x80 >> bit % 8)
			return 0;
	return 2 + range->length;
}

struct profile profile_match(const union address *peer)
{
	struct profile best = { .tos = PROFILE_NO_TOS };
	struct profile_list profiles;
	struct error ignored = {};
	unsigned int best_rank = 0;

	profile_list_get(&profiles, &ignored);
	for (size_t i = 0; i < profiles.count; i++) {
		if (match_rank(&profiles.item[i].peer, peer) > best_rank) {
			best = profiles.item[i];
			best_rank = match_rank(&best.peer, peer);
		}
	}
	free(profiles.item);
	error_free(&ignored);
	return best;
}
