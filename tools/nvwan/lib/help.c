// SPDX-License-Identifier: GPL-2.0
/* Describes commands from their option tables: in text for people, and in JSON for programs. */
#include <stdlib.h>
#include <sys/param.h>

#include "lib/command.h"

#define COLUMNS		80
#define HELP_COLUMN	26

static void print_overview(const struct command *const *commands)
{
	puts("Usage: nvwan [-j] [COMMAND]\n\nNVMe over Fabrics on long, fast paths.\n");
	for (; *commands; commands++) {
		int length = printf("  %s %s", (*commands)->name, (*commands)->verb ?: "");

		printf("%*s%s\n", 17 - length, "", (*commands)->summary);
	}
	puts("\n  -j, --json     print JSON, in base units\n"
	     "  -h, --help     describe a command\n"
	     "  -V, --version  print the version");
}

/* Prints @text in the right column, where the line has come to @column. */
static void print_wrapped(int column, const char *text)
{
	while (*text) {
		int length = strcspn(text, " ");

		if (column + 1 + length > COLUMNS) {
			putchar('\n');
			column = 0;
		}
		column += printf("%*s%.*s", MAX(HELP_COLUMN - column, 1), "", length, text);
		text += length + strspn(text + length, " ");
	}
	putchar('\n');
}

static void print_row(const struct option_row *row)
{
	char *help = xasprintf("%s%s", row->help, row->type == OPTION_LIST &&
			       !(row->flags & OPTION_OPERAND) ? "; may be repeated" : "");
	int column;

	if (row->flags & OPTION_OPERAND)
		column = printf("  %s", row->value);
	else if (row->letter)
		column = printf("  -%c, --%s", row->letter, row->name);
	else
		column = printf("      --%s", row->name);
	if (row->value && !(row->flags & OPTION_OPERAND))
		column += printf(" %s", row->value);
	if (column + 2 > HELP_COLUMN) {
		putchar('\n');
		column = 0;
	}
	print_wrapped(column, help);
	free(help);
}

static void print_command(const struct command *command)
{
	printf("Usage: nvwan %s", command->name);
	if (command->verb)
		printf(" %s", command->verb);
	if (command->synopsis)
		printf(" %s", command->synopsis);
	printf("\n\n  %s\n", command->summary);
	for (size_t i = 0; i < OPTION_GROUPS_MAX && command->options[i].rows; i++) {
		const struct option_group *group = &command->options[i];

		if (!i || group->title)
			putchar('\n');
		if (group->title)
			printf("%s:\n", group->title);
		for (const struct option_row *row = group->rows; row->name; row++)
			print_row(row);
	}
}

static void describe_row(struct out *out, const struct option_row *row)
{
	char *key = option_key(row);

	out_str(out, row->flags & OPTION_OPERAND ? "operand" : "option", row->name);
	if (row->letter)
		out_str(out, "letter", (char[]){ row->letter, '\0' });
	if (row->value)
		out_str(out, "value", row->value);
	if (!(row->flags & OPTION_NO_KEY))
		out_str(out, "key", key);
	out_bool(out, "repeats", option_repeats(row));
	out_str(out, "help", row->help);
	free(key);
}

static void describe_command(struct out *out, const struct command *command)
{
	struct option_table table;
	struct out *list;

	out_str(out, "name", command->name);
	if (command->verb)
		out_str(out, "verb", command->verb);
	out_str(out, "summary", command->summary);
	list = out_list(out, "arguments");
	options_gather(command->options, &table);
	for (size_t i = 0; i < table.count; i++)
		describe_row(out_record(list, NULL), &table.rows[i]);
}

int command_help(const struct command *const *commands, const char *name, const char *verb,
		 struct out *out, struct error *err)
{
	struct out *list = out_list(out, "commands");
	bool found = false, has_verb = false;

	if (!name && !out_json) {
		print_overview(commands);
		return 0;
	}
	/* After a word that is none of its verbs, all of an object's commands are described. */
	for (size_t i = 0; name && commands[i]; i++)
		has_verb |= command_is(commands[i], name, verb);
	for (; *commands; commands++) {
		if (name && !command_is(*commands, name, has_verb ? verb : NULL))
			continue;
		if (found && !out_json)
			putchar('\n');
		if (out_json)
			describe_command(out_record(list, NULL), *commands);
		else
			print_command(*commands);
		found = true;
	}
	return found ? 0 : error_usage(err, "unknown command '%s': see 'nvwan --help'", name);
}
