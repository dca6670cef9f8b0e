// SPDX-License-Identifier: GPL-2.0
/* Compares and sets ACLs, also by removing those that a file has inherited. */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/xattr.h>

#include "fetch/acl.h"
#include "fetch/notes.h"

#define FD_PATH_SIZE 32

static const char *const names[] = { ACL_ACCESS_XATTR, ACL_DEFAULT_XATTR };

/* Only a directory has the second. */
static size_t count_names(const struct fetch *fetch, uint32_t entry)
{
	if (fetch->footer.version == 1)
		return 0;
	return fetch->entries[entry].type == DATASET_DIRECTORY ? 2 : 1;
}

/* Its size is 0 if the entry has none. */
static struct xattr find(const struct dataset_entry *entry, const char *name)
{
	struct dataset_cursor cursor = dataset_xattrs(entry);
	struct xattr xattr;

	while (dataset_next_xattr(&cursor, &xattr))
		if (!strcmp(xattr.name, name))
			return xattr;
	return (struct xattr){ .name = name };
}

/* The calls that take a descriptor refuse one from O_PATH. */
static const char *path_of(int fd, char path[FD_PATH_SIZE])
{
	snprintf(path, FD_PATH_SIZE, "/proc/self/fd/%d", fd);
	return path;
}

static enum acl_state compare(const struct dataset_entry *entry, const char *name, int fd)
{
	struct xattr acl = find(entry, name);
	char *value = xzalloc(acl.size + 1), path[FD_PATH_SIZE];
	ssize_t size = entry->type > DATASET_FILE ?
		       getxattr(path_of(fd, path), name, value, acl.size + 1) :
		       fgetxattr(fd, name, value, acl.size + 1);
	int error = size < 0 ? errno : 0;
	bool same = acl.size && size == (ssize_t)acl.size && !memcmp(value, acl.value, size);

	free(value);
	if (same || (!acl.size && (error == ENODATA || error == ENOTSUP)))
		return ACL_SAME;
	return error == ENOTSUP ? ACL_LEFT_OUT : ACL_OTHER_ONE;
}

enum acl_state acl_compare(const struct fetch *fetch, uint32_t entry, int fd)
{
	enum acl_state state = ACL_SAME;

	for (size_t i = 0; i < count_names(fetch, entry) && state != ACL_OTHER_ONE; i++)
		state = compare(&fetch->entries[entry], names[i], fd) ?: state;
	return state;
}

static void warn_left_out(struct fetch *fetch, uint32_t entry, int error)
{
	char *text = xasprintf("its ACL cannot be set (%s), so it grants less than at the source",
			       strerror(error));

	fetch_warn(fetch, entry, text);
	free(text);
}

int acl_set(struct fetch *fetch, uint32_t entry, int fd)
{
	char path[FD_PATH_SIZE];
	int state = ACL_SAME;

	for (size_t i = 0; i < count_names(fetch, entry); i++) {
		struct xattr acl = find(&fetch->entries[entry], names[i]);

		if (compare(&fetch->entries[entry], acl.name, fd) == ACL_SAME)
			continue;
		path_of(fd, path);
		if (acl.size && !setxattr(path, acl.name, acl.value, acl.size, 0))
			continue;
		if (acl.size) {
			warn_left_out(fetch, entry, errno);
			state = ACL_LEFT_OUT;
		}
		if (removexattr(path, acl.name) && errno != ENODATA && errno != ENOTSUP)
			return -errno;
	}
	return state;
}

bool acl_is_inherited(int fd)
{
	return fgetxattr(fd, ACL_DEFAULT_XATTR, NULL, 0) > 0;
}

bool acl_has_default(const struct dataset_entry *entry)
{
	return entry->type == DATASET_DIRECTORY && find(entry, ACL_DEFAULT_XATTR).size;
}
