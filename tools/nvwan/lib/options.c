// SPDX-License-Identifier: GPL-2.0
/* Parses a command line by a table of options. */
#include <assert.h>
#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "lib/options.h"

/* getopt_long() returns this plus the row's index for a long option. */
#define FIRST_LONG 256

struct getopt_tables {
	struct option options[OPTIONS_MAX + 1];
	char letters[2 * OPTIONS_MAX + 2];
};

void options_gather(const struct option_group groups[OPTION_GROUPS_MAX], struct option_table *table)
{
	table->count = 0;
	for (size_t i = 0; i < OPTION_GROUPS_MAX; i++) {
		for (const struct option_row *row = groups[i].rows; row && row->name; row++) {
			assert(table->count < OPTIONS_MAX);
			table->rows[table->count] = *row;
			table->rows[table->count++].offset += groups[i].offset;
		}
	}
}

char *option_key(const struct option_row *row)
{
	char *key = xstrdup(row->key ?: row->name);

	for (char *at = key; (at = strchr(at, '-'));)
		*at = '_';
	return key;
}

void *options_new(const struct option_table *table, size_t size)
{
	void *args = xzalloc(size);

	for (const struct option_row *row = table->rows; row < table->rows + table->count; row++)
		if (row->type == OPTION_NUMBER)
			*(uint64_t *)(args + row->offset) = row->preset;
	return args;
}

void options_free(const struct option_table *table, void *args)
{
	for (const struct option_row *row = table->rows; row < table->rows + table->count; row++)
		if (row->type == OPTION_LIST)
			strlist_free(args + row->offset);
	free(args);
}

int option_take(const struct option_row *row, const char *name, const char *text, void *args,
		struct error *err)
{
	void *member = args + row->offset;

	switch (row->type) {
	case OPTION_FLAG:
		*(bool *)member = true;
		break;
	case OPTION_TEXT:
		*(const char **)member = text;
		break;
	case OPTION_LIST:
		strlist_add(member, text);
		break;
	case OPTION_NUMBER:
		return units_parse(name, text, row->unit, row->min, row->max, member, err);
	case OPTION_PARSED:
		break;
	}
	return row->parse ? row->parse(name, text, member, err) : 0;
}

static void fill_getopt_tables(const struct option_table *table, struct getopt_tables *known)
{
	struct option *option = known->options;
	char *letter = known->letters;

	*letter++ = ':';
	for (size_t i = 0; i < table->count; i++) {
		const struct option_row *row = &table->rows[i];

		if (row->flags & OPTION_OPERAND)
			continue;
		*option++ = (struct option){ row->name, !!row->value, NULL, FIRST_LONG + i };
		if (row->letter)
			*letter++ = row->letter;
		if (row->letter && row->value)
			*letter++ = ':';
	}
}

/* Returns the index of the row that getopt_long() has just found, or a usage error. */
static int find_row(const struct option_table *table, int found, char **argv, struct error *err)
{
	const char *word = argv[optind - 1];
	int index = 0;

	if (found == ':')
		return error_usage(err, "option '%s' needs a value", word);
	if (found == '?' && optopt && !str_starts(word, "--"))
		return error_usage(err, "unknown option '-%c'", optopt);
	if (found == '?')
		return error_usage(err, "unknown option '%s'", word);
	if (found < FIRST_LONG) {
		while (table->rows[index].letter != found)
			index++;
		return index;
	}
	index = found - FIRST_LONG;
	/* An abbreviation that scripts came to use would break on a new option. */
	if (optarg == word)
		word = argv[optind - 2];
	if (strcspn(word + 2, "=") != strlen(table->rows[index].name))
		return error_usage(err, "unknown option '%s'", word);
	return index;
}

/* Each operand's row takes one word, or all that are left if it is a list. */
static int take_operands(const struct option_table *table, char **words, void *args,
			 struct error *err)
{
	const struct option_row *row = table->rows, *end = row + table->count;

	for (; *words; words++) {
		while (row < end && !(row->flags & OPTION_OPERAND))
			row++;
		if (row == end)
			return error_usage(err, "unexpected argument '%s'", *words);
		if (option_take(row, row->help, *words, args, err))
			return err->code;
		if (row->type != OPTION_LIST)
			row++;
	}
	return 0;
}

int options_parse(const struct option_table *table, int argc, char **argv, void *args,
		  struct error *err)
{
	struct getopt_tables known = {};
	bool given[OPTIONS_MAX] = {};
	char name[64];
	int found;

	fill_getopt_tables(table, &known);
	opterr = 0;
	while ((found = getopt_long(argc, argv, known.letters, known.options, NULL)) != -1) {
		int index = find_row(table, found, argv, err);
		const struct option_row *row;

		if (index < 0)
			return index;
		row = &table->rows[index];
		if (found < FIRST_LONG)
			snprintf(name, sizeof(name), "-%c", row->letter);
		else
			snprintf(name, sizeof(name), "--%s", row->name);
		if (given[index] && row->value && row->type != OPTION_LIST)
			return error_usage(err, "%s may be given only once", name);
		given[index] = true;
		if (option_take(row, name, optarg, args, err))
			return err->code;
	}
	return take_operands(table, argv + optind, args, err);
}
