// SPDX-License-Identifier: GPL-2.0
/* Draws a rate and its recent history as a graph of one line. */
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "lib/escape.h"
#include "lib/units.h"
#include "status/graph.h"

#define LEVELS		8
#define TITLE_COLUMNS	9
#define RATE_COLUMNS	12
#define NAME_COLUMNS	(GRAPH_COLUMNS - TITLE_COLUMNS - RATE_COLUMNS - GRAPH_SECONDS - 4)

void graph_add(struct graph *graph, uint64_t rate)
{
	memmove(graph->rate, graph->rate + 1, sizeof(graph->rate) - sizeof(rate));
	graph->rate[GRAPH_SECONDS - 1] = rate;
}

/*
 * Shortens a long name from the front, because paths and NQNs differ at their ends. Each character
 * outside ASCII counts as two columns, which none exceeds.
 */
static void print_name(FILE *file, const char *name)
{
	char *text = escape_text(name), *at = text + strlen(text);
	int columns = 0;

	for (char *next = at; next-- > text;) {
		if ((*next & 0xc0) == 0x80)
			continue;
		columns += *next & 0x80 ? 2 : 1;
		if (columns <= NAME_COLUMNS - 2)
			at = next;
	}
	fprintf(file, "%s%s\n", columns > NAME_COLUMNS ? ".." : "",
		columns > NAME_COLUMNS ? at : text);
	free(text);
}

void graph_print(FILE *file, const struct graph *graph, const char *title, const char *name,
		 bool utf8)
{
	static const char *const blocks[LEVELS + 1] = {
		" ", "\u2581", "\u2582", "\u2583", "\u2584", "\u2585", "\u2586", "\u2587", "\u2588",
	};
	static const char ascii[] = " _.:-=+*#";
	char text[UNITS_TEXT_MAX];
	uint64_t peak = 1;

	for (int i = 0; i < GRAPH_SECONDS; i++)
		peak = MAX(peak, graph->rate[i]);
	fprintf(file, "%-*.*s %*.*s ", TITLE_COLUMNS, TITLE_COLUMNS, title, RATE_COLUMNS,
		RATE_COLUMNS, units_format(text, graph->rate[GRAPH_SECONDS - 1], UNIT_RATE));
	for (int i = 0; i < GRAPH_SECONDS; i++) {
		int level = graph->rate[i] ? 1.5 + (LEVELS - 1.0) * graph->rate[i] / peak : 0;

		if (utf8)
			fputs(blocks[level], file);
		else
			fputc(ascii[level], file);
	}
	fputc(' ', file);
	print_name(file, name);
}
