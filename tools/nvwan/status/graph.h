/* SPDX-License-Identifier: GPL-2.0 */
#ifndef STATUS_GRAPH_H
#define STATUS_GRAPH_H

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

#define GRAPH_SECONDS	24
#define GRAPH_COLUMNS	80

/* The latest rates of one thing. All zeroes is none yet. */
struct graph {
	uint64_t rate[GRAPH_SECONDS];	/* bits a second; the newest is last */
};

void graph_add(struct graph *graph, uint64_t rate);
/* Prints one line of less than GRAPH_COLUMNS. @name is escaped, and @title is not. */
void graph_print(FILE *file, const struct graph *graph, const char *title, const char *name,
		 bool utf8);

#endif
