// SPDX-License-Identifier: GPL-2.0
/*
 * Checks the paths in a client's request against the devices, directories and secrets that the
 * configuration file allows.
 */
#include <errno.h>
#include <glob.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "job/url.h"
#include "nvme/blockdev.h"
#include "nvme/remote.h"
#include "serve/allow.h"
#include "serve/item.h"

struct allow_list {
	struct strlist devices, directories, secrets;
	uid_t client;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct allow_list current;

static void allow_list_free(struct allow_list *list)
{
	strlist_free(&list->devices);
	strlist_free(&list->directories);
	strlist_free(&list->secrets);
}

void allow_configure(const struct service_config *service)
{
	pthread_mutex_lock(&lock);
	allow_list_free(&current);
	strlist_add_all(&current.devices, &service->devices);
	strlist_add_all(&current.directories, &service->directories);
	if (service->secrets)
		strlist_add(&current.secrets, service->secrets);
	pthread_mutex_unlock(&lock);
}

/*
 * Returns a copy of the list, so that a check on a file system that hangs does not hold the lock.
 */
static struct allow_list allow_list_get(void)
{
	struct allow_list list = {};

	pthread_mutex_lock(&lock);
	strlist_add_all(&list.devices, &current.devices);
	strlist_add_all(&list.directories, &current.directories);
	strlist_add_all(&list.secrets, &current.secrets);
	pthread_mutex_unlock(&lock);
	return list;
}

/*
 * The devices of the service's connections are always allowed, because the file cannot list names
 * that the kernel has yet to choose.
 */
static bool is_on_managed_connection(dev_t dev, uid_t client)
{
	struct controller ctrl;

	return remote_controller(dev, &ctrl) && item_is_active(&connection_kind, ctrl.nqn, client);
}

static bool allows_device(const struct allow_list *list, dev_t dev)
{
	const struct strlist *patterns = &list->devices;
	bool found = is_on_managed_connection(dev, list->client);

	for (size_t i = 0; !found && i < patterns->count; i++) {
		glob_t paths = {};
		struct stat st;

		glob(patterns->item[i], GLOB_NOSORT, NULL, &paths);
		for (size_t j = 0; j < paths.gl_pathc; j++)
			found |= !stat(paths.gl_pathv[j], &st) && S_ISBLK(st.st_mode) &&
				 st.st_rdev == dev;
		globfree(&paths);
	}
	return found;
}

static bool is_beneath(const struct strlist *directories, const char *path)
{
	char root[PATH_MAX];

	for (size_t i = 0; i < directories->count; i++) {
		char next;

		if (!realpath(directories->item[i], root) || !str_starts(path, root))
			continue;
		next = path[strlen(root)];
		if (!strcmp(root, "/") || next == '/' || next == '\0')
			return true;
	}
	return false;
}

/* Returns the absolute @path without symlinks, or NULL. Only its last component may be missing. */
static char *resolve(const char *path)
{
	char *found = realpath(path, NULL), *copy, *name, parent[PATH_MAX];

	if (found || errno != ENOENT)
		return found;
	copy = xstrdup(path);
	while ((name = strrchr(copy, '/')) != copy && !name[1])
		*name = '\0';
	*name++ = '\0';
	if (realpath(*copy ? copy : "/", parent))
		found = xasprintf("%s/%s", parent[1] ? parent : "", name);
	free(copy);
	return found;
}

/*
 * Finds the device that has the setting's identity. The stored path is tried first, because two
 * drives may claim the same serial number.
 */
static char *find_device(const struct spec_setting *setting)
{
	char identity[BLOCKDEV_IDENTITY_MAX] = "";
	struct stat st;

	if (!lstat(setting->value, &st) && S_ISBLK(st.st_mode))
		blockdev_identity(st.st_rdev, identity);
	if (!strcmp(identity, setting->identity))
		return xstrdup(setting->value);
	return blockdev_find(setting->identity, "");
}

/*
 * Replaces the setting's path with the resolved one, if that is allowed. A path that is not allowed
 * gets the same error whether or not it exists, so a client cannot explore the node.
 */
static int check_path(const struct allow_list *list, struct spec_setting *setting, bool creates,
		      struct error *err)
{
	const char *name = setting->key->name;
	char identity[BLOCKDEV_IDENTITY_MAX];
	struct stat st = {};
	bool exists, allowed;
	char *path = NULL;

	if (setting->identity)
		path = find_device(setting);
	else if (*setting->value == '/')
		path = resolve(setting->value);
	exists = path && !stat(path, &st);

	if (setting->key->row->flags & OPTION_SECRET)
		allowed = path && is_beneath(&list->secrets, path);
	else if (S_ISBLK(st.st_mode))
		allowed = allows_device(list, st.st_rdev);
	else
		allowed = path && is_beneath(&list->directories, path);

	if (!path && setting->identity)
		return error_set(err, -ENODEV, "the device once at %s is gone", setting->value);
	if (*setting->value != '/')
		error_usage(err, "%s must be an absolute path", name);
	else if (!allowed)
		error_set(err, -EACCES, "%s %s is not among what the configuration allows%s", name,
			  setting->value, ", or its directory is missing");
	else if (!exists && !creates && !(setting->key->row->flags & OPTION_OUTPUT))
		error_set(err, -ENOENT, "%s %s does not exist", name, setting->value);
	if (err->code) {
		free(path);
		return err->code;
	}
	free(setting->value);
	setting->value = path;
	if (S_ISBLK(st.st_mode) && !setting->identity) {
		blockdev_identity(st.st_rdev, identity);
		setting->identity = xstrdup(identity);
	}
	return 0;
}

static int check_paths(struct spec *spec, bool creates, struct error *err)
{
	struct allow_list list = allow_list_get();
	int ret = 0;

	list.client = spec->owner;
	for (struct spec_setting *at = spec->item; !ret && at < spec->item + spec->count; at++)
		if (at->key->row->flags & (OPTION_PATH | OPTION_SECRET) &&
		    !(at->key->row->flags & OPTION_URL && is_url(at->value)))
			ret = check_path(&list, at, creates, err);
	allow_list_free(&list);
	return ret;
}

int allow_check_request(struct spec *spec, struct error *err)
{
	return check_paths(spec, true, err);
}

int allow_check_run(const struct spec *spec, bool creates, struct spec *checked, struct error *err)
{
	spec_copy(checked, spec);
	return check_paths(checked, creates, err);
}
