// SPDX-License-Identifier: GPL-2.0
/* Deletes all controllers of a subsystem, after checking that none of its devices is in use. */
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>

#include "connect/connect.h"
#include "lib/file.h"
#include "nvme/blockdev.h"
#include "nvme/remote.h"

/*
 * An exclusive open counts as a use only when @disconnecting. Otherwise a job is releasing its
 * connection, and the open may be its own while it drains. Other jobs then show by their lock.
 */
static int refuse_if_used(const char *path, bool disconnecting, struct error *err)
{
	char how[BLOCKDEV_USE_TEXT_MAX];
	struct error ignored = {};
	struct blockdev_use use;
	struct stat st;

	if (!disconnecting && file_is_locked_at(path, REMOTE_JOB_BYTE, F_WRLCK))
		return error_set(err, -EBUSY, "%s is in use by another copy", path);
	/* A device that cannot be opened counts as unused, so that it can be disconnected. */
	if (stat(path, &st) || blockdev_use(path, st.st_rdev, &use, &ignored))
		return 0;
	use.claimed &= disconnecting;
	return blockdev_use_text(&use, how) ? error_set(err, -EBUSY, "%s is %s", path, how) : 0;
}

static int refuse_if_any_used(const char *nqn, bool disconnecting, struct error *err)
{
	struct controller_list ctrls = controller_list_of(nqn);
	struct strlist devices = {};
	int ret = 0;

	for (size_t i = 0; i < ctrls.count; i++)
		controller_devices(ctrls.item[i].name, &devices);
	for (size_t i = 0; !ret && i < devices.count; i++)
		ret = refuse_if_used(devices.item[i], disconnecting, err);
	strlist_free(&devices);
	free(ctrls.item);
	return ret;
}

int disconnect_check_unused(const char *nqn, struct error *err)
{
	return refuse_if_any_used(nqn, false, err);
}

static int remove_all(const char *nqn, bool force, struct strlist *removed, struct error *err)
{
	struct controller_list ctrls = controller_list_of(nqn);
	int ret = 0;

	for (size_t i = 0; i < ctrls.count; i++)
		strlist_add(removed, ctrls.item[i].name);
	free(ctrls.item);
	if (!removed->count)
		return error_set(err, -ENOENT, "%s is not connected", nqn);
	if (!force && refuse_if_any_used(nqn, true, err))
		ret = error_set(err, err->code, "%s: --force disconnects, and loses unwritten data",
				err->message);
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
	/* nvme-cli accepts NQNs that nvwan refuses, and those have no connection file. */
	if (nqn_check_syntax("-n", nqn, &ignored))
		return remove_all(nqn, force, removed, err);

	/* A process that is adding a lane finishes it first, and then finds the connection gone. */
	lock = connection_lock(nqn, err);
	if (lock < 0)
		return lock;
	ret = remove_all(nqn, force, removed, err);
	if (!ret || ret == -ENOENT)
		connection_remove(nqn);
	connection_unlock(lock);
	return ret;
}
