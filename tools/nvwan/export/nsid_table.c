// SPDX-License-Identifier: GPL-2.0
/* Stores which UUID each NSID stands for, in one JSON file for each NQN. */
#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>
#include <uuid.h>

#include "export/nsid_table.h"
#include "lib/store.h"

#define NSID_TABLE_DIR		STORE_PERSISTENT "/exports"
#define NSID_TABLE_VERSION	2

/* Version 1 tells a dataset only by its random UUID, which no later generation has again. */
static bool read_entry(struct nsid_table *table, struct json_object *entry, int version)
{
	int64_t nsid = json_object_get_int64(json_object_object_get(entry, "nsid"));
	const struct generation generation = { .series = store_number(entry, "series") };
	char text[FABRIC_UUID_SIZE];
	uuid_t uuid;

	if (nsid < 1 || nsid > NSID_TABLE_MAX || *table->use[nsid].uuid ||
	    uuid_parse(store_text(entry, "uuid"), uuid))
		return false;
	uuid_unparse_lower(uuid, text);
	nsid_table_put(table, nsid, text,
		       json_object_object_get(entry, "series") ? &generation : NULL);
	if (version == 1 && uuid_type(uuid) == UUID_TYPE_DCE_RANDOM)
		table->use[nsid] = (struct nsid_use){};
	table->latest = MAX(table->latest, nsid);
	return true;
}

static int read_table(struct nsid_table *table, struct json_object *root, const char *path,
		      struct error *err)
{
	struct json_object *entries = json_object_object_get(root, "namespaces");
	int version = json_object_get_int(json_object_object_get(root, "version"));
	bool valid = version > 0 && json_object_is_type(entries, json_type_array);

	if (version > NSID_TABLE_VERSION)
		return error_set(err, -EPROTO, "%s has version %d: it needs a newer nvwan", path,
				 version);
	str_copy(table->first, store_text(root, "first_uuid"), sizeof(table->first));
	for (size_t i = 0; valid && i < json_object_array_length(entries); i++)
		valid = read_entry(table, json_object_array_get_idx(entries, i), version);
	table->latest = store_number(root, "latest") ?: table->latest;
	table->changed = false;
	if (!valid)
		return error_set(err, -EBADMSG, "%s is damaged: %s", path,
				 "restore it, or disconnect every host and remove it");
	return 0;
}

int nsid_table_load(struct nsid_table *table, const char *nqn, struct error *err)
{
	struct json_object *root;
	char path[PATH_MAX];
	int ret;

	memset(table, 0, sizeof(*table));
	table->nqn = nqn;
	snprintf(path, sizeof(path), NSID_TABLE_DIR "/%s.json", nqn);
	ret = store_read(path, &root);
	if (ret)
		return ret == -ENOENT ? 0 : error_sys(err, ret, "cannot read %s", path);
	ret = read_table(table, root, path, err);
	json_object_put(root);
	return ret;
}

static struct json_object *nsid_table_json(const struct nsid_table *table)
{
	struct json_object *root = store_new(NSID_TABLE_VERSION);
	struct json_object *entries = must(json_object_new_array()), *entry;

	store_put_text(root, "first_uuid", table->first);
	store_put_number(root, "latest", table->latest);
	json_object_object_add(root, "namespaces", entries);
	for (int nsid = 1; nsid <= NSID_TABLE_MAX; nsid++) {
		if (!*table->use[nsid].uuid)
			continue;
		entry = must(json_object_new_object());
		store_put_number(entry, "nsid", nsid);
		store_put_text(entry, "uuid", table->use[nsid].uuid);
		if (table->use[nsid].is_dataset)
			store_put_number(entry, "series", table->use[nsid].series);
		json_object_array_add(entries, entry);
	}
	return root;
}

int nsid_table_save(const struct nsid_table *table, struct error *err)
{
	char path[PATH_MAX];
	int ret;

	if (!table->changed)
		return 0;
	snprintf(path, sizeof(path), NSID_TABLE_DIR "/%s.json", table->nqn);
	ret = store_make_directory(NSID_TABLE_DIR, 0755) ?:
	      store_write(path, nsid_table_json(table), true);
	return ret ? error_sys(err, ret, "cannot record the namespaces in %s", path) : 0;
}

void nsid_table_put(struct nsid_table *table, unsigned int nsid, const char *uuid,
		    const struct generation *generation)
{
	struct nsid_use *use = &table->use[nsid];

	if (!strcmp(use->uuid, uuid))
		return;
	for (unsigned int i = 1; generation && i <= NSID_TABLE_MAX; i++)
		if (table->use[i].is_dataset && table->use[i].series == generation->series)
			*table->use[i].uuid = '\0';
	str_copy(use->uuid, uuid, sizeof(use->uuid));
	use->is_dataset = generation;
	use->series = generation ? generation->series : 0;
	if (!*table->first)
		str_copy(table->first, uuid, sizeof(table->first));
	table->changed = true;
}

/* It takes the one that has rested longest. */
static unsigned int next_free(struct nsid_table *table)
{
	for (unsigned int i = 0; i < NSID_TABLE_MAX; i++) {
		unsigned int nsid = (table->latest + i) % NSID_TABLE_MAX + 1;

		if (!*table->use[nsid].uuid && !table->use[nsid].is_served) {
			table->latest = nsid;
			return nsid;
		}
	}
	return 0;
}

unsigned int nsid_table_assign(struct nsid_table *table, const char *uuid,
			       const struct generation *generation)
{
	unsigned int nsid;

	for (nsid = 1; nsid <= NSID_TABLE_MAX; nsid++)
		if (!strcmp(table->use[nsid].uuid, uuid))
			return nsid;
	nsid = next_free(table);
	if (nsid)
		nsid_table_put(table, nsid, uuid, generation);
	return nsid;
}
