// SPDX-License-Identifier: GPL-2.0
/* Removes a subsystem's controllers. */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "blockdev.h"
#include "connect.h"
#include "controller.h"

static int refuse_if_used(const char *disk, struct error *err)
{
	char device[CONTROLLER_NAME_MAX], path[sizeof("/dev/") + CONTROLLER_NAME_MAX];
	char how[BLOCKDEV_USE_TEXT_MAX];
	struct error ignored = {};
	struct blockdev_use use;
	struct stat st;

	controller_disk_device(disk, device);
	snprintf(path, sizeof(path), "/dev/%s", device);
	/* A device too broken to open must not keep its controller. */
	if (stat(path, &st) || blockdev_use(path, st.st_rdev, &use, &ignored) ||
	    !blockdev_use_text(&use, how))
		return 0;
	return error_set(err, -EBUSY, "%s is %s: --force disconnects, and loses unwritten data",
			 path, how);
}

static int refuse_if_any_used(const char *name, struct error *err)
{
	struct strlist disks = controller_disks(name);
	int ret = 0;

	for (size_t i = 0; !ret && i < disks.count; i++)
		ret = refuse_if_used(disks.item[i], err);
	strlist_free(&disks);
	return ret;
}

static int remove_all(const char *nqn, bool force, struct strlist *removed, struct error *err)
{
	struct controller_list ctrls = controller_list();
	int ret = 0;

	for (size_t i = 0; i < ctrls.count; i++)
		if (!strcmp(ctrls.item[i].nqn, nqn))
			strlist_add(removed, ctrls.item[i].name);
	free(ctrls.item);
	if (!removed->count)
		return error_set(err, -ENOENT, "%s is not connected", nqn);
	for (size_t i = 0; !ret && !force && i < removed->count; i++)
		ret = refuse_if_any_used(removed->item[i], err);
	ret = ret ?: controller_delete_all(removed, err);
	if (ret)
		strlist_free(removed);
	return ret;
}

int disconnect_run(const char *nqn, bool force, struct strlist *removed, struct error *err)
{
	struct error ignored = {};
	int lock, ret;

	if (!nqn || !*nqn)
		return error_usage(err, "-n NQN is required");
	ret = fabric_require_admin("disconnect", err);
	if (ret)
		return ret;
	/* nvme-cli takes names that nvwan refuses, and those have no record. */
	if (nqn_check("-n", nqn, &ignored))
		return remove_all(nqn, force, removed, err);

	/* Whoever is adding a lane finishes it first, and then finds no record. */
	lock = record_lock(nqn, true, err);
	if (lock < 0)
		return lock;
	ret = remove_all(nqn, force, removed, err);
	if (!ret || ret == -ENOENT)
		record_remove(nqn);
	record_unlock(lock);
	return ret;
}
