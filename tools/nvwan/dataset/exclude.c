// SPDX-License-Identifier: GPL-2.0
/* Applies --exclude during a walk, and notices a list that was given as one pattern. */
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "dataset/pattern.h"

#define SEPARATORS " ,;|"

struct exclude {
	const char *glob;
	struct strlist words;		/* none unless it could be a list */
	atomic_bool matched, word_served;
};

/* Brackets and backslashes show that the writer has thought about such characters. */
static struct strlist split_words(const char *glob)
{
	struct strlist words = {};
	char *copy, *rest;

	if (!strpbrk(glob, SEPARATORS) || strpbrk(glob, "[\\"))
		return words;
	copy = xstrdup(glob);
	for (char *word = strtok_r(copy, SEPARATORS, &rest); word;
	     word = strtok_r(NULL, SEPARATORS, &rest))
		if (word[strspn(word, "*?/")])
			strlist_add(&words, word);
	free(copy);
	return words;
}

struct excludes excludes_new(const struct strlist *globs)
{
	struct excludes excludes = {};

	for (size_t i = 0; i < globs->count; i++) {
		struct exclude *exclude = array_append(&excludes.item, &excludes.count,
						       sizeof(*exclude));

		exclude->glob = globs->item[i];
		exclude->words = split_words(exclude->glob);
	}
	return excludes;
}

void excludes_free(struct excludes *excludes)
{
	while (excludes->count)
		strlist_free(&excludes->item[--excludes->count].words);
	free(excludes->item);
}

bool excludes_match(const struct excludes *excludes, const char *path, bool directory)
{
	struct exclude *exclude, *end = excludes->item + excludes->count;
	bool excluded = false;

	for (exclude = excludes->item; exclude < end; exclude++) {
		if (!pattern_matches(exclude->glob, path, directory))
			continue;
		exclude->matched = true;
		excluded = true;
	}
	for (exclude = excludes->item; !excluded && exclude < end; exclude++)
		if (patterns_match(&exclude->words, path, directory))
			exclude->word_served = true;
	return excluded;
}

int excludes_check(const struct excludes *excludes, struct error *err)
{
	for (size_t i = 0; i < excludes->count; i++)
		if (excludes->item[i].word_served && !excludes->item[i].matched)
			return error_usage(err, "--exclude '%.300s' %s: %s", excludes->item[i].glob,
					   "matches nothing, but one of its words does",
					   "give each pattern by itself, or put the space or comma in brackets");
	return 0;
}
