// SPDX-License-Identifier: GPL-2.0
/* Compares the POSIX ACLs in DIR with the source's, sets them, and removes inherited ones. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/xattr.h>

#include "lib/file.h"
#include "replica/attrs.h"
#include "replica/errors.h"

static const char *const names[] = { ACL_ACCESS_XATTR, ACL_DEFAULT_XATTR };

/* How many of names[] apply to an entry. Only a directory can have a default ACL. */
static size_t count_names(const struct fetch *fetch, uint32_t entry)
{
	if (fetch->footer.version == 1)
		return 0;
	return fetch->entries[entry].type == DATASET_DIRECTORY ? 2 : 1;
}

/* The xattr calls that take a descriptor refuse one from O_PATH, so a node goes by its path. */
static enum acl_state compare(const struct dataset_entry *entry, const char *name, int fd)
{
	struct xattr acl = dataset_find_xattr(entry, name);
	char *value = xzalloc(acl.size + 1), path[FD_PATH_SIZE];
	ssize_t size = entry->type > DATASET_FILE ?
		       getxattr(file_fd_path(fd, path), name, value, acl.size + 1) :
		       fgetxattr(fd, name, value, acl.size + 1);
	int error = size < 0 ? errno : 0;
	bool same = acl.size && size == (ssize_t)acl.size && !memcmp(value, acl.value, size);

	free(value);
	if (same || (!acl.size && (error == ENODATA || error == ENOTSUP)))
		return ACL_SAME;
	return error == ENOTSUP ? ACL_LEFT_OUT : ACL_DIFFERENT;
}

enum acl_state acl_compare(const struct fetch *fetch, uint32_t entry, int fd)
{
	enum acl_state state = ACL_SAME;

	for (size_t i = 0; i < count_names(fetch, entry) && state != ACL_DIFFERENT; i++)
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
		struct xattr acl = dataset_find_xattr(&fetch->entries[entry], names[i]);

		if (compare(&fetch->entries[entry], acl.name, fd) == ACL_SAME)
			continue;
		file_fd_path(fd, path);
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
	return entry->type == DATASET_DIRECTORY && dataset_find_xattr(entry,
								      ACL_DEFAULT_XATTR).size;
}
