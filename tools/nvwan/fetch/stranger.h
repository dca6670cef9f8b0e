/* SPDX-License-Identifier: GPL-2.0 */
/* What --delete removes, and when. A stranger is a name in DIR that the source does not have. */
#ifndef FETCH_STRANGER_H
#define FETCH_STRANGER_H

#include "fetch/listing.h"

/* Before the survey: marks where the source may lack a mount, and refuses it if it surely does. */
int strangers_doubt(struct fetch *fetch, struct error *err);

/* These count and list what is to go, and remove nothing. */
void strangers_note(const struct listing *at);
/* For what has the name of @entry and another type. Fails the entry if that has to stay. */
void strangers_note_conflict(const struct listing *at, uint32_t entry, const struct stat *st);

/* No other thread may be at work during the next three. */

/* After the survey: removes only what is in the way. */
void strangers_make_way(struct fetch_tree *tree);
/* After the recheck: keeps the list only if all on it may now be removed. */
void strangers_decide(struct fetch *fetch);
void strangers_forget(struct fetch *fetch);

#endif
