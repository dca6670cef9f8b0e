// SPDX-License-Identifier: GPL-2.0
/* Stores which UUID each NSID stands for, in one JSON file for each NQN. */
#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <uuid.h>

#include "export/nsid_table.h"
#include "lib/store.h"

#define NSID_TABLE_DIR		STORE_PERSISTENT "/exports"
#define NSID_TABLE_VERSION	1

static bool read_entry(struct nsid_table *table, struct json_object *entry)
{
	int64_t nsid = json_object_get_int64(json_object_object_get(entry, "nsid"));
	const char *text = store_text(entry, "uuid");
	uuid_t uuid;

	if (nsid < 1 || nsid > NSID_TABLE_MAX || *table->uuid[nsid] || uuid_parse(text, uuid))
		return false;
	uuid_unparse_lower(uuid, table->uuid[nsid]);
	return true;
}

static int read_table(struct nsid_table *table, struct json_object *root, const char *path,
		      struct error *err)
{
	struct json_object *entries = json_object_object_get(root, "namespaces");
	int version = json_object_get_int(json_object_object_get(root, "version"));
	bool valid = version == NSID_TABLE_VERSION && json_object_is_type(entries, json_type_array);

	if (version > NSID_TABLE_VERSION)
		return error_set(err, -EPROTO, "%s has version %d: it needs a newer nvwan", path,
				 version);
	for (size_t i = 0; valid && i < json_object_array_length(entries); i++)
		valid = read_entry(table, json_object_array_get_idx(entries, i));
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

	json_object_object_add(root, "namespaces", entries);
	for (int nsid = 1; nsid <= NSID_TABLE_MAX; nsid++) {
		if (!*table->uuid[nsid])
			continue;
		entry = must(json_object_new_object());
		store_put_number(entry, "nsid", nsid);
		store_put_text(entry, "uuid", table->uuid[nsid]);
		json_object_array_add(entries, entry);
	}
	return root;
}

int nsid_table_save(const struct nsid_table *table, struct error *err)
{
	char path[PATH_MAX];
	int ret;

	snprintf(path, sizeof(path), NSID_TABLE_DIR "/%s.json", table->nqn);
	ret = store_make_directory(NSID_TABLE_DIR, 0755) ?:
	      store_write(path, nsid_table_json(table), true);
	return ret ? error_sys(err, ret, "cannot record the namespaces in %s", path) : 0;
}

unsigned int nsid_table_assign(struct nsid_table *table, const char *uuid)
{
	unsigned int last = 0;

	for (unsigned int nsid = 1; nsid <= NSID_TABLE_MAX; nsid++) {
		if (!strcmp(table->uuid[nsid], uuid))
			return nsid;
		if (*table->uuid[nsid])
			last = nsid;
	}
	if (last == NSID_TABLE_MAX)
		return 0;
	str_copy(table->uuid[last + 1], uuid, FABRIC_UUID_SIZE);
	return last + 1;
}
