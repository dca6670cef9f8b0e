/* SPDX-License-Identifier: GPL-2.0 */
#ifndef COPY_SET_H
#define COPY_SET_H

#include "copy/copy.h"

/* Each name is a path or a URL. */
int copy_add(struct copy *copy, const char *src, const char *dst, unsigned int line,
	     struct error *err);
/*
 * Together these check every pair, alone and against the others, and write nothing. The first
 * needs the URLs connected. It opens the ends, and finds the contents of the destinations that
 * need that, or in a dry run of every end.
 */
int copy_open(struct copy *copy, struct error *err);
int copy_judge(struct copy *copy, struct error *err);

#endif
