// SPDX-License-Identifier: GPL-2.0
/* Reads and writes the file that holds a replica's record, and looks up its items by key. */
#include <endian.h>
#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>
#include <zlib.h>

#include "lib/store.h"
#include "lib/sysfs.h"
#include "nvme/fabric.h"
#include "replica/record.h"

#define DIRECTORY	STORE_PERSISTENT "/replicas"
#define MAGIC		"NVWANREP"
#define VERSION		2
#define SWEEP_SECONDS	(30 * 24 * 3600)

/* The directory's path follows this header, and then the items. Numbers are little-endian. */
struct replica_header {
	char magic[8];
	uint32_t version, path_size;
	uint32_t count, items_crc;
};

char *replica_path(const char *identity)
{
	char name[FABRIC_UUID_SIZE];

	fabric_uuid("replica", "", identity, name);
	return xasprintf(DIRECTORY "/%s", name);
}

static uint32_t *find_slot(const struct replica *replica, uint64_t key)
{
	size_t at = (key ^ key >> 32) & replica->mask;

	while (replica->table[at] && replica->items[replica->table[at] - 1].key != key)
		at = (at + 1) & replica->mask;
	return &replica->table[at];
}

/* The table stays at most half full. */
static void make_room(struct replica *replica, size_t count)
{
	if (count <= replica->room)
		return;
	for (replica->room = 64; replica->room < count;)
		replica->room *= 2;
	replica->items = must(reallocarray(replica->items, replica->room, sizeof(*replica->items)));
	free(replica->table);
	replica->table = xzalloc(2 * replica->room * sizeof(*replica->table));
	replica->mask = 2 * replica->room - 1;
	for (size_t i = 0; i < replica->count; i++)
		*find_slot(replica, replica->items[i].key) = i + 1;
}

const struct replica_item *replica_find(const struct replica *replica, uint64_t key)
{
	uint32_t number = replica->count ? *find_slot(replica, key) : 0;

	return number ? &replica->items[number - 1] : NULL;
}

void replica_put(struct replica *replica, const struct replica_item *item)
{
	uint32_t *slot;

	make_room(replica, replica->count + 1);
	slot = find_slot(replica, item->key);
	if (!*slot)
		*slot = ++replica->count;
	replica->items[*slot - 1] = *item;
}

void replica_free(struct replica *replica)
{
	free(replica->directory);
	free(replica->items);
	free(replica->table);
	*replica = (struct replica){};
}

/* Converts in either direction. */
static struct replica_item little_endian(const struct replica_item *item)
{
	return (struct replica_item){
		htole64(item->key), htole64(item->source),
		htole64(item->stat_hash), htole64(item->ctime_hash), htole64(item->origin),
	};
}

static int read_head(FILE *file, struct replica_header *head, char directory[PATH_MAX])
{
	if (fread(head, sizeof(*head), 1, file) != 1 || memcmp(head->magic, MAGIC, strlen(MAGIC)))
		return -EBADMSG;
	if (le32toh(head->version) > VERSION)
		return -EPROTONOSUPPORT;
	if (le32toh(head->path_size) >= PATH_MAX ||
	    fread(directory, le32toh(head->path_size), 1, file) != 1)
		return -EBADMSG;
	directory[le32toh(head->path_size)] = '\0';
	return 0;
}

static int read_items(FILE *file, const struct replica_header *head, struct replica *replica)
{
	struct replica_item item = {};
	size_t size = le32toh(head->version) > 1 ? sizeof(item) : offsetof(typeof(item), origin);
	uint32_t crc = 0;

	for (uint32_t left = le32toh(head->count); left; left--) {
		if (fread_unlocked(&item, size, 1, file) != 1)
			return -EBADMSG;
		crc = crc32(crc, (const void *)&item, size);
		item = little_endian(&item);
		replica_put(replica, &item);
	}
	return crc == le32toh(head->items_crc) ? 0 : -EBADMSG;
}

int replica_load(const char *path, struct replica *replica, struct error *err)
{
	FILE *file = fopen(path, "re");
	char directory[PATH_MAX];
	struct replica_header head;
	int ret;

	*replica = (struct replica){};
	if (!file)
		return errno == ENOENT ? 0 : error_sys(err, -errno, "cannot read %s", path);
	ret = read_head(file, &head, directory) ?: read_items(file, &head, replica);
	fclose(file);
	if (ret == -EPROTONOSUPPORT)
		return error_set(err, ret, "%s was written by a newer nvwan", path);
	if (ret) {
		error_warn(err, "%s is damaged, so every file is compared with the source", path);
		replica_free(replica);
	}
	replica->directory = ret ? NULL : xstrdup(directory);
	replica->exists = true;
	return 0;
}

static void write_contents(FILE *file, const void *context)
{
	const struct replica *replica = context;
	struct replica_header head = {
		MAGIC, htole32(VERSION), htole32(strlen(replica->directory)),
		htole32(replica->count), 0,
	};
	uint32_t crc = 0;

	fwrite(&head, sizeof(head), 1, file);
	fputs(replica->directory, file);
	for (size_t i = 0; i < replica->count; i++) {
		struct replica_item item = little_endian(&replica->items[i]);

		crc = crc32(crc, (const void *)&item, sizeof(item));
		fwrite_unlocked(&item, sizeof(item), 1, file);
	}
	head.items_crc = htole32(crc);
	fseek(file, 0, SEEK_SET);
	fwrite(&head, sizeof(head), 1, file);
}

int replica_store(const char *path, const struct replica *replica, struct error *err)
{
	int ret = store_replace(path, write_contents, replica, true);

	return ret ? error_sys(err, ret, "cannot record what was fetched in %s", path) : 0;
}

int replica_lock(struct error *err)
{
	int ret = store_make_directory(DIRECTORY, 0700);
	int fd = ret ? -1 : open(DIRECTORY, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

	if (fd >= 0 && !flock(fd, LOCK_EX))
		return fd;
	ret = error_sys(err, ret ?: -errno, "cannot record what was fetched in " DIRECTORY);
	if (fd >= 0)
		close(fd);
	return ret;
}

/* A directory whose parent is missing or empty may only be on a drive that is not mounted. */
static bool is_gone(char *directory)
{
	struct strlist siblings;
	bool gone;

	if (!access(directory, F_OK) || errno != ENOENT)
		return false;
	siblings = sysfs_list("%s", dirname(directory));
	gone = siblings.count;
	strlist_free(&siblings);
	return gone;
}

static void sweep_record(const char *path)
{
	char directory[PATH_MAX];
	struct replica_header head;
	struct stat st;
	FILE *file;

	if (stat(path, &st) || st.st_mtime + SWEEP_SECONDS > time(NULL))
		return;
	file = fopen(path, "re");
	if (!file)
		return;
	/* A record that stays gets a new time, so that the next sweeps skip it. */
	if (!read_head(file, &head, directory) && is_gone(directory))
		unlink(path);
	else
		futimens(fileno(file), NULL);
	fclose(file);
}

void replica_sweep(void)
{
	struct strlist names = sysfs_list(DIRECTORY);

	for (size_t i = 0; i < names.count; i++) {
		char *path = xasprintf(DIRECTORY "/%s", names.item[i]);

		sweep_record(path);
		free(path);
	}
	strlist_free(&names);
}
