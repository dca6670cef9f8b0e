// SPDX-License-Identifier: GPL-2.0
/*
 * Parses the configuration file into the service's settings and one spec for each other section.
 * inih would merge repeated sections, and only Debian's build of it takes long lines.
 */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "job/url.h"
#include "serve/config.h"
#include "serve/followers.h"

#define LINE_MAX_BYTES	8192
#define BLANKS		" \t\r\n\v\f"

struct config_parser {
	struct config *config;
	struct error *err;
	FILE *file;
	unsigned int line, error_line;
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

static int end_section(struct config_parser *parser)
{
	const struct config *config = parser->config;
	struct spec *spec;
	unsigned int line;

	if (parser->in_service) {
		parser->in_service = false;
		if (config_service_check(&config->service, parser->err))
			parser->error_line = parser->service_line;
		return parser->err->code;
	}
	if (!config->count)
		return 0;
	spec = &config->specs[config->count - 1];
	if (kind_is_job(spec->kind) && followers_complete(spec, parser->err))
		parser->error_line = spec->line;
	else if (spec_check(spec, &line, parser->err))
		parser->error_line = line;
	for (const struct spec *other = config->specs; !parser->error_line && other < spec; other++)
		if (other->kind == spec->kind && !strcmp(spec_name(other), spec_name(spec))) {
			parser->error_line = spec->line;
			error_set(parser->err, -EEXIST, "%s %s is already on line %u",
				  spec->kind->name, spec_name(spec), other->line);
		}
	return parser->err->code;
}

static int begin_section(struct config_parser *parser, char *header)
{
	struct config *config = parser->config;
	char *close = strchr(header, ']');
	const struct kind *kind;
	struct spec *spec;

	if (end_section(parser))
		return parser->err->code;
	if (!close || !is_blank_or_comment(close + 1))
		return error_set(parser->err, -EINVAL, "a section's line is [NAME] alone");
	*close = '\0';
	header = trim(header + 1);
	if (kind_word_is(header, "service")) {
		if (parser->service_line)
			return error_set(parser->err, -EEXIST, "[service] is already on line %u",
					 parser->service_line);
		parser->service_line = parser->line;
		parser->in_service = true;
		return 0;
	}
	kind = kind_find(header);
	if (!kind || kind == &copy_kind)
		return error_set(parser->err, -EINVAL, "unknown section [%.64s]: use %s%s", header,
				 "[service], [profile], [export], [connection], [gateway], ",
				 "[fetch] or [sync]");
	if (config->count == CONFIG_SPECS_MAX)
		return error_set(parser->err, -E2BIG, "a file has at most %d sections",
				 CONFIG_SPECS_MAX);
	spec = array_append(&config->specs, &config->count, sizeof(*spec));
	*spec = (struct spec){ .kind = kind, .line = parser->line };
	return 0;
}

/* Returns the next line without the blanks around it, or NULL at the end or after an error. */
static char *read_line(struct config_parser *parser, char text[LINE_MAX_BYTES + 2])
{
	int length = 0, byte = 0;
	char *start = text;

	while (byte != '\n' && length <= LINE_MAX_BYTES && (byte = getc(parser->file)) != EOF)
		text[length++] = byte;
	if (!length)
		return NULL;
	text[length] = '\0';
	if (!parser->line++ && str_starts(text, BYTE_ORDER_MARK))
		start += strlen(BYTE_ORDER_MARK);

	if (strlen(text) != (size_t)length)
		error_set(parser->err, -EINVAL, "it holds a NUL: save the file as UTF-8");
	else if (length > LINE_MAX_BYTES)
		error_set(parser->err, -E2BIG, "a line is at most %d bytes", LINE_MAX_BYTES);
	else if (strchr(trim(start), '\r'))
		error_set(parser->err, -EINVAL, "lines must end in LF or CRLF, not in CR alone");
	return parser->err->code ? NULL : trim(start);
}

/*
 * Strips a value's quotes and its comment. In an unquoted value, '#' or ';' begins a comment only
 * between blanks, because a path may contain either.
 */
static char *unquote(char *value, struct error *err)
{
	char *close;

	if (*value != '"' && *value != '\'') {
		for (char *at = value; (at = strpbrk(at, "#;")); at++) {
			if ((at == value || strchr(BLANKS, at[-1])) && strchr(BLANKS, at[1])) {
				*at = '\0';
				break;
			}
		}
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

static int add_to_spec(struct config_parser *parser, const char *name, const char *value)
{
	struct spec *spec = &parser->config->specs[parser->config->count - 1];
	const struct kind_key *key = kind_find_key(spec->kind, name);

	if (spec_add_setting(spec, name, value, parser->line, parser->err))
		return parser->err->code;
	if (!(key->row->flags & (OPTION_PATH | OPTION_SECRET)) ||
	    (key->row->flags & OPTION_URL && is_url(value)))
		return 0;
	if (*value != '/')
		return error_set(parser->err, -EINVAL, "%s must be an absolute path", key->name);
	/* A missing path is only a warning, because the service retries until it appears. */
	if (access(value, F_OK) && errno == ENOENT && !(key->row->flags & OPTION_OUTPUT))
		error_warn(parser->err, "line %u: %s does not exist", parser->line, value);
	return 0;
}

static void take_pair(struct config_parser *parser, char *line)
{
	char *value = line, *name = trim(strsep(&value, "=:"));

	if (value)
		value = unquote(trim(value), parser->err);
	else
		error_set(parser->err, -EINVAL, "expected KEY = VALUE, a [section] or a # comment");
	if (value && parser->in_service)
		config_service_set(&parser->config->service, name, value, parser->err);
	else if (value && parser->config->count)
		add_to_spec(parser, name, value);
	else if (value)
		error_set(parser->err, -EINVAL, "'%.64s' is in no [section]", name);
}

int config_read(const char *path, struct config *config, struct error *err)
{
	struct config_parser parser = { .config = config, .err = err, .file = fopen(path, "re") };
	char text[LINE_MAX_BYTES + 2], *line;

	*config = (struct config){};
	if (!parser.file)
		return error_sys(err, -errno, "cannot read %s", path);
	while (!err->code && (line = read_line(&parser, text))) {
		if (*line == '[')
			begin_section(&parser, line);
		else if (!is_blank_or_comment(line))
			take_pair(&parser, line);
	}

	if (ferror(parser.file))
		error_sys(err, -(errno ?: EIO), "cannot read %s", path);
	else if (err->code || end_section(&parser))
		error_set(err, err->code, "%s: line %u: %s", path, parser.error_line ?: parser.line,
			  err->message);
	fclose(parser.file);
	return err->code;
}

void config_free(struct config *config)
{
	config_service_free(&config->service);
	while (config->count)
		spec_free(&config->specs[--config->count]);
	free(config->specs);
	*config = (struct config){};
}
