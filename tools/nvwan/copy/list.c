// SPDX-License-Identifier: GPL-2.0
/* Reads a list of pairs: two names a line, quoted as in a shell and never expanded. */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "copy/copy.h"

/* Room for the most pairs with the longest names, and as much again of comments. */
#define LIST_SIZE_MAX	(4U << 20)
#define BLANKS		" \t"

/* Characters that only look like a blank or a quote would end up in a new file's name. */
static const char *look_alike(const char *at)
{
	static const char *const blanks[] = {
		"\u00a0", "\u2009", "\u200b", "\u200e", "\u200f", "\u202f", "\u3000",
		BYTE_ORDER_MARK,
	};
	static const char *const quotes[] = { "\u2018", "\u2019", "\u201c", "\u201d", "\u201e" };

	if ((unsigned char)*at < ' ' || *at == 0x7f)
		return "a control character stands outside quotes";
	for (size_t i = 0; i < ARRAY_SIZE(blanks); i++)
		if (str_starts(at, blanks[i]))
			return "a no-break or invisible space: use a plain one, or quote the name";
	for (size_t i = 0; i < ARRAY_SIZE(quotes); i++)
		if (str_starts(at, quotes[i]))
			return "a curly quote: put plain quotes around the name";
	return NULL;
}

/* Copies the name at *@at to @name without its quoting. Returns what is wrong, or NULL. */
static const char *take_name(const char **at, char *name)
{
	const char *from = *at;
	char quote = 0;

	for (; *from && (quote || !strchr(BLANKS, *from)); from++) {
		if (quote ? *from == quote : *from == '"' || *from == '\'') {
			quote ^= *from;
			continue;
		}
		if (!quote && look_alike(from))
			return look_alike(from);
		if (*from == '\\' && !from[1])
			return "a backslash ends the line: a pair must be on one line";
		if (*from == '\\' && (!quote || (quote == '"' && strchr("\"\\", from[1]))))
			from++;
		*name++ = *from;
	}
	*name = '\0';
	*at = from;
	return quote ? "a quote is not closed" : NULL;
}

static const char *split_line(const char *at, struct strlist *names)
{
	char *name = xzalloc(strlen(at) + 1);
	const char *fault = NULL;

	/* Also past the first line, where lists were joined. */
	if (str_starts(at, BYTE_ORDER_MARK))
		at += strlen(BYTE_ORDER_MARK);
	for (at += strspn(at, BLANKS); !fault && *at && *at != '#'; at += strspn(at, BLANKS)) {
		if (names->count == 2)
			fault = "more than two names: put quotes around one that has spaces";
		else
			fault = take_name(&at, name) ?: *name ? NULL : "a name is empty";
		if (!fault)
			strlist_add(names, name);
	}
	free(name);
	if (!fault && names->count == 1)
		return "only one name: a source and a destination must be separated by spaces";
	return fault;
}

static int parse_line(struct copy *copy, const char *text, unsigned int line, struct error *err)
{
	struct strlist names = {};
	const char *fault = split_line(text, &names);
	int ret = 0;

	if (fault)
		ret = error_usage(err, "%s", fault);
	else if (names.count)
		ret = copy_add(copy, names.item[0], names.item[1], line, err);
	strlist_free(&names);
	return ret ? endpoints_blame(&copy->job.ends, line, err) : 0;
}

static int parse_text(struct copy *copy, char *text, struct error *err)
{
	int ret = 0;

	for (unsigned int line = 1; !ret && *text; line++) {
		char *end = text + strcspn(text, "\r\n");
		char *next = end + (str_starts(end, "\r\n") ? 2 : !!*end);

		*end = '\0';
		ret = parse_line(copy, text, line, err);
		text = next;
	}
	if (!ret && !copy->count)
		return error_usage(err, "%s has no pairs", copy->job.ends.list);
	return ret;
}

int copy_list_read(struct copy *copy, const char *path, struct error *err)
{
	FILE *file = strcmp(path, "-") ? fopen(path, "re") : stdin;
	size_t size;
	char *text;
	int ret;

	copy->job.ends.list = file == stdin ? "standard input" : path;
	if (!file)
		return error_sys(err, -errno, "cannot open the list %s", path);
	text = xzalloc(LIST_SIZE_MAX + 2);
	size = fread(text, 1, LIST_SIZE_MAX + 1, file);
	if (ferror(file))
		ret = error_sys(err, -errno, "cannot read the list %s", copy->job.ends.list);
	else if (strlen(text) < size)
		ret = error_usage(err, "%s is binary or UTF-16: save it as UTF-8 text",
				  copy->job.ends.list);
	else if (size > LIST_SIZE_MAX)
		ret = error_usage(err, "%s is over %u MiB long", copy->job.ends.list,
				  LIST_SIZE_MAX >> 20);
	else
		ret = parse_text(copy, text, err);
	free(text);
	if (file != stdin)
		fclose(file);
	return ret;
}
