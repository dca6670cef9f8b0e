/* SPDX-License-Identifier: GPL-2.0 */
/* One profile, export, connection or gateway that the service keeps. */
#ifndef SERVE_ITEM_H
#define SERVE_ITEM_H

#include "serve/spec.h"

/* What is stored of it. */
struct standing {
	struct order order;	/* as it was last applied; or none */
	bool requested;		/* by a client, and not by the file */
	bool made;		/* nothing of it was there before the service came, in this boot */
	unsigned int parts;	/* how many it had then; 0 if that did not succeed */
};

struct item {
	struct item *next;
	const struct kind *kind;
	char *name;
	struct order wanted;	/* none if it is to go */
	bool requested;
	struct standing standing;
	bool busy;		/* one thread alone changes the standing, and may free the item */
	bool settled;
	uint64_t retry_at, delay;
	char trouble[1024];
};

/* The file of standings. Loading adds to @items, and gives those of clients as wanted. */
int items_load(struct item **items, struct error *err);
int items_save(const struct item *items, struct error *err);

struct item *item_add(struct item **items, const struct order *order);
void item_free(struct item *item);

#endif
