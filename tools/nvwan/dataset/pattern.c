// SPDX-License-Identifier: GPL-2.0
/* Matches paths against the globs of --include and --exclude, byte by byte and by rsync's rules. */
#include <stdio.h>
#include <string.h>
#include <wctype.h>

#include "dataset/pattern.h"

/* A glob without the slashes and stars at its ends that only say where it applies. */
struct glob {
	const char *start, *end;
	bool anchored;
	bool wild;		/* only then does a backslash escape */
};

static bool class_has(const char *name, int length, unsigned char byte)
{
	char text[16];

	snprintf(text, sizeof(text), "%.*s", length, name);
	return byte < 0x80 && iswctype(byte, wctype(text));
}

/* Takes one character of a bracket expression, which may be escaped. */
static unsigned char bracket_take(const char **at)
{
	if (**at == '\\' && (*at)[1])
		(*at)++;
	return *(*at)++;
}

/* Sets *@has if the expression at @at matches @byte. Returns its end, or NULL if it has none. */
static const char *bracket_scan(const char *at, unsigned char byte, bool *has)
{
	bool negated = at[1] == '!' || at[1] == '^', found = false;
	const char *first = at + 1 + negated, *close;

	for (at = first; *at && (*at != ']' || at == first);) {
		unsigned char low;

		close = str_starts(at, "[:") ? strchr(at + 2, ']') : NULL;
		if (close && close > at + 2 && close[-1] == ':') {
			found |= class_has(at + 2, close - at - 3, byte);
			at = close + 1;
			continue;
		}
		low = bracket_take(&at);
		found |= byte == low;
		if (*at == '-' && at[1] && at[1] != ']') {
			at++;
			found |= bracket_take(&at) >= byte && byte >= low;
		}
	}
	*has = found != negated && byte != '/';
	return *at ? at + 1 : NULL;
}

const char *pattern_bracket_end(const char *open)
{
	bool has;

	return bracket_scan(open, 0, &has);
}

/* Returns what follows the element at @at if that matches @byte, or else NULL. */
static const char *element_match(const struct glob *glob, const char *at, char byte)
{
	bool has;

	if (at >= glob->end)
		return NULL;
	if (*at == '[') {
		at = bracket_scan(at, byte, &has);
		return has ? at : NULL;
	}
	if (*at == '?')
		return byte == '/' ? NULL : at + 1;
	if (glob->wild && *at == '\\')
		at++;
	return *at == byte ? at + 1 : NULL;
}

/* On a mismatch only the last "*" or the last "**" has to take more text, so nothing recurses. */
static bool text_matches(const struct glob *glob, const char *text)
{
	struct {
		const char *at, *text;
	} star = {}, stars = {};
	const char *at = glob->start, *next;

	for (;;) {
		if (at < glob->end && *at == '*') {
			size_t count = strspn(at, "*");

			at += count;
			star = (typeof(star)){ at, text };
			stars = count > 1 ? star : stars;
			continue;
		}
		if (!*text)
			return at == glob->end;
		next = element_match(glob, at, *text);
		if (next) {
			at = next;
			text++;
		} else if (star.at != stars.at && *star.text != '/') {
			at = star.at;
			text = ++star.text;
		} else if (stars.at) {
			at = stars.at;
			text = ++stars.text;
			star = stars;
		} else {
			return false;
		}
	}
}

/* Unless it has "**", a glob that is not anchored can match only the path's last few names. */
static bool path_matches(const struct glob *glob, const char *path, size_t length)
{
	size_t size = glob->end - glob->start, slashes = 0;
	bool spans = memmem(glob->start, size, "**", 2);

	if (glob->anchored)
		return text_matches(glob, path);
	for (size_t i = 0; i < size; i++)
		slashes += glob->start[i] == '/';
	for (size_t names = 0; spans || names <= slashes; names++) {
		const char *slash = memrchr(path, '/', length);

		if ((spans || names == slashes) && text_matches(glob, slash ? slash + 1 : path))
			return true;
		if (!slash)
			break;
		length = slash - path;
	}
	return false;
}

bool pattern_matches(const char *text, const char *path, bool directory)
{
	struct glob glob = { text, text + strlen(text), .wild = strpbrk(text, "*?[") };
	size_t stars = strspn(text, "*"), length = strlen(path);

	for (; glob.end > text && glob.end[-1] == '/'; glob.end--)
		if (!directory)
			return false;
	for (; glob.start < glob.end && (*glob.start == '/' || str_starts(glob.start, "./"));
	     glob.start++)
		glob.anchored = true;
	/* Leading stars and their slash stand for any directories, or for none. */
	if (stars > 1 && text[stars] == '/' && text + stars < glob.end)
		glob.start += stars + 1;
	if (path_matches(&glob, path, length))
		return true;

	/* Three stars after a directory's slash stand for the directory itself too. */
	for (stars = 0; glob.end > glob.start && glob.end[-1] == '*'; glob.end--)
		stars++;
	if (!directory || stars < 3 || glob.end == glob.start || *--glob.end != '/')
		return false;
	return path_matches(&glob, path, length);
}

bool patterns_match(const struct strlist *globs, const char *path, bool directory)
{
	for (size_t i = 0; i < globs->count; i++)
		if (pattern_matches(globs->item[i], path, directory))
			return true;
	return false;
}
