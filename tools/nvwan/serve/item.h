/* SPDX-License-Identifier: GPL-2.0 */
/* An item is one profile, export, connection or gateway that the service manages. */
#ifndef SERVE_ITEM_H
#define SERVE_ITEM_H

#include <pthread.h>

#include "serve/spec.h"

/* The part of an item that is stored in the state file. */
struct item_state {
	struct spec spec;	/* as it was last applied; or none */
	bool requested;		/* by a client, and not by the file */
	bool made;		/* the service created it, in this boot */
	unsigned int parts;	/* spec_count_parts() after that; 0 if it failed */
};

struct item {
	struct item *next;
	const struct kind *kind;
	char *name;
	struct spec wanted;	/* none if it is to be removed */
	bool requested;
	struct item_state applied;
	bool busy;		/* one thread has claimed it, and alone may change its state */
	bool settled;
	uint64_t retry_at, delay;
	char trouble[1024];
};

/*
 * This lock guards the list and every field of its items. It is never held while a command runs
 * or the kernel is asked, because either can take long.
 */
extern pthread_mutex_t item_lock;
extern struct item *item_list;

/* These two are for the start, before there are other threads. */

/* Fills the list from the state file. What clients asked for is wanted again. */
int item_list_load(struct error *err);
/* Whether the service has made anything in this boot that the configuration file asked for. */
bool item_list_has_configured(void);

/* The caller of these three holds item_lock. An item must be off the list to be freed. */
struct item *item_find(const struct kind *kind, const char *name);
struct item *item_add(const struct spec *spec);
void item_free(struct item *item);

/* These two take item_lock themselves. */

/* Whether the item is wanted, its last change succeeded, and it is not another user's. */
bool item_is_active(const struct kind *kind, const char *name, uid_t user);
/* Replaces the item's state with a copy of @applied, and writes the state file to disk. */
int item_record(struct item *item, const struct item_state *applied, struct error *err);

/* One attempt to bring an item from its applied spec to the wanted one. The item is busy. */
struct change {
	struct item *item;
	struct spec wanted;	/* none to remove it */
	bool requested;

	bool done;		/* also set on the failure of a directory exported in part */
	char *output;		/* of the last command; or NULL. Free it. */
};

/* Whether the spec has changed, or the node has lost a part of the item since it was applied. */
bool change_is_needed(const struct change *change);
int change_apply(struct change *change, struct error *err);

#endif
