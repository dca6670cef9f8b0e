// SPDX-License-Identifier: GPL-2.0
/* Reads the JSON files in which the tool keeps its state, and replaces them atomically. */
#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "lib/store.h"
#include "lib/sysfs.h"

const char *store_text(struct json_object *object, const char *key)
{
	return json_object_get_string(json_object_object_get(object, key)) ?: "";
}

uint64_t store_number(struct json_object *object, const char *key)
{
	return json_object_get_uint64(json_object_object_get(object, key));
}

void store_put_text(struct json_object *object, const char *key, const char *text)
{
	json_object_object_add(object, key, must(json_object_new_string(text)));
}

void store_put_number(struct json_object *object, const char *key, uint64_t number)
{
	json_object_object_add(object, key, must(json_object_new_uint64(number)));
}

void store_put_flag(struct json_object *object, const char *key, bool flag)
{
	json_object_object_add(object, key, must(json_object_new_boolean(flag)));
}

void store_list(struct json_object *object, const char *key, struct strlist *list)
{
	struct json_object *array = json_object_object_get(object, key);

	if (!json_object_is_type(array, json_type_array))
		return;
	for (size_t i = 0; i < json_object_array_length(array); i++)
		strlist_add(list,
			    json_object_get_string(json_object_array_get_idx(array, i)) ?: "");
}

void store_put_list(struct json_object *object, const char *key, const struct strlist *list)
{
	struct json_object *array = must(json_object_new_array());

	for (size_t i = 0; i < list->count; i++)
		json_object_array_add(array, must(json_object_new_string(list->item[i])));
	json_object_object_add(object, key, array);
}

struct json_object *store_new(unsigned int version)
{
	struct json_object *root = must(json_object_new_object());

	store_put_number(root, "version", version);
	return root;
}

struct json_object *store_seconds(uint64_t usec)
{
	char exact[32];

	snprintf(exact, sizeof(exact), "%llu.%06llu", usec / USEC_PER_SEC, usec % USEC_PER_SEC);
	return must(json_object_new_double_s((double)usec / USEC_PER_SEC, exact));
}

int store_read(const char *path, struct json_object **root)
{
	int fd = open(path, O_RDONLY | O_CLOEXEC);

	*root = NULL;
	if (fd < 0)
		return -errno;
	*root = json_object_from_fd(fd);
	close(fd);
	return 0;
}

struct strlist store_names(const char *directory)
{
	struct strlist files = sysfs_list("%s", directory), names = {};

	for (size_t i = 0; i < files.count; i++) {
		char *suffix = strrchr(files.item[i], '.');

		if (suffix && !strcmp(suffix, ".json")) {
			*suffix = '\0';
			strlist_add(&names, files.item[i]);
		}
	}
	strlist_free(&files);
	return names;
}

int store_sync_name(const char *path)
{
	char *copy = xstrdup(path);
	int fd = open(dirname(copy), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	int ret = fd < 0 || (fsync(fd) && errno != EINVAL) ? -errno : 0;

	if (fd >= 0)
		close(fd);
	free(copy);
	return ret;
}

static int make_directory(const char *path, unsigned int mode)
{
	if (mkdir(path, mode))
		return errno == EEXIST ? 0 : -errno;
	return store_sync_name(path);
}

int store_make_directory(const char *path, unsigned int mode)
{
	char *copy = xstrdup(path);
	int ret = make_directory(dirname(copy), 0755) ?: make_directory(path, mode);

	free(copy);
	return ret;
}

int store_replace(const char *path, void (*fill)(FILE *file, const void *context),
		  const void *context, bool durable)
{
	char *temporary = xasprintf("%s.new", path);
	FILE *file = fopen(temporary, "we");
	int ret = file ? 0 : -errno;

	if (file) {
		fill(file, context);
		if (fflush(file) || ferror(file) || (durable && fsync(fileno(file))))
			ret = -(errno ?: EIO);
		fclose(file);
	}
	if (!ret && rename(temporary, path))
		ret = -errno;
	if (ret)
		unlink(temporary);
	else if (durable)
		ret = store_sync_name(path);
	free(temporary);
	return ret;
}

static void write_line(FILE *file, const void *text)
{
	fprintf(file, "%s\n", (const char *)text);
}

int store_write(const char *path, struct json_object *root, bool durable)
{
	const char *text = json_object_to_json_string_ext(root, JSON_C_TO_STRING_PRETTY);
	int ret = store_replace(path, write_line, text, durable);

	json_object_put(root);
	return ret;
}
