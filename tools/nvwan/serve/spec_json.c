// SPDX-License-Identifier: GPL-2.0
/* Orders as JSON: from clients, and on disk. */
#include <errno.h>
#include <string.h>

#include "lib/store.h"
#include "serve/spec.h"

static int add_scalar(struct order *order, const char *name, struct json_object *value,
		      struct error *err)
{
	const struct key *key = kind_key(order->kind, name);
	enum json_type type = json_object_get_type(value);
	const char *text = json_object_get_string(value) ?: "";

	if (key && !key->row->value && type != json_type_boolean)
		return error_usage(err, "%s is true or false", key->name);
	if (key && key->row->value && type != json_type_string && type != json_type_int)
		return error_usage(err, "%s is a string or a whole number", key->name);
	if (type == json_type_string && strlen(text) != (size_t)json_object_get_string_len(value))
		return error_usage(err, "%.64s holds a NUL", name);
	return order_add(order, name, text, 0, err);
}

int order_from_request(struct order *order, const struct kind *kind, struct json_object *request,
		       struct error *err)
{
	*order = (struct order){ .kind = kind };
	json_object_object_foreach(request, name, value) {
		bool list = json_object_is_type(value, json_type_array);

		for (size_t i = 0; i < (list ? json_object_array_length(value) : 1); i++)
			if (add_scalar(order, name,
				       list ? json_object_array_get_idx(value, i) : value, err))
				return err->code;
	}
	return order_require_keys(order, err);
}

struct json_object *order_encode(const struct order *order)
{
	struct json_object *stored = must(json_object_new_object());
	struct json_object *settings = must(json_object_new_array());

	store_put_text(stored, "kind", order->kind->name);
	json_object_object_add(stored, "settings", settings);
	for (const struct setting *at = order->item; at < order->item + order->count; at++) {
		struct json_object *setting;

		if (!at->value)
			continue;
		setting = must(json_object_new_object());
		store_put_text(setting, "key", at->key->name);
		store_put_text(setting, "value", *at->value ? at->value : "yes");
		if (at->identity)
			store_put_text(setting, "identity", at->identity);
		json_object_array_add(settings, setting);
	}
	return stored;
}

int order_decode(struct order *order, struct json_object *stored)
{
	struct json_object *settings = json_object_object_get(stored, "settings");
	struct error ignored = {};

	*order = (struct order){ .kind = kind_find(store_text(stored, "kind")) };
	if (!order->kind || !json_object_is_type(settings, json_type_array))
		return -EBADMSG;
	for (size_t i = 0; i < json_object_array_length(settings); i++) {
		struct json_object *setting = json_object_array_get_idx(settings, i);

		if (order_add(order, store_text(setting, "key"), store_text(setting, "value"), 0,
			      &ignored))
			return -EBADMSG;
		if (*store_text(setting, "identity"))
			order->item[i].identity = xstrdup(store_text(setting, "identity"));
	}
	return order_require_keys(order, &ignored) ? -EBADMSG : 0;
}
