/* SPDX-License-Identifier: GPL-2.0 */
#ifndef STREAM_PRODUCERS_H
#define STREAM_PRODUCERS_H

#include "lib/error.h"

/* The processes whose output a pipe carries. All zeroes is none. */
struct producers {
	struct producer *item;
	size_t count;
};

/* Has @tap watch those that are new. */
void producers_find(struct producers *producers, int tap, int pipe);
/* At the end of the pipe: fails if one of them has. */
int producers_judge(const struct producers *producers, int tap, struct error *err);

#endif
