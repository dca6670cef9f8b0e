// SPDX-License-Identifier: GPL-2.0
/* Keeps clients to the devices and directories that the configuration allows. */
#include <errno.h>
#include <glob.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "job/url.h"
#include "nvme/blockdev.h"
#include "nvme/remote.h"
#include "serve/allow.h"
#include "serve/managed.h"

struct fence {
	struct strlist devices, directories, secrets;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct fence current;

static void copy_list(struct strlist *to, const struct strlist *from)
{
	for (size_t i = 0; i < from->count; i++)
		strlist_add(to, from->item[i]);
}

static void fence_free(struct fence *fence)
{
	strlist_free(&fence->devices);
	strlist_free(&fence->directories);
	strlist_free(&fence->secrets);
}

void fence_set(const struct service *service)
{
	pthread_mutex_lock(&lock);
	fence_free(&current);
	copy_list(&current.devices, &service->devices);
	copy_list(&current.directories, &service->directories);
	if (service->secrets)
		strlist_add(&current.secrets, service->secrets);
	pthread_mutex_unlock(&lock);
}

/* A copy, since a file system that hangs must not hold the lock. */
static struct fence fence_get(void)
{
	struct fence fence = {};

	pthread_mutex_lock(&lock);
	copy_list(&fence.devices, &current.devices);
	copy_list(&fence.directories, &current.directories);
	copy_list(&fence.secrets, &current.secrets);
	pthread_mutex_unlock(&lock);
	return fence;
}

/* Nobody can know beforehand what a connection's devices will be called. */
static bool is_of_kept_connection(dev_t dev)
{
	struct controller ctrl;

	return remote_controller(dev, &ctrl) && keep_has(&connection_kind, ctrl.nqn);
}

static bool allows_device(const struct strlist *patterns, dev_t dev)
{
	bool found = is_of_kept_connection(dev);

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

static bool lies_beneath(const struct strlist *directories, const char *path)
{
	char root[PATH_MAX];

	for (size_t i = 0; i < directories->count; i++)
		if (realpath(directories->item[i], root) && str_starts(path, root) &&
		    (!root[1] || strchr("/", path[strlen(root)])))
			return true;
	return false;
}

/* With no symlink in it. Only the last part may be missing. NULL on failure. */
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

/* Its own name comes first, since two drives may claim one serial number. */
static char *find_device(const struct setting *setting)
{
	char identity[BLOCKDEV_IDENTITY_MAX] = "";
	struct stat st;

	if (!lstat(setting->value, &st) && S_ISBLK(st.st_mode))
		blockdev_identity(st.st_rdev, identity);
	if (!strcmp(identity, setting->identity))
		return xstrdup(setting->value);
	return blockdev_find(setting->identity, "");
}

/* The answer tells nothing of what lies outside. */
static int pass_path(const struct fence *fence, struct setting *setting, bool creates,
		     struct error *err)
{
	char *path = setting->identity ? find_device(setting) :
		     *setting->value == '/' ? resolve(setting->value) : NULL;
	const char *name = setting->key->name;
	char identity[BLOCKDEV_IDENTITY_MAX];
	struct stat st = {};
	bool exists = path && !stat(path, &st), allowed;

	if (setting->key->flags & OPTION_SECRET)
		allowed = path && lies_beneath(&fence->secrets, path);
	else if (S_ISBLK(st.st_mode))
		allowed = allows_device(&fence->devices, st.st_rdev);
	else
		allowed = path && lies_beneath(&fence->directories, path);

	if (!path && setting->identity)
		return error_set(err, -ENODEV, "the device once at %s is gone", setting->value);
	if (*setting->value != '/')
		error_usage(err, "%s must be an absolute path", name);
	else if (!allowed)
		error_set(err, -EACCES, "%s %s is not among what the configuration allows%s", name,
			  setting->value, ", or its directory is missing");
	else if (!exists && !creates)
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

static int pass_all(struct order *order, bool creates, struct error *err)
{
	struct fence fence = fence_get();
	int ret = 0;

	for (struct setting *at = order->item; !ret && at < order->item + order->count; at++)
		if (at->key->flags & (OPTION_PATH | OPTION_SECRET) &&
		    !(at->key->flags & OPTION_URL && is_url(at->value)))
			ret = pass_path(&fence, at, creates, err);
	fence_free(&fence);
	return ret;
}

int fence_admit(struct order *order, struct error *err)
{
	return pass_all(order, true, err);
}

int fence_pass(const struct order *order, bool creates, struct order *passed, struct error *err)
{
	order_copy(passed, order);
	return pass_all(passed, creates, err);
}
