// SPDX-License-Identifier: GPL-2.0
/* Holds a command's result as a tree, and prints that tree as text or as JSON. */
#include <errno.h>
#include <json.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>

#include "lib/escape.h"
#include "lib/output.h"
#include "lib/store.h"

#define DEFAULT_COLUMNS	80
#define INDENT		2

enum out_kind { OUT_RECORD, OUT_LIST, OUT_STR, OUT_NUM, OUT_BOOL, OUT_STORED };

struct out {
	enum out_kind kind;
	const char *key;
	char *str;
	struct json_object *stored;
	uint64_t num;
	enum unit unit;
	bool json_only, sentence;
	struct out *first, *last, *next;
};

bool out_json, out_streamed;

struct out *out_new(void)
{
	return xzalloc(sizeof(struct out));
}

void out_clear(struct out *root)
{
	for (struct out *node = root->first, *next; node; node = next) {
		next = node->next;
		out_free(node);
	}
	root->first = NULL;
	root->last = NULL;
}

void out_free(struct out *root)
{
	out_clear(root);
	json_object_put(root->stored);
	free(root->str);
	free(root);
}

static struct out *out_add(struct out *parent, const char *key, enum out_kind kind)
{
	struct out *node = out_new();

	node->kind = kind;
	node->key = key;
	if (parent->last)
		parent->last->next = node;
	else
		parent->first = node;
	parent->last = node;
	return node;
}

struct out *out_record(struct out *parent, const char *key)
{
	return out_add(parent, key, OUT_RECORD);
}

struct out *out_list(struct out *parent, const char *key)
{
	return out_add(parent, key, OUT_LIST);
}

struct out *out_str(struct out *parent, const char *key, const char *value)
{
	struct out *node = out_add(parent, key, OUT_STR);

	node->str = xstrdup(value);
	return node;
}

struct out *out_sentence(struct out *parent, const char *key, const char *value)
{
	struct out *node = out_str(parent, key, value);

	node->sentence = true;
	return node;
}

struct out *out_num(struct out *parent, const char *key, uint64_t value, enum unit unit)
{
	struct out *node = out_add(parent, key, OUT_NUM);

	node->num = value;
	node->unit = unit;
	return node;
}

struct out *out_nonzero(struct out *parent, const char *key, uint64_t value, enum unit unit)
{
	struct out *node = out_num(parent, key, value, unit);

	node->json_only = !value;
	return node;
}

struct out *out_bool(struct out *parent, const char *key, bool value)
{
	struct out *node = out_add(parent, key, OUT_BOOL);

	node->num = value;
	node->json_only = !value;
	return node;
}

struct out *out_strlist(struct out *parent, const char *key, const struct strlist *values)
{
	struct out *list = out_list(parent, key);

	for (size_t i = 0; i < values->count; i++)
		out_str(list, NULL, values->item[i]);
	return list;
}

struct out *out_stored(struct out *parent, const char *key, struct json_object *json)
{
	struct out *node = out_add(parent, key, OUT_STORED);

	node->stored = json_object_get(json);
	node->json_only = true;
	return node;
}

void out_json_only(struct out *node)
{
	node->json_only = true;
}

/* The state of printing one record as wrapped text. */
struct paragraph {
	FILE *file;
	int width;
	int indent;
	int column;	/* 0 before the first field */
};

static void text_put(struct paragraph *para, const char *gap, const char *field)
{
	int length = strlen(gap) + strlen(field);

	if (!para->column) {
		para->column = fprintf(para->file, "%*s%s", para->indent, "", field);
	} else if (para->column + length > para->width) {
		fputc('\n', para->file);
		para->column = fprintf(para->file, "%*s%s", para->indent + 2 * INDENT, "", field);
	} else {
		para->column += fprintf(para->file, "%s%s", gap, field);
	}
}

static void text_sentence(struct paragraph *para, const struct out *node)
{
	char *text = escape_text(node->str), *rest = text;

	para->column = fprintf(para->file, "\n%*s%s:", para->indent + INDENT, "", node->key) - 1;
	while (rest)
		text_put(para, " ", strsep(&rest, " "));
	free(text);
}

static void text_field(struct paragraph *para, const char *key, const struct out *node)
{
	char *label = xstrdup(key ?: ""), *value, *field;
	char number[UNITS_TEXT_MAX] = "";

	for (char *at = label; (at = strchr(at, '_'));)
		*at = '-';
	if (node->kind == OUT_NUM)
		units_format(number, node->num, node->unit);
	value = escape_text(node->str ?: number);
	field = xasprintf("%s%s%s", label, *label && *value ? " " : "", value);
	text_put(para, "  ", field);
	free(field);
	free(value);
	free(label);
}

static bool holds_records(const struct out *node)
{
	return node->kind == OUT_RECORD || (node->first && node->first->kind == OUT_RECORD);
}

static void text_record(const struct out *record, struct paragraph para, bool titled)
{
	const struct out *node, *item;

	for (node = record->first; node; node = node->next) {
		if (node->json_only || holds_records(node))
			continue;
		if (node->sentence)
			text_sentence(&para, node);
		else if (node->kind != OUT_LIST)
			text_field(&para, titled && !para.column && node->str ? NULL : node->key,
				   node);
		for (item = node->first; item; item = item->next)
			text_field(&para, item == node->first ? node->key : NULL, item);
	}
	if (para.column) {
		fputc('\n', para.file);
		para.indent += INDENT;
		para.column = 0;
	}
	for (node = record->first; node; node = node->next) {
		if (node->json_only || !holds_records(node))
			continue;
		if (node->kind == OUT_RECORD)
			text_record(node, para, true);
		else
			for (item = node->first; item; item = item->next)
				text_record(item, para, true);
	}
}

void out_print_text(const struct out *root, FILE *file)
{
	struct paragraph para = { .file = file, .width = DEFAULT_COLUMNS };
	struct winsize size;

	if (!ioctl(fileno(file), TIOCGWINSZ, &size) && size.ws_col)
		para.width = size.ws_col;
	text_record(root, para, false);
}

static struct json_object *json_text(const char *raw)
{
	char *text = escape_invalid(raw);
	struct json_object *json = must(json_object_new_string(text));

	free(text);
	return json;
}

static struct json_object *json_node(const struct out *node);

static struct json_object *json_fill(struct json_object *json, const struct out *parent)
{
	static const char *const suffixes[] = {
		[UNIT_COUNT] = "",
		[UNIT_BYTES] = "_bytes",
		[UNIT_RATE] = "_bps",
		[UNIT_USEC] = "_seconds",
	};

	for (const struct out *node = parent->first; node; node = node->next) {
		const char *suffix = suffixes[node->unit];
		char *key;

		if (parent->kind == OUT_LIST) {
			json_object_array_add(json, json_node(node));
			continue;
		}
		/* A key that is the unit's own name does not repeat it. */
		key = xasprintf("%s%s", node->key,
				*suffix && !strcmp(node->key, suffix + 1) ? "" : suffix);
		json_object_object_add(json, key, json_node(node));
		free(key);
	}
	return json;
}

static struct json_object *json_node(const struct out *node)
{
	switch (node->kind) {
	case OUT_RECORD:
		return json_fill(must(json_object_new_object()), node);
	case OUT_LIST:
		return json_fill(must(json_object_new_array()), node);
	case OUT_STR:
		return json_text(node->str);
	case OUT_NUM:
		if (node->unit == UNIT_USEC)
			return store_seconds(node->num);
		return must(json_object_new_uint64(node->num));
	case OUT_STORED:
		return json_object_get(node->stored);
	default:
		return must(json_object_new_boolean(node->num));
	}
}

static void json_add_error(struct json_object *json, const struct error *err)
{
	struct out *extra = out_new(), *failure;

	if (err->warnings.count)
		out_strlist(extra, "warnings", &err->warnings);
	if (err->code) {
		failure = out_record(extra, "error");
		out_str(failure, "message", err->message);
		out_str(failure, "cause", error_cause(err->code));
		out_num(failure, "errno", -err->code, UNIT_COUNT);
		out_bool(failure, "usage", err->usage);
	}
	json_fill(json, extra);
	out_free(extra);
}

/* Puts @json, and returns its text. */
static char *json_format(struct json_object *json)
{
	char *text = escape_json(json_object_to_json_string_ext(json,
								JSON_C_TO_STRING_NOSLASHESCAPE));

	json_object_put(json);
	return text;
}

static char *json_format_root(const struct out *root, const struct error *err)
{
	struct json_object *json = must(json_object_new_object());

	json_object_object_add(json, "version", json_object_new_int(OUTPUT_JSON_VERSION));
	json_fill(json, root);
	json_add_error(json, err);
	return json_format(json);
}

void out_print_json(const struct out *root, const struct error *err, FILE *file)
{
	char *text = json_format_root(root, err);

	fprintf(file, "%s\n", text);
	free(text);
}

int out_stream_list(const struct out *root, const char *key,
		    bool (*next)(struct out *item, void *context), void *context, struct error *err)
{
	char *text = json_format_root(root, err);
	struct out *item = out_new();

	printf("%.*s,\"%s\":[", (int)strlen(text) - 1, text, key);
	for (const char *comma = ""; next(item, context); comma = ",") {
		free(text);
		text = json_format(json_node(item));
		printf("%s%s", comma, text);
		out_clear(item);
	}
	puts("]}");
	out_free(item);
	free(text);
	return out_flush(err);
}

char *out_format_json(const struct out *root, const struct error *err)
{
	char *text = NULL;
	size_t size;
	FILE *file = must(open_memstream(&text, &size));

	out_print_json(root, err, file);
	fclose(file);
	return must(text);
}

int out_flush(struct error *err)
{
	out_streamed = true;
	if (fflush(stdout) || ferror(stdout))
		return error_sys(err, -(errno ?: EIO), "cannot write the output");
	return 0;
}

int out_stream(struct out *root, struct error *err)
{
	const struct error none = {};

	if (out_json)
		out_print_json(root, &none, stdout);
	else
		out_print_text(root, stdout);
	out_free(root);
	return out_flush(err);
}

static void print_message(const char *kind, const char *raw, FILE *file)
{
	char *text = escape_text(raw);

	fprintf(file, "nvwan: %s%s\n", kind, text);
	free(text);
}

void out_print_error(const struct error *err, FILE *file)
{
	for (size_t i = 0; i < err->warnings.count; i++)
		print_message("warning: ", err->warnings.item[i], file);
	if (err->code)
		print_message("", err->message, file);
}
