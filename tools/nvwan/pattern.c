// SPDX-License-Identifier: GPL-2.0
/* The globs that choose files in a tree. */
#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

#include "pattern.h"

static bool pattern_matches(const char *glob, const char *path, bool directory)
{
	const char *name = strrchr(path, '/');
	char *copy = xstrdup(glob), *bare = copy;
	size_t length = strlen(copy);
	bool fits = true;

	while (length && copy[length - 1] == '/') {
		copy[--length] = '\0';
		fits = directory;
	}
	if (name && !strchr(bare, '/'))
		path = name + 1;
	while (*bare == '/' || str_starts(bare, "./"))
		bare++;
	fits = fits && !fnmatch(bare, path, FNM_PATHNAME);
	free(copy);
	return fits;
}

bool patterns_match(const struct strlist *globs, const char *path, bool directory)
{
	for (size_t i = 0; i < globs->count; i++)
		if (pattern_matches(globs->item[i], path, directory))
			return true;
	return false;
}
