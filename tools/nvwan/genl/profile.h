/* SPDX-License-Identifier: GPL-2.0 */
#ifndef GENL_PROFILE_H
#define GENL_PROFILE_H

#include <uapi/nvwan.h>

#include "lib/address.h"

#define PROFILE_NO_TOS UINT64_MAX

/* Numbers are 0 and texts "" where the profile overrides nothing. */
struct profile {
	char name[NVWAN_PROFILE_NAME_MAX + 1];
	struct prefix peer;	/* of size 0: every peer */
	uint64_t rate;		/* bits a second */
	uint64_t max_rate;
	uint64_t rtt;		/* microseconds */
	uint64_t window;	/* bytes */
	char cc[NVWAN_CC_NAME_MAX + 1];
	uint64_t tos;		/* or PROFILE_NO_TOS */
	bool off;
};

struct profile_list {
	struct profile *item;
	size_t count;
};

int profile_check_name(const char *name, struct error *err);
/* Refuses settings that do not go together. */
int profile_check(const struct profile *profile, struct error *err);
/* Creates it, or replaces the whole of the one with its name. */
int profile_set(const struct profile *profile, struct error *err);
int profile_del(const char *name, struct error *err);
/* Free the list's item whether or not it fails. */
int profile_list_get(struct profile_list *profiles, struct error *err);
/* The one that the module applies to @peer. Without one, a profile that overrides nothing. */
struct profile profile_match(const union address *peer);

#endif
