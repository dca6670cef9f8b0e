// SPDX-License-Identifier: GPL-2.0
/* Finds the fabrics controller and the namespace ID behind a block device. */
#include <stdlib.h>
#include <sys/sysmacros.h>

#include "lib/sysfs.h"
#include "nvme/blockdev.h"
#include "nvme/remote.h"

bool remote_controller(dev_t dev, struct controller *ctrl)
{
	char name[NAME_MAX + 1], nqn[sizeof(ctrl->nqn)], *path;
	struct controller_list ctrls;
	struct strlist devices = {};
	bool found = false;

	if (blockdev_name(blockdev_disk(dev), name) || !str_starts(name, "nvme") ||
	    sysfs_read(nqn, sizeof(nqn), "/sys/block/%s/device/subsysnqn", name))
		return false;
	path = xasprintf("/dev/%s", name);
	ctrls = controller_list_of(nqn);
	for (size_t i = 0; i < ctrls.count && !found; i++) {
		*ctrl = ctrls.item[i];
		controller_devices(ctrl->name, &devices);
		found = strlist_has(&devices, path);
	}
	strlist_free(&devices);
	free(ctrls.item);
	free(path);
	return found;
}

uint32_t remote_nsid(dev_t dev)
{
	dev_t disk = blockdev_disk(dev);
	uint64_t nsid;

	return sysfs_read_u64(&nsid, BLOCKDEV_DIR "/nsid", major(disk), minor(disk)) ? 0 : nsid;
}

bool remote_is_withdrawn(dev_t dev)
{
	uint32_t nsid = remote_nsid(dev);
	struct controller ctrl;

	return nsid && remote_controller(dev, &ctrl) && controller_lacks_namespace(ctrl.name, nsid);
}
