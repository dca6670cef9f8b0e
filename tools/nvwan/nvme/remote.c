// SPDX-License-Identifier: GPL-2.0
/* Finds the fabrics controller and the namespace ID behind a block device, and asks it. */
#include <linux/nvme_ioctl.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "lib/sysfs.h"
#include "nvme/blockdev.h"
#include "nvme/remote.h"

#define IO_READ 0x02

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

bool remote_read_last(int fd, void *block, uint32_t size)
{
	uint64_t last = lseek(fd, 0, SEEK_END) / size - 1;
	struct nvme_passthru_cmd command = {
		.opcode = IO_READ,
		.nsid = ioctl(fd, NVME_IOCTL_ID),
		.addr = (uintptr_t)block,
		.data_len = size,
		.cdw10 = last,
		.cdw11 = last >> 32,
	};

	return !ioctl(fd, NVME_IOCTL_IO_CMD, &command);
}
