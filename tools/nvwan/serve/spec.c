// SPDX-License-Identifier: GPL-2.0
/* Builds and compares orders, and turns them into command lines. */
#include <stdlib.h>
#include <string.h>

#include "nvme/fabric.h"
#include "serve/spec.h"

int order_parse_flag(const char *name, const char *text, bool *flag, struct error *err)
{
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

static bool has_key(const struct order *order, const struct key *key)
{
	for (size_t i = 0; i < order->count; i++)
		if (order->item[i].key == key)
			return true;
	return false;
}

static bool has_setting(const struct order *order, const struct setting *setting)
{
	for (size_t i = 0; i < order->count; i++)
		if (order->item[i].key == setting->key &&
		    same_text(order->item[i].value, setting->value) &&
		    same_text(order->item[i].identity, setting->identity))
			return true;
	return !setting->value && !has_key(order, setting->key);
}

int order_add(struct order *order, const char *name, const char *value, unsigned int line,
	      struct error *err)
{
	const struct key *key = kind_key(order->kind, name);
	struct setting *setting;
	bool on = true;

	if (!key)
		return error_usage(err, "unknown key '%.64s' for this %s", name, order->kind->name);
	if (!option_repeats(key->row) && has_key(order, key))
		return error_usage(err, "%s may be given only once", key->name);
	if (order->count == ORDER_SETTINGS_MAX)
		return error_usage(err, "at most %d values may be given", ORDER_SETTINGS_MAX);
	if (!*value)
		return error_usage(err, "%s has no value", key->name);
	if ((!key->row->value && order_parse_flag(key->name, value, &on, err)) ||
	    (key->flags & OPTION_NQN && nqn_check(key->name, value, err)))
		return err->code;

	setting = array_append(&order->item, &order->count, sizeof(*setting));
	setting->key = key;
	setting->value = on ? xstrdup(key->row->value ? value : "") : NULL;
	setting->line = line;
	return 0;
}

int order_require_keys(const struct order *order, struct error *err)
{
	for (const struct key *key = order->kind->keys; key->name; key++)
		if (key->flags & OPTION_REQUIRED && !has_key(order, key))
			return error_usage(err, "this %s has no %s", order->kind->name, key->name);
	return 0;
}

static char *copy_if_any(const char *text)
{
	return text ? xstrdup(text) : NULL;
}

void order_copy(struct order *to, const struct order *from)
{
	order_free(to);
	*to = *from;
	to->item = NULL;
	to->count = 0;
	for (size_t i = 0; i < from->count; i++) {
		struct setting *setting = array_append(&to->item, &to->count, sizeof(*setting));

		*setting = from->item[i];
		setting->value = copy_if_any(setting->value);
		setting->identity = copy_if_any(setting->identity);
	}
}

void order_free(struct order *order)
{
	for (size_t i = 0; i < order->count; i++) {
		free(order->item[i].value);
		free(order->item[i].identity);
	}
	free(order->item);
	*order = (struct order){};
}

const char *order_value(const struct order *order, const char *name)
{
	for (size_t i = 0; i < order->count; i++)
		if (!strcmp(order->item[i].key->name, name))
			return order->item[i].value;
	return NULL;
}

const char *order_name(const struct order *order)
{
	return order_value(order, order->kind->keys->name);
}

static bool is_within(const struct order *order, const struct order *other, unsigned int excused)
{
	for (size_t i = 0; i < order->count; i++)
		if (!(order->item[i].key->flags & excused) && !has_setting(other, &order->item[i]))
			return false;
	return true;
}

bool order_equals(const struct order *a, const struct order *b)
{
	return a->kind == b->kind && is_within(a, b, 0) && is_within(b, a, 0);
}

bool order_leads_to(const struct order *order, const struct order *next)
{
	return is_within(order, next, OPTION_ADJUSTS) &&
	       is_within(next, order, OPTION_ADJUSTS | OPTION_GROWS);
}

static bool is_used(const struct setting *setting, enum order_use use)
{
	if (use == ORDER_DEL)
		return setting->key->flags & OPTION_NAMES;
	return setting->value && !(use == ORDER_RESUME && setting->key->flags & OPTION_FIRST_RUN);
}

struct strlist order_words(const struct order *order, enum order_use use)
{
	const struct command *command = use == ORDER_DEL ? order->kind->del : order->kind->add;
	const struct setting *setting, *end = order->item + order->count;
	struct strlist words = {};

	strlist_add(&words, command->name);
	if (command->verb)
		strlist_add(&words, command->verb);
	if (!order->kind->del)
		strlist_add(&words, "--detach");
	/* A fetch continues by itself. */
	if (use == ORDER_RESUME && kind_key(order->kind, "resume"))
		strlist_add(&words, "--resume");
	for (setting = order->item; setting < end; setting++) {
		char *word;

		if (setting->key->flags & OPTION_OPERAND || !is_used(setting, use))
			continue;
		word = xasprintf("--%s%s%s", setting->key->row->name, *setting->value ? "=" : "",
				 setting->value);
		strlist_add(&words, word);
		free(word);
	}
	strlist_add(&words, "--");
	for (const struct key *key = order->kind->keys; key->name; key++)
		for (setting = order->item; setting < end; setting++)
			if (setting->key == key && key->flags & OPTION_OPERAND &&
			    is_used(setting, use))
				strlist_add(&words, setting->value);
	return words;
}

int order_check(const struct order *order, unsigned int *line, struct error *err)
{
	const struct kind *kind = order->kind;
	void *args = options_new(&kind->options, kind->add->size);
	int ret = order_require_keys(order, err);

	*line = order->line;
	for (size_t i = 0; !ret && i < order->count; i++) {
		const struct setting *at = &order->item[i];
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

unsigned int order_count_parts(const struct order *order)
{
	if (!order->kind)
		return 0;
	return order->kind->count_parts(order_name(order), order_value(order, "as"));
}
