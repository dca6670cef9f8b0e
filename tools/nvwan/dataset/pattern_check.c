// SPDX-License-Identifier: GPL-2.0
/* Refuses the globs that would silently match nothing because of how they were typed. */
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "dataset/pattern.h"

#define IN_BRACKETS "; if a name has that character, put it in brackets"
#define SEPARATOR_IN_BRACKETS "; if a name has the space or comma, put that in brackets"
#define ANY_CHARACTER "; if a name begins so, write ? for that character"

/* Characters that word processors and web pages put in place of plain ones, or add unseen. */
static const struct {
	uint32_t first, last;
	const char *what;
} lookalikes[] = {
	{ 0x01, 0x1f, "a control character" },
	{ 0x7f, 0x9f, "a control character" },
	{ 0xa0, 0xa0, "a no-break space" },
	{ 0xab, 0xab, "a typographic quote" },
	{ 0xad, 0xad, "an invisible character" },
	{ 0xbb, 0xbb, "a typographic quote" },
	{ 0x2000, 0x200a, "a typographic space" },
	{ 0x200b, 0x200f, "an invisible character" },
	{ 0x2010, 0x2015, "a typographic dash" },
	{ 0x2018, 0x201f, "a typographic quote" },
	{ 0x2028, 0x202e, "an invisible character" },
	{ 0x202f, 0x202f, "a no-break space" },
	{ 0x2039, 0x203a, "a typographic quote" },
	{ 0x205f, 0x206f, "an invisible character" },
	{ 0x2212, 0x2212, "a typographic dash" },
	{ 0x2215, 0x2217, "a typographic slash or star" },
	{ 0x3000, 0x3000, "a typographic space" },
	{ 0xfeff, 0xfeff, "an invisible character" },
	{ 0xff0a, 0xff0f, "a full-width sign" },
};

/* The character at @at if it has at most three bytes of UTF-8, or else 0. */
static uint32_t character_at(const char *at)
{
	const uint8_t *bytes = (const uint8_t *)at;

	if (bytes[0] < 0x80)
		return bytes[0];
	if (bytes[1] >> 6 != 2)
		return 0;
	if (bytes[0] >> 5 == 6)
		return (bytes[0] & 0x1f) << 6 | (bytes[1] & 0x3f);
	if (bytes[0] >> 4 != 14 || bytes[2] >> 6 != 2)
		return 0;
	return (bytes[0] & 0x0f) << 12 | (bytes[1] & 0x3f) << 6 | (bytes[2] & 0x3f);
}

/* A copy in which all that is escaped or in brackets is 'x'. NULL if either is left open. */
static char *unescaped_part(const char *glob)
{
	char *bare = xstrdup(glob);

	for (char *at = bare; (at = strpbrk(at, "\\["));) {
		const char *end = *at == '[' ? pattern_bracket_end(at) : at[1] ? at + 2 : NULL;

		if (!end) {
			free(bare);
			return NULL;
		}
		memset(at, 'x', end - at);
	}
	return bare;
}

static char *lookalike_fault(const char *bare)
{
	for (const char *at = bare; *at; at++) {
		uint32_t character = character_at(at);

		for (size_t i = 0; i < ARRAY_SIZE(lookalikes); i++)
			if (character >= lookalikes[i].first && character <= lookalikes[i].last)
				return xasprintf("has %s, U+%04X; if a name has it, %s",
						 lookalikes[i].what, character,
						 "write \\ before it, in a pattern with a wildcard");
	}
	return NULL;
}

/* A name may hold a space or a comma, but hardly one between two things that look like globs. */
static bool is_list(const char *bare)
{
	for (const char *at = bare; (at = strpbrk(at, " ,;|"));) {
		const char *next = at + strspn(at, " ,;|");
		const char *star = memmem(bare, at - bare, "*.", 2);

		if (str_starts(next, "*.") || str_starts(next, "**") || *next == '/' ||
		    (*next == '.' && next[1] != '*') || (at > bare && at[-1] == '/') ||
		    (star && *next && !memchr(star, '/', at - star)))
			return true;
		at = next;
	}
	return false;
}

static bool has_component(const char *path, const char *component)
{
	char *framed = xasprintf("/%s/", path), *wanted = xasprintf("/%s/", component);
	bool found = strstr(framed, wanted);

	free(framed);
	free(wanted);
	return found;
}

static const char *without_anchor(const char *glob)
{
	while (*glob == '/' || str_starts(glob, "./"))
		glob++;
	return glob;
}

static const char *syntax_fault(const char *bare)
{
	const char *path = without_anchor(bare), *brace = strchr(bare, '{');
	size_t length = strlen(bare);

	if (!*path || !strcmp(path, "."))
		return "names nothing below DIR";
	if (*bare == ' ' || bare[length - 1] == ' ')
		return "begins or ends with a space" IN_BRACKETS;
	if (strchr("\"'`", *bare) && bare[length - 1] == *bare)
		return "still has its quotes" IN_BRACKETS;
	if (str_starts(bare, "- ") || str_starts(bare, "+ ") || *bare == '!')
		return "begins like a filter rule, and only the pattern is wanted" ANY_CHARACTER;
	if (strstr(bare, " #") || strstr(bare, " ;") || strstr(bare, " //"))
		return "seems to end in a comment" IN_BRACKETS;
	if (brace && strchr(brace, ',') && strchr(strchr(brace, ','), '}'))
		return "has a list in braces: give each pattern by itself" IN_BRACKETS;
	if (is_list(bare))
		return "seems to be several patterns: give each by itself" SEPARATOR_IN_BRACKETS;
	if (str_starts(bare, "~/"))
		return "begins with ~, but patterns are relative to DIR" IN_BRACKETS;
	if (strstr(path, "//") || has_component(path, ".") || has_component(path, ".."))
		return "has //, . or .. in it, which no path below DIR has";
	return NULL;
}

/* Returns the rest of @glob, if it begins with the last names of @path and DIR has no such. */
static const char *after_own_names(const char *glob, const char *path, const char *directory)
{
	for (const char *names = path; names; names = strchr(names, '/')) {
		size_t length;
		struct stat st;
		char *inside;
		bool exists;

		names = without_anchor(names);
		for (length = strlen(names); length && names[length - 1] == '/';)
			length--;
		if (!length || strncmp(glob, names, length) || glob[length] != '/' ||
		    !glob[length + 1])
			continue;
		inside = xasprintf("%s/%s", directory, names);
		exists = !lstat(inside, &st) && S_ISDIR(st.st_mode);
		free(inside);
		if (!exists)
			return glob + length;
	}
	return NULL;
}

static char *prefix_fault(const char *glob, const char *directory)
{
	char *here = get_current_dir_name(), *real = realpath(directory, NULL);
	char *typed = xasprintf("%s/%s", *directory == '/' || !here ? "" : here,
				without_anchor(directory));
	const char *path = without_anchor(glob), *rest = after_own_names(path, typed, directory);

	if (!rest && real)
		rest = after_own_names(path, real, directory);
	free(here);
	free(real);
	free(typed);
	if (!rest)
		return NULL;
	return xasprintf("begins with DIR's own %s, %s: write '%s'; %s",
			 *glob == '/' ? "path" : "name", "but patterns are relative to DIR", rest,
			 "if that name is below DIR too, put one of its letters in brackets");
}

static char *find_fault(const char *glob, const char *directory)
{
	const char *syntax;
	char *bare, *fault;

	if (strchr(glob, '\\') && !strpbrk(glob, "*?["))
		return xasprintf("has a backslash, which escapes only beside a wildcard: %s",
				 "leave it out, or write [\\\\] if a name has one");
	bare = unescaped_part(glob);
	if (!bare)
		return xstrdup("has a [ that is not closed, or ends in a backslash" IN_BRACKETS);
	fault = lookalike_fault(bare);
	syntax = fault ? NULL : syntax_fault(bare);
	free(bare);
	if (fault || syntax)
		return fault ?: xstrdup(syntax);
	return directory ? prefix_fault(glob, directory) : NULL;
}

int pattern_check(const char *option, const char *glob, const char *directory, struct error *err)
{
	char *fault = find_fault(glob, directory);
	int ret = fault ? error_usage(err, "%s '%.300s' %s", option, glob, fault) : 0;

	free(fault);
	return ret;
}
