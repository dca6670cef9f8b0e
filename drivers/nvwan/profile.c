// SPDX-License-Identifier: GPL-2.0
/* The table of profiles, and which one a peer falls under. */
#include <linux/slab.h>

#include "address.h"
#include "cc.h"
#include "profile.h"

LIST_HEAD(nvwan_profiles);

/* What a peer gets when no profile matches. */
static const struct nvwan_profile no_profile = { .tos = -1 };

static void profile_free(struct nvwan_profile *profile)
{
	list_del(&profile->link);
	nvwan_cc_put(profile->cc);
	kfree(profile);
}

static bool same_peers(const struct nvwan_profile *a, const struct nvwan_profile *b)
{
	return a->has_peer == b->has_peer && a->prefix_len == b->prefix_len &&
	       ipv6_addr_equal(&a->peer, &b->peer);
}

static int check_room(const struct nvwan_profile *settings, struct netlink_ext_ack *extack)
{
	const struct nvwan_profile *other;
	unsigned int others = 0;

	list_for_each_entry(other, &nvwan_profiles, link) {
		if (!strcmp(other->name, settings->name))
			continue;
		if (same_peers(other, settings)) {
			NL_SET_ERR_MSG(extack, "another profile covers exactly these peers");
			return -EEXIST;
		}
		others++;
	}
	if (others < NVWAN_PROFILES_MAX)
		return 0;
	NL_SET_ERR_MSG(extack, "there can be at most " __stringify(NVWAN_PROFILES_MAX) " profiles");
	return -ENOSPC;
}

/* Adds or replaces a profile. On success it takes over the reference to settings->cc. */
int nvwan_profile_set(const struct nvwan_profile *settings, struct netlink_ext_ack *extack)
{
	struct nvwan_profile *profile, *after;
	int err = check_room(settings, extack);

	if (err)
		return err;
	profile = kmemdup(settings, sizeof(*settings), GFP_KERNEL);
	if (!profile)
		return -ENOMEM;

	nvwan_profile_del(profile->name);
	list_for_each_entry(after, &nvwan_profiles, link) {
		if (strcmp(after->name, profile->name) > 0)
			break;
	}
	list_add_tail(&profile->link, &after->link);
	return 0;
}

int nvwan_profile_del(const char *name)
{
	struct nvwan_profile *profile;

	list_for_each_entry(profile, &nvwan_profiles, link) {
		if (!strcmp(profile->name, name)) {
			profile_free(profile);
			return 0;
		}
	}
	return -ENOENT;
}

/*
 * Returns 0 if the profile does not match @peer, and otherwise a rank that is higher for a more
 * specific match. An IPv6 range never matches an IPv4 peer.
 */
static unsigned int rank(const struct nvwan_profile *profile, const struct in6_addr *peer)
{
	if (!profile->has_peer)
		return 1;
	if (ipv6_addr_v4mapped(&profile->peer) != ipv6_addr_v4mapped(peer) ||
	    !ipv6_prefix_equal(&profile->peer, peer, profile->prefix_len))
		return 0;
	return 2 + profile->prefix_len;
}

/* Never returns NULL. Without a match, it returns a nameless profile that overrides nothing. */
const struct nvwan_profile *nvwan_profile_match(const struct in6_addr *peer)
{
	const struct nvwan_profile *profile, *best = &no_profile;
	unsigned int best_rank = 0;

	list_for_each_entry(profile, &nvwan_profiles, link) {
		if (rank(profile, peer) > best_rank) {
			best_rank = rank(profile, peer);
			best = profile;
		}
	}
	return best;
}

void nvwan_profiles_exit(void)
{
	struct nvwan_profile *profile, *next;

	list_for_each_entry_safe(profile, next, &nvwan_profiles, link)
		profile_free(profile);
}
