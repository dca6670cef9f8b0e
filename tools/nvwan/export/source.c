// SPDX-License-Identifier: GPL-2.0
/* Keeps the records of an NQN's directories in one JSON file, across reboots. */
#include <errno.h>
#include <limits.h>
#include <stdio.h>

#include "export/source.h"
#include "lib/store.h"

#define SOURCES_DIR	STORE_LASTING "/sources"
#define SOURCES_VERSION	1

/* The file of one NQN. */
struct sources {
	char path[PATH_MAX];
	struct json_object *root;
	struct json_object *directories;	/* in the root: a record for each path */
};

/* Put the root unless this fails. */
static int sources_read(struct sources *sources, const char *nqn, struct error *err)
{
	uint64_t version;
	int ret;

	snprintf(sources->path, sizeof(sources->path), SOURCES_DIR "/%s.json", nqn);
	ret = store_read(sources->path, &sources->root);
	if (ret && ret != -ENOENT)
		return error_sys(err, ret, "cannot read %s", sources->path);
	if (ret) {
		sources->root = store_new(SOURCES_VERSION);
		json_object_object_add(sources->root, "directories",
				       must(json_object_new_object()));
	}
	sources->directories = json_object_object_get(sources->root, "directories");
	version = store_number(sources->root, "version");
	if (version == SOURCES_VERSION &&
	    json_object_is_type(sources->directories, json_type_object))
		return 0;
	json_object_put(sources->root);
	if (version > SOURCES_VERSION)
		return error_set(err, -EPROTO, "%s needs a newer nvwan", sources->path);
	return error_set(err, -EBADMSG, "%s is damaged: check the export's %s", sources->path,
			 "mounts, --exclude and --user, and remove the file");
}

/* Puts the root. */
static int sources_write(struct sources *sources, struct error *err)
{
	int ret = store_make_directory(SOURCES_DIR, 0700);

	if (ret)
		json_object_put(sources->root);
	else
		ret = store_write(sources->path, sources->root, true);
	return ret ? error_sys(err, ret, "cannot write %s", sources->path) : 0;
}

static void decode(struct json_object *stored, struct source_record *record)
{
	struct json_object *withheld = json_object_object_get(stored, "withheld");
	struct json_object *mounts = json_object_object_get(stored, "mounts");

	str_copy(record->uuid, store_text(withheld, "uuid"), sizeof(record->uuid));
	record->withheld.uid = store_number(withheld, "uid");
	record->withheld.gid = store_number(withheld, "gid");
	store_list(withheld, "excludes", &record->withheld.excludes);
	if (!json_object_is_type(mounts, json_type_object))
		return;
	json_object_object_foreach(mounts, path, type)
		mounts_add(&record->mounts, path, json_object_get_string(type) ?: "");
}

static struct json_object *encode(const struct source_record *record)
{
	struct json_object *stored = must(json_object_new_object());
	struct json_object *withheld = must(json_object_new_object());
	struct json_object *mounts = must(json_object_new_object());

	json_object_object_add(stored, "withheld", withheld);
	store_put_text(withheld, "uuid", record->uuid);
	store_put_number(withheld, "uid", record->withheld.uid);
	store_put_number(withheld, "gid", record->withheld.gid);
	store_put_list(withheld, "excludes", &record->withheld.excludes);
	json_object_object_add(stored, "mounts", mounts);
	for (size_t i = 0; i < record->mounts.paths.count; i++)
		store_put_text(mounts, record->mounts.paths.item[i], record->mounts.types.item[i]);
	return stored;
}

int source_load(const char *nqn, const char *directory, struct source_record *record,
		struct error *err)
{
	struct sources sources;

	*record = (struct source_record){};
	if (sources_read(&sources, nqn, err))
		return err->code;
	decode(json_object_object_get(sources.directories, directory), record);
	json_object_put(sources.root);
	return 0;
}

void source_free(struct source_record *record)
{
	strlist_free(&record->withheld.excludes);
	mounts_free(&record->mounts);
}

int source_save(const char *nqn, const char *directory, const struct source_record *record,
		struct error *err)
{
	struct sources sources;

	if (sources_read(&sources, nqn, err))
		return err->code;
	json_object_object_add(sources.directories, directory, encode(record));
	return sources_write(&sources, err);
}

int sources_forget(const char *nqn, struct error *err)
{
	struct sources sources;
	bool changed = false;

	if (sources_read(&sources, nqn, err))
		return err->code;
	json_object_object_foreach(sources.directories, directory, stored) {
		if (!*directory || !json_object_object_get(stored, "withheld"))
			continue;
		json_object_object_del(stored, "withheld");
		changed = true;
	}
	if (changed)
		return sources_write(&sources, err);
	json_object_put(sources.root);
	return 0;
}

int withheld_check(const struct withheld *last, const struct withheld *next, const char *directory,
		   struct error *err)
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
