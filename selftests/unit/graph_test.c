// SPDX-License-Identifier: GPL-2.0
#include <locale.h>
#include <wchar.h>

#include "lib/error.c"
#include "lib/escape.c"
#include "status/graph.c"
#include "lib/units.c"
#include "lib/util.c"

#include "ktap.h"
#include "seeded.h"

static char *line_of(const struct graph *graph, const char *name, bool utf8)
{
	size_t size;
	char *line;
	FILE *file = open_memstream(&line, &size);

	graph_print(file, graph, "job 2147483647", name, utf8);
	fclose(file);
	line[size - 1] = '\0';
	return line;
}

static void levels_follow_the_rate(void)
{
	struct graph graph = {};
	char *line;

	graph_add(&graph, 1);
	graph_add(&graph, 0);
	graph_add(&graph, 500000000);
	graph_add(&graph, 1000000000);
	line = line_of(&graph, "name", false);
	EXPECT_STR(line, "job 21474     1 Gbit/s                     _ =# name");
	free(line);
}

static void any_line_fits(void)
{
	static const char *const pieces[] = { "a", "\033", "\xff", "\u00e9", "\u6f22", "\\" };
	struct graph graph = {};

	EXPECT(setlocale(LC_CTYPE, "C.UTF-8"));
	for (int round = 0; round < 5000; round++) {
		char name[256] = "", *line;
		wchar_t wide[1024];
		int columns;

		for (int i = below(60); i--;)
			strcat(name, pieces[below(ARRAY_SIZE(pieces))]);
		graph_add(&graph, UINT64_MAX >> below(64));
		line = line_of(&graph, name, true);
		columns = wcswidth(wide, mbstowcs(wide, line, ARRAY_SIZE(wide)));
		free(line);
		if (!EXPECT(columns > 0 && columns < GRAPH_COLUMNS))
			break;
	}
}

KTAP_MAIN(KTAP_TEST(levels_follow_the_rate), KTAP_TEST(any_line_fits))
