/* SPDX-License-Identifier: GPL-2.0 */
/* Keeps a fetch out of its own source, where that is on this host. */
#ifndef FETCH_OVERLAP_H
#define FETCH_OVERLAP_H

#include "fetch/fetch.h"

/* Before DIR is made: refuses one that is the source, is in it, or holds it. */
int overlap_check(struct fetch *fetch, struct error *err);
/* For each directory met below DIR, as through a bind mount. Ends the job if it is the source's. */
bool overlap_refuses(struct fetch *fetch, const struct stat *st);

#endif
