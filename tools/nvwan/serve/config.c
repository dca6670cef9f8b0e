// SPDX-License-Identifier: GPL-2.0
/* Reads the configuration file: its lines, its sections and their values. */
#include <errno.h>
#include <ini.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "serve/config.h"

#define LINE_MAX_BYTES	8192
#define BLANKS		" \t\r\n"

struct reading {
	struct config *config;
	struct error *err;
	FILE *file;
	unsigned int line, blamed;
	unsigned int service_line;	/* 0 until that section */
	bool in_service;
};

static char *trim(char *text)
{
	char *end = text + strlen(text);

	while (end > text && strchr(BLANKS, end[-1]))
		*--end = '\0';
	return text + strspn(text, BLANKS);
}

static bool is_blank_or_comment(const char *text)
{
	return strchr("#;", text[strspn(text, BLANKS)]);
}

static int end_section(struct reading *reading)
{
	const struct config *config = reading->config;
	const struct order *order;
	unsigned int line;

	if (reading->in_service) {
		reading->in_service = false;
		if (service_check(&config->service, reading->err))
			reading->blamed = reading->service_line;
		return reading->err->code;
	}
	if (!config->count)
		return 0;
	order = &config->orders[config->count - 1];
	if (order_check(order, &line, reading->err))
		reading->blamed = line;
	for (const struct order *other = config->orders; !reading->blamed && other < order; other++)
		if (other->kind == order->kind && !strcmp(order_name(other), order_name(order))) {
			reading->blamed = order->line;
			error_set(reading->err, -EEXIST, "%s %s is already on line %u",
				  order->kind->name, order_name(order), other->line);
		}
	return reading->err->code;
}

/* inih does not tell where a section begins, and so not that two of a kind follow each other. */
static int begin_section(struct reading *reading, char *header)
{
	struct config *config = reading->config;
	char *close = strchr(header, ']');
	const struct kind *kind;
	struct order *order;

	if (end_section(reading))
		return reading->err->code;
	if (!close || !is_blank_or_comment(close + 1))
		return error_set(reading->err, -EINVAL, "a section's line is [NAME] alone");
	*close = '\0';
	header = trim(header + 1);
	if (kind_word_is(header, "service")) {
		if (reading->service_line)
			return error_set(reading->err, -EEXIST, "[service] is already on line %u",
					 reading->service_line);
		reading->service_line = reading->line;
		reading->in_service = true;
		return 0;
	}
	kind = kind_find(header);
	if (!kind || !kind->del)
		return error_set(reading->err, -EINVAL, "unknown section [%.64s]: use %s", header,
				 "[service], [profile], [export], [connection] or [gateway]");
	if (config->count == CONFIG_ORDERS_MAX)
		return error_set(reading->err, -E2BIG, "a file has at most %d sections",
				 CONFIG_ORDERS_MAX);
	order = array_append(&config->orders, &config->count, sizeof(*order));
	*order = (struct order){ .kind = kind, .line = reading->line };
	return 0;
}

static char *read_line(char *text, int size, void *context)
{
	struct reading *reading = context;
	int length = 0, byte = 0;
	char *start = text;

	while (byte != '\n' && length < size - 1 && (byte = getc(reading->file)) != EOF)
		text[length++] = byte;
	if (!length)
		return NULL;
	text[length] = '\0';
	if (!reading->line++ && str_starts(text, BYTE_ORDER_MARK))
		start += strlen(BYTE_ORDER_MARK);

	if (strlen(text) != (size_t)length)
		error_set(reading->err, -EINVAL, "it holds a NUL: save the file as UTF-8");
	else if (length > LINE_MAX_BYTES)
		error_set(reading->err, -E2BIG, "a line is at most %d bytes", LINE_MAX_BYTES);
	else if (strchr(trim(start), '\r'))
		error_set(reading->err, -EINVAL, "lines must end in LF or CRLF, not in CR alone");
	else if (*trim(start) == '[' && !begin_section(reading, trim(start)))
		*text = '\0';
	return reading->err->code ? NULL : text;
}

/* Without quotes, a '#' or ';' begins a comment only if it stands alone: a path may have one. */
static char *unquote(char *value, struct error *err)
{
	char *close;

	if (*value != '"' && *value != '\'') {
		for (char *at = value; (at = strpbrk(at, "#;")); at++)
			if ((at == value || strchr(BLANKS, at[-1])) && strchr(BLANKS, at[1]))
				*at-- = '\0';
		return trim(value);
	}
	close = strchr(value + 1, *value);
	if (!close || !is_blank_or_comment(close + 1)) {
		error_set(err, -EINVAL, "a value that begins with %c must end with it", *value);
		return NULL;
	}
	*close = '\0';
	return value + 1;
}

static int add_to_order(struct reading *reading, const char *name, const char *value)
{
	struct order *order = &reading->config->orders[reading->config->count - 1];
	const struct key *key = kind_key(order->kind, name);

	if (order_add(order, name, value, reading->line, reading->err))
		return reading->err->code;
	if (!(key->flags & (OPTION_PATH | OPTION_SECRET)))
		return 0;
	if (*value != '/')
		return error_set(reading->err, -EINVAL, "%s must be an absolute path", key->name);
	/* It may come later, and the service will keep trying. */
	if (access(value, F_OK) && errno == ENOENT)
		error_warn(reading->err, "line %u: %s does not exist", reading->line, value);
	return 0;
}

static int take_pair(void *context, const char *section, const char *name, const char *raw)
{
	struct reading *reading = context;
	char *copy = xstrdup(raw), *value = unquote(copy, reading->err);

	if (value && reading->in_service)
		service_set(&reading->config->service, name, value, reading->err);
	else if (value && reading->config->count)
		add_to_order(reading, name, value);
	else if (value)
		error_set(reading->err, -EINVAL, "'%.64s' is in no [section]", name);
	free(copy);
	return !reading->err->code;
}

int config_read(const char *path, struct config *config, struct error *err)
{
	struct reading reading = { .config = config, .err = err, .file = fopen(path, "re") };

	*config = (struct config){};
	if (!reading.file)
		return error_sys(err, -errno, "cannot read %s", path);
	ini_allow_multiline = false;
	ini_allow_inline_comments = false;
	ini_stop_on_first_error = true;
	ini_use_stack = true;
	ini_max_line = LINE_MAX_BYTES + 2;
	if (ini_parse_stream(read_line, &reading, take_pair, &reading) && !err->code)
		error_set(err, -EINVAL, "expected KEY = VALUE, a [section] or a # comment");

	if (ferror(reading.file))
		error_sys(err, -(errno ?: EIO), "cannot read %s", path);
	else if (err->code || end_section(&reading))
		error_set(err, err->code, "%s: line %u: %s", path, reading.blamed ?: reading.line,
			  err->message);
	fclose(reading.file);
	return err->code;
}

void config_free(struct config *config)
{
	service_free(&config->service);
	while (config->count)
		order_free(&config->orders[--config->count]);
	free(config->orders);
	*config = (struct config){};
}
