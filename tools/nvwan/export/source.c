// SPDX-License-Identifier: GPL-2.0
/*
 * Stores the filter, the mounts and the generation of each exported directory, in one JSON file for
 * each NQN. The file outlives a reboot.
 */
#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>

#include "export/source.h"
#include "lib/store.h"

#define SOURCES_DIR	STORE_PERSISTENT "/sources"
#define SOURCES_VERSION	1

/* The file of one NQN. */
struct source_file {
	char path[PATH_MAX];
	struct json_object *root;
	struct json_object *directories;	/* in the root: a record for each path */
};

/* On success, the caller must release the root with json_object_put(). */
static int source_file_read(struct source_file *file, const char *nqn, struct error *err)
{
	uint64_t version;
	int ret;

	snprintf(file->path, sizeof(file->path), SOURCES_DIR "/%s.json", nqn);
	ret = store_read(file->path, &file->root);
	if (ret && ret != -ENOENT)
		return error_sys(err, ret, "cannot read %s", file->path);
	if (ret) {
		file->root = store_new(SOURCES_VERSION);
		json_object_object_add(file->root, "directories",
				       must(json_object_new_object()));
	}
	file->directories = json_object_object_get(file->root, "directories");
	version = store_number(file->root, "version");
	if (version == SOURCES_VERSION &&
	    json_object_is_type(file->directories, json_type_object))
		return 0;
	json_object_put(file->root);
	if (version > SOURCES_VERSION)
		return error_set(err, -EPROTO, "%s needs a newer nvwan", file->path);
	return error_set(err, -EBADMSG, "%s is damaged: check the export's %s", file->path,
			 "mounts, --exclude and --user, and remove the file");
}

/* Writes the file, and releases the root. */
static int source_file_write(struct source_file *file, struct error *err)
{
	int ret = store_make_directory(SOURCES_DIR, 0700);

	if (ret)
		json_object_put(file->root);
	else
		ret = store_write(file->path, file->root, true);
	return ret ? error_sys(err, ret, "cannot write %s", file->path) : 0;
}

static void decode(struct json_object *stored, struct source_record *record)
{
	struct json_object *filter = json_object_object_get(stored, "withheld");
	struct json_object *mounts = json_object_object_get(stored, "mounts");

	str_copy(record->uuid, store_text(filter, "uuid"), sizeof(record->uuid));
	record->generation = generation_parse(store_text(stored, "nguid"),
					      store_text(stored, "uuid"));
	record->number = store_number(filter, "generation");
	record->filter.uid = store_number(filter, "uid");
	record->filter.gid = store_number(filter, "gid");
	store_list(filter, "excludes", &record->filter.excludes);
	if (!json_object_is_type(mounts, json_type_object))
		return;
	json_object_object_foreach(mounts, path, type)
		mounts_add(&record->mounts, path, json_object_get_string(type) ?: "");
}

static struct json_object *encode(const struct source_record *record)
{
	struct json_object *stored = must(json_object_new_object());
	struct json_object *filter = must(json_object_new_object());
	struct json_object *mounts = must(json_object_new_object());
	char nguid[FABRIC_UUID_SIZE];

	store_put_text(stored, "nguid", generation_nguid(&record->generation, nguid));
	store_put_text(stored, "uuid", record->generation.uuid);
	json_object_object_add(stored, "withheld", filter);
	store_put_text(filter, "uuid", record->generation.uuid);
	store_put_number(filter, "generation", record->number);
	store_put_number(filter, "uid", record->filter.uid);
	store_put_number(filter, "gid", record->filter.gid);
	store_put_list(filter, "excludes", &record->filter.excludes);
	json_object_object_add(stored, "mounts", mounts);
	for (size_t i = 0; i < record->mounts.paths.count; i++)
		store_put_text(mounts, record->mounts.paths.item[i], record->mounts.types.item[i]);
	return stored;
}

int source_load(const char *nqn, const char *directory, struct source_record *record,
		struct error *err)
{
	struct source_file file;

	*record = (struct source_record){};
	if (source_file_read(&file, nqn, err))
		return err->code;
	decode(json_object_object_get(file.directories, directory), record);
	json_object_put(file.root);
	return 0;
}

void source_free(struct source_record *record)
{
	strlist_free(&record->filter.excludes);
	mounts_free(&record->mounts);
}

static void put_link(struct source_file *file, const char *link_path, const char *path,
		     struct source_record record)
{
	struct json_object *stored = json_object_object_get(file->directories, link_path);

	if (*store_text(stored, "target"))
		json_object_object_del(file->directories, store_text(stored, "target"));
	record.mounts = (struct mounts){};
	stored = encode(&record);
	store_put_text(stored, "target", path);
	json_object_object_add(file->directories, link_path, stored);
}

int source_save(const char *nqn, const char *path, const char *link_path,
		const struct source_record *record, struct error *err)
{
	struct json_object *before = NULL;
	struct source_file file;
	bool same;

	if (source_file_read(&file, nqn, err))
		return err->code;
	json_object_deep_copy(file.root, &before, NULL);
	if (strcmp(link_path, path))
		put_link(&file, link_path, path, *record);
	json_object_object_add(file.directories, path, encode(record));
	same = json_object_equal(before, file.root);
	json_object_put(before);
	if (!same)
		return source_file_write(&file, err);
	json_object_put(file.root);
	return 0;
}

int source_forget_filters(const char *nqn, struct error *err)
{
	struct source_file file;
	bool changed = false;

	if (source_file_read(&file, nqn, err))
		return err->code;
	json_object_object_foreach(file.directories, directory, stored) {
		if (!*directory || !json_object_object_get(stored, "withheld"))
			continue;
		json_object_object_del(stored, "withheld");
		changed = true;
	}
	if (changed)
		return source_file_write(&file, err);
	json_object_put(file.root);
	return 0;
}

int source_filter_check(const struct source_filter *last, const struct source_filter *next,
			const char *directory, struct error *err)
{
	if (last->uid && (last->uid != next->uid || last->gid != next->gid))
		return error_set(err, -EEXIST, "%s was last exported with --user %u:%u: %s",
				 directory, last->uid, last->gid, "give it again, or --force");
	for (size_t i = 0; i < last->excludes.count; i++)
		if (!strlist_has(&next->excludes, last->excludes.item[i]))
			return error_set(err, -EEXIST,
					 "%s was last exported with --exclude '%.300s': %s",
					 directory, last->excludes.item[i],
					 "give it again, or --force");
	return 0;
}
