// SPDX-License-Identifier: GPL-2.0
/* Reads the label of a device of nvwan_dataset, which says what the device exports. */
#include <stdlib.h>
#include <string.h>
#include <uapi/nvwan_dataset.h>

#include "lib/sysfs.h"
#include "nvme/view.h"

bool view_of_disk(const char *name, struct view *view)
{
	uint64_t *numbers[] = {
		&view->generation, &view->files, &view->unreadable, &view->narrowed, &view->relay,
		&view->writable,
	};
	char label[NVWAN_DATASET_LABEL_MAX + 2], *rest = label;

	*view = (struct view){};
	if (!str_starts(name, NVWAN_DATASET_PREFIX) ||
	    sysfs_read(label, sizeof(label), "/sys/block/%s/nvwan/label", name))
		return false;
	str_copy(view->nqn, strsep(&rest, " "), sizeof(view->nqn));
	for (size_t i = 0; rest && i < ARRAY_SIZE(numbers); i++)
		*numbers[i] = strtoull(strsep(&rest, " "), NULL, 10);
	if (rest)
		str_copy(view->source, rest, strnlen(rest, sizeof(view->source)) ?: 1);
	view->lost = sysfs_is("1", "/sys/block/%s/nvwan/lost", name);
	return true;
}

bool view_get(const char *path, struct view *view)
{
	return view_of_disk(str_starts(path, "/dev/") ? path + strlen("/dev/") : "", view);
}
