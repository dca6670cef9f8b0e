// SPDX-License-Identifier: GPL-2.0
/* Reads specs from the JSON of clients, and converts them to and from their stored form. */
#include <errno.h>
#include <string.h>

#include "lib/store.h"
#include "serve/spec.h"

static int add_scalar(struct spec *spec, const char *name, struct json_object *value,
		      struct error *err)
{
	const struct kind_key *key = kind_find_key(spec->kind, name);
	enum json_type type = json_object_get_type(value);
	const char *text = json_object_get_string(value) ?: "";

	if (key && !key->row->value && type != json_type_boolean)
		return error_usage(err, "%s is true or false", key->name);
	if (key && key->row->value && type != json_type_string && type != json_type_int)
		return error_usage(err, "%s is a string or a whole number", key->name);
	if (type == json_type_string && strlen(text) != (size_t)json_object_get_string_len(value))
		return error_usage(err, "%.64s holds a NUL", name);
	return spec_add_setting(spec, name, text, 0, err);
}

int spec_from_request(struct spec *spec, const struct kind *kind, struct json_object *request,
		      uid_t owner, struct error *err)
{
	*spec = (struct spec){ .kind = kind, .owner = owner };
	json_object_object_foreach(request, name, value) {
		bool list = json_object_is_type(value, json_type_array);

		for (size_t i = 0; i < (list ? json_object_array_length(value) : 1); i++)
			if (add_scalar(spec, name,
				       list ? json_object_array_get_idx(value, i) : value, err))
				return err->code;
	}
	return spec_require_keys(spec, err);
}

struct json_object *spec_encode(const struct spec *spec)
{
	struct json_object *stored = must(json_object_new_object());
	struct json_object *settings = must(json_object_new_array());

	store_put_text(stored, "kind", spec->kind->name);
	if (spec->owner)
		store_put_number(stored, "owner", spec->owner);
	json_object_object_add(stored, "settings", settings);
	for (const struct spec_setting *at = spec->item; at < spec->item + spec->count; at++) {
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

int spec_decode(struct spec *spec, struct json_object *stored)
{
	struct json_object *settings = json_object_object_get(stored, "settings");
	struct error ignored = {};

	*spec = (struct spec){ .kind = kind_find(store_text(stored, "kind")) };
	spec->owner = store_number(stored, "owner");
	if (!spec->kind || !json_object_is_type(settings, json_type_array))
		return -EBADMSG;
	for (size_t i = 0; i < json_object_array_length(settings); i++) {
		struct json_object *setting = json_object_array_get_idx(settings, i);

		if (spec_add_setting(spec, store_text(setting, "key"), store_text(setting, "value"),
				     0, &ignored))
			return -EBADMSG;
		if (*store_text(setting, "identity"))
			spec->item[i].identity = xstrdup(store_text(setting, "identity"));
	}
	return spec_require_keys(spec, &ignored) ? -EBADMSG : 0;
}
