/* SPDX-License-Identifier: GPL-2.0 */
#ifndef SERVE_CHANGE_H
#define SERVE_CHANGE_H

#include "serve/item.h"

/* One attempt to bring an item from its standing to what is wanted. The item is busy. */
struct change {
	struct item *item;
	struct order wanted;	/* none to remove it */
	bool requested;
	/* Replaces the item's standing, durably. */
	int (*record)(struct item *item, const struct standing *standing, struct error *err);

	bool done;		/* it can be, with a failure: a directory exported in part */
	char *output;		/* of the last command; or NULL. Free it. */
};

bool change_is_needed(const struct change *change);
int change_make(struct change *change, struct error *err);

#endif
