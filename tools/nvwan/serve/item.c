// SPDX-License-Identifier: GPL-2.0
/*
 * Holds the list of items, and stores it in a state file, so that a restarted service knows what it
 * made and what clients asked for.
 */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "lib/store.h"
#include "lib/sysfs.h"
#include "serve/item.h"

#define STATE_DIR	STORE_PERSISTENT "/service"
#define STATE_FILE	STATE_DIR "/state.json"
#define STATE_VERSION	1

pthread_mutex_t item_lock = PTHREAD_MUTEX_INITIALIZER;
struct item *item_list;

struct item *item_find(const struct kind *kind, const char *name)
{
	struct item *item = item_list;

	while (item && (item->kind != kind || strcmp(item->name, name)))
		item = item->next;
	return item;
}

bool item_is_active(const struct kind *kind, const char *name, uid_t user)
{
	const struct item *item;
	bool has;

	pthread_mutex_lock(&item_lock);
	item = item_find(kind, name);
	has = item && item->wanted.kind && item->applied.parts &&
	      (!user || !item->wanted.owner || item->wanted.owner == user);
	pthread_mutex_unlock(&item_lock);
	return has;
}

bool item_list_has_configured(void)
{
	const struct item *item = item_list;

	while (item && (item->requested || !item->applied.made))
		item = item->next;
	return item;
}

struct item *item_add(const struct spec *spec)
{
	struct item *item = xzalloc(sizeof(*item)), **last = &item_list;

	item->kind = spec->kind;
	item->name = xstrdup(spec_name(spec));
	while (*last)
		last = &(*last)->next;
	*last = item;
	return item;
}

void item_free(struct item *item)
{
	spec_free(&item->wanted);
	spec_free(&item->applied.spec);
	free(item->name);
	free(item);
}

/*
 * Ownership ends at a reboot. Until the service makes the item again, anything that has its name
 * belongs to somebody else.
 */
static int load_item(struct json_object *stored, bool same_boot)
{
	struct item_state applied = {
		.requested = store_number(stored, "requested"),
		.made = same_boot && store_number(stored, "made"),
		.parts = same_boot ? store_number(stored, "parts") : 0,
	};
	struct item *item;

	if (spec_decode(&applied.spec, stored) || kind_is_job(applied.spec.kind)) {
		spec_free(&applied.spec);
		return -EBADMSG;
	}
	item = item_add(&applied.spec);
	item->applied = applied;
	item->requested = applied.requested;
	if (item->requested)
		spec_copy(&item->wanted, &applied.spec);
	return 0;
}

int item_list_load(struct error *err)
{
	struct json_object *root, *list;
	int ret = store_read(STATE_FILE, &root);
	uint64_t version = store_number(root, "version");
	char boot[BOOT_ID_SIZE];
	bool same_boot = !strcmp(store_text(root, "boot_id"), sysfs_boot_id(boot));

	if (ret)
		return ret == -ENOENT ? 0 : error_sys(err, ret, "cannot read " STATE_FILE);
	list = json_object_object_get(root, "items");
	if (version != STATE_VERSION || !json_object_is_type(list, json_type_array))
		ret = -EBADMSG;
	for (size_t i = 0; !ret && i < json_object_array_length(list); i++)
		ret = load_item(json_object_array_get_idx(list, i), same_boot);
	json_object_put(root);
	if (version > STATE_VERSION)
		return error_set(err, -EPROTO, STATE_FILE " needs a newer nvwan");
	return ret ? error_set(err, ret, STATE_FILE " is damaged: move it away") : 0;
}

static int item_list_save(struct error *err)
{
	struct json_object *root, *list;
	int ret = store_make_directory(STATE_DIR, 0700);
	char boot[BOOT_ID_SIZE];

	if (ret)
		return error_sys(err, ret, "cannot make " STATE_DIR);
	root = store_new(STATE_VERSION);
	list = must(json_object_new_array());
	store_put_text(root, "boot_id", sysfs_boot_id(boot));
	json_object_object_add(root, "items", list);
	for (const struct item *item = item_list; item; item = item->next) {
		const struct item_state *applied = &item->applied;
		struct json_object *stored;

		if (!applied->spec.kind)
			continue;
		stored = spec_encode(&applied->spec);
		store_put_flag(stored, "requested", applied->requested);
		store_put_flag(stored, "made", applied->made);
		store_put_number(stored, "parts", applied->parts);
		json_object_array_add(list, stored);
	}
	ret = store_write(STATE_FILE, root, true);
	return ret ? error_sys(err, ret, "cannot write " STATE_FILE) : 0;
}

int item_record(struct item *item, const struct item_state *applied, struct error *err)
{
	struct spec spec = {};
	int ret;

	spec_copy(&spec, &applied->spec);
	pthread_mutex_lock(&item_lock);
	spec_free(&item->applied.spec);
	item->applied = *applied;
	item->applied.spec = spec;
	ret = item_list_save(err);
	pthread_mutex_unlock(&item_lock);
	return ret;
}
