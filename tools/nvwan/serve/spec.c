// SPDX-License-Identifier: GPL-2.0
/* Builds, checks and compares specs, and turns them into command lines. */
#include <stdlib.h>
#include <string.h>

#include "nvme/fabric.h"
#include "serve/spec.h"

int spec_parse_flag(const char *name, const char *text, bool *flag, struct error *err)
{
	/* The words come in pairs: false, and then true. */
	static const char *const words[] = { "no", "yes", "false", "true", "off", "on", "0", "1" };

	for (size_t i = 0; i < ARRAY_SIZE(words); i++) {
		*flag = i % 2;
		if (kind_word_is(text, words[i]))
			return 0;
	}
	return error_usage(err, "%s is yes or no, not '%.64s'", name, text);
}

static bool same_text(const char *a, const char *b)
{
	return a && b ? !strcmp(a, b) : a == b;
}

static bool has_key(const struct spec *spec, const struct kind_key *key)
{
	for (size_t i = 0; i < spec->count; i++)
		if (spec->item[i].key == key)
			return true;
	return false;
}

/* A flag that is off matches a spec that does not mention it. */
static bool has_setting(const struct spec *spec, const struct spec_setting *setting)
{
	for (size_t i = 0; i < spec->count; i++)
		if (spec->item[i].key == setting->key &&
		    same_text(spec->item[i].value, setting->value) &&
		    same_text(spec->item[i].identity, setting->identity))
			return true;
	return !setting->value && !has_key(spec, setting->key);
}

int spec_add_setting(struct spec *spec, const char *name, const char *value, unsigned int line,
		     struct error *err)
{
	const struct kind_key *key = kind_find_key(spec->kind, name);
	struct spec_setting *setting;
	bool on = true;

	if (!key)
		return error_usage(err, "unknown key '%.64s' for this %s", name, spec->kind->name);
	if (!option_repeats(key->row) && has_key(spec, key))
		return error_usage(err, "%s may be given only once", key->name);
	if (spec->count == SPEC_SETTINGS_MAX)
		return error_usage(err, "at most %d values may be given", SPEC_SETTINGS_MAX);
	if (!*value)
		return error_usage(err, "%s has no value", key->name);
	if ((!key->row->value && spec_parse_flag(key->name, value, &on, err)) ||
	    (key->row->flags & OPTION_NQN && nqn_check(key->name, value, err)))
		return err->code;

	setting = array_append(&spec->item, &spec->count, sizeof(*setting));
	setting->key = key;
	setting->value = on ? xstrdup(key->row->value ? value : "") : NULL;
	setting->line = line;
	return 0;
}

int spec_require_keys(const struct spec *spec, struct error *err)
{
	for (const struct kind_key *key = spec->kind->keys; key->name; key++)
		if (key->row->flags & OPTION_REQUIRED && !has_key(spec, key))
			return error_usage(err, "this %s has no %s", spec->kind->name, key->name);
	return 0;
}

static char *copy_if_any(const char *text)
{
	return text ? xstrdup(text) : NULL;
}

void spec_copy(struct spec *to, const struct spec *from)
{
	spec_free(to);
	*to = *from;
	to->item = NULL;
	to->count = 0;
	for (size_t i = 0; i < from->count; i++) {
		struct spec_setting *setting = array_append(&to->item, &to->count,
							    sizeof(*setting));

		*setting = from->item[i];
		setting->value = copy_if_any(setting->value);
		setting->identity = copy_if_any(setting->identity);
	}
}

void spec_free(struct spec *spec)
{
	for (size_t i = 0; i < spec->count; i++) {
		free(spec->item[i].value);
		free(spec->item[i].identity);
	}
	free(spec->item);
	*spec = (struct spec){};
}

const char *spec_value(const struct spec *spec, const char *name)
{
	for (size_t i = 0; i < spec->count; i++)
		if (!strcmp(spec->item[i].key->name, name))
			return spec->item[i].value;
	return NULL;
}

const char *spec_name(const struct spec *spec)
{
	return spec_value(spec, kind_is_job(spec->kind) ? "destination" : spec->kind->keys->name);
}

static bool is_subset(const struct spec *spec, const struct spec *other, unsigned int ignored_flags)
{
	for (size_t i = 0; i < spec->count; i++)
		if (!(spec->item[i].key->row->flags & ignored_flags) &&
		    !has_setting(other, &spec->item[i]))
			return false;
	return true;
}

bool spec_equals(const struct spec *a, const struct spec *b)
{
	return a->kind == b->kind && a->owner == b->owner && is_subset(a, b, 0) &&
	       is_subset(b, a, 0);
}

bool spec_can_update(const struct spec *spec, const struct spec *next)
{
	return spec->owner == next->owner && is_subset(spec, next, OPTION_ADJUSTS) &&
	       is_subset(next, spec, OPTION_ADJUSTS | OPTION_GROWS);
}

static bool is_used(const struct spec_setting *setting, enum spec_use use)
{
	if (use == SPEC_DEL)
		return setting->key->row->flags & OPTION_NAMES;
	return setting->value && !(use == SPEC_RESUME &&
				   setting->key->row->flags & OPTION_FIRST_RUN);
}

struct strlist spec_command_line(const struct spec *spec, enum spec_use use)
{
	const struct command *command = use == SPEC_DEL ? spec->kind->del : spec->kind->add;
	const struct spec_setting *setting, *end = spec->item + spec->count;
	struct strlist words = {};

	strlist_add(&words, command->name);
	if (command->verb)
		strlist_add(&words, command->verb);
	if (kind_is_job(spec->kind))
		strlist_add(&words, "--detach");
	/* A fetch has no --resume, because it always continues where it stopped. */
	if (use == SPEC_RESUME && kind_find_key(spec->kind, "resume"))
		strlist_add(&words, "--resume");
	for (setting = spec->item; setting < end; setting++) {
		char *word;

		if (setting->key->row->flags & OPTION_OPERAND || !is_used(setting, use))
			continue;
		word = xasprintf("--%s%s%s", setting->key->row->name, *setting->value ? "=" : "",
				 setting->value);
		strlist_add(&words, word);
		free(word);
	}
	strlist_add(&words, "--");
	for (const struct kind_key *key = spec->kind->keys; key->name; key++)
		for (setting = spec->item; setting < end; setting++)
			if (setting->key == key && key->row->flags & OPTION_OPERAND &&
			    is_used(setting, use))
				strlist_add(&words, setting->value);
	return words;
}

int spec_check(const struct spec *spec, unsigned int *line, struct error *err)
{
	const struct kind *kind = spec->kind;
	void *args = options_new(&kind->options, kind->add->size);
	int ret = spec_require_keys(spec, err);

	*line = spec->line;
	for (size_t i = 0; !ret && i < spec->count; i++) {
		const struct spec_setting *at = &spec->item[i];
		char *name = xasprintf("--%s", at->key->row->name);

		ret = at->value ? option_take(at->key->row, name, at->value, args, err) : 0;
		if (ret)
			*line = at->line;
		free(name);
	}
	ret = ret ?: kind->add->check(args, err);
	options_free(&kind->options, args);
	return ret;
}

unsigned int spec_count_parts(const struct spec *spec)
{
	if (!spec->kind)
		return 0;
	return spec->kind->count_parts(spec_name(spec), spec_value(spec, "as"));
}
