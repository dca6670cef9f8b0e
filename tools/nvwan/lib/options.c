// SPDX-License-Identifier: GPL-2.0
/* What all commands share, which is mostly option parsing. */
#include <signal.h>
#include <stdlib.h>
#include <string.h>

#include "lib/command.h"

static void list_letters(const struct option *option, char *letters)
{
	*letters++ = ':';
	for (; option->name; option++) {
		if (option->val >= ARGS_LONG_ONLY)
			continue;
		*letters++ = option->val;
		if (option->has_arg)
			*letters++ = ':';
	}
	*letters = '\0';
}

int args_next(int argc, char **argv, const struct option *options, struct error *err)
{
	char letters[2 * ARGS_LONG_ONLY];
	const char *word;
	int index = -1, value;

	list_letters(options, letters);
	opterr = 0;
	value = getopt_long(argc, argv, letters, options, &index);
	if (value == -1)
		return 0;
	word = argv[optind - 1];
	if (value == ':')
		return error_usage(err, "option '%s' needs a value", word);
	if (value == '?' && optopt && !str_starts(word, "--"))
		return error_usage(err, "unknown option '-%c'", optopt);
	if (value == '?')
		return error_usage(err, "unknown option '%s'", word);
	if (index < 0)
		return value;

	/* An abbreviation that scripts came to use would break on a new option. */
	if (optarg == word)
		word = argv[optind - 2];
	if (strcspn(word + 2, "=") != strlen(options[index].name))
		return error_usage(err, "unknown option '%s'", word);
	return value;
}

static size_t size_of(const struct option *options)
{
	size_t count = 0;

	while (options[count].name)
		count++;
	return count * sizeof(*options);
}

int args_next_of(int argc, char **argv, const struct option *const *tables, struct error *err)
{
	size_t size = sizeof(**tables);
	struct option *known, *end;
	int option;

	for (size_t i = 0; tables[i]; i++)
		size += size_of(tables[i]);
	known = xzalloc(size);
	for (end = known; *tables; tables++)
		end = mempcpy(end, *tables, size_of(*tables));
	option = args_next(argc, argv, known, err);
	free(known);
	return option;
}

int args_at_most(int argc, char **argv, int max, struct error *err)
{
	if (argc - optind > max)
		return error_usage(err, "unexpected argument '%s'", argv[optind + max]);
	return 0;
}

int args_plain(int argc, char **argv, int max, struct error *err)
{
	static const struct option none[] = { {} };

	return args_next(argc, argv, none, err) ?: args_at_most(argc, argv, max, err);
}

int args_once(const char *name, const char **value, struct error *err)
{
	if (*value)
		return error_usage(err, "%s may be given only once", name);
	*value = optarg;
	return 0;
}

int args_port(const char *name, uint16_t *port, struct error *err)
{
	uint64_t value = 0;
	int ret;

	if (*port)
		return error_usage(err, "%s may be given only once", name);
	ret = units_parse(name, optarg, UNIT_COUNT, 1, UINT16_MAX, &value, err);
	*port = value;
	return ret;
}

void command_ignore_signals(void)
{
	signal(SIGINT, SIG_IGN);
	signal(SIGTERM, SIG_IGN);
	signal(SIGHUP, SIG_IGN);
}
