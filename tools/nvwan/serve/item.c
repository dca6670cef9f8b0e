// SPDX-License-Identifier: GPL-2.0
/* Remembers what the service made and what clients asked for, across restarts. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "lib/store.h"
#include "lib/sysfs.h"
#include "serve/item.h"

#define STATE_DIR	STORE_LASTING "/service"
#define STATE_FILE	STATE_DIR "/state.json"
#define STATE_VERSION	1

struct item *item_add(struct item **items, const struct order *order)
{
	while (*items)
		items = &(*items)->next;
	*items = xzalloc(sizeof(**items));
	(*items)->kind = order->kind;
	(*items)->name = xstrdup(order_name(order));
	return *items;
}

void item_free(struct item *item)
{
	order_free(&item->wanted);
	order_free(&item->standing.order);
	free(item->name);
	free(item);
}

/* After a reboot, what has the name is somebody else's until the service makes it again. */
static int load_item(struct item **items, struct json_object *stored, bool same_boot)
{
	struct standing standing = {
		.requested = store_number(stored, "requested"),
		.made = same_boot && store_number(stored, "made"),
		.parts = same_boot ? store_number(stored, "parts") : 0,
	};
	struct item *item;

	if (order_decode(&standing.order, stored) || !standing.order.kind->del) {
		order_free(&standing.order);
		return -EBADMSG;
	}
	item = item_add(items, &standing.order);
	item->standing = standing;
	item->requested = standing.requested;
	if (item->requested)
		order_copy(&item->wanted, &standing.order);
	return 0;
}

int items_load(struct item **items, struct error *err)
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
		ret = load_item(items, json_object_array_get_idx(list, i), same_boot);
	json_object_put(root);
	if (version > STATE_VERSION)
		return error_set(err, -EPROTO, STATE_FILE " needs a newer nvwan");
	return ret ? error_set(err, ret, STATE_FILE " is damaged: move it away") : 0;
}

int items_save(const struct item *items, struct error *err)
{
	struct json_object *root, *list;
	int ret = store_make_directory(STATE_DIR, 0700);
	char boot[BOOT_ID_SIZE];

	if (ret)
		return error_sys(err, ret, "cannot make " STATE_DIR);
	root = must(json_object_new_object());
	list = must(json_object_new_array());
	store_put_number(root, "version", STATE_VERSION);
	store_put_text(root, "boot_id", sysfs_boot_id(boot));
	json_object_object_add(root, "items", list);
	for (const struct item *item = items; item; item = item->next) {
		const struct standing *standing = &item->standing;
		struct json_object *stored;

		if (!standing->order.kind)
			continue;
		stored = order_encode(&standing->order);
		store_put_flag(stored, "requested", standing->requested);
		store_put_flag(stored, "made", standing->made);
		store_put_number(stored, "parts", standing->parts);
		json_object_array_add(list, stored);
	}
	ret = store_write(STATE_FILE, root, true);
	return ret ? error_sys(err, ret, "cannot write " STATE_FILE) : 0;
}
