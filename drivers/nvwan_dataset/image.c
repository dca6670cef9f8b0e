// SPDX-License-Identifier: GPL-2.0
/* Notices writes to the file beneath a loop device, which the device's statistics miss. */
#include <linux/file.h>
#include <linux/slab.h>
#include <net/netlink.h>

#include "uapi/nvwan_dataset.h"
#include "image.h"

static int image_init(struct dataset_image *image, const struct nvwan_dataset_image *given)
{
	struct file *file = fget(given->fd);
	int err;

	if (!file)
		return -EBADF;
	image->own_writers = given->writers;
	if (S_ISREG(file_inode(file)->i_mode))
		err = dataset_watch_file(&image->watch, file);
	else
		err = -EBADF;
	fput(file);
	return err;
}

int dataset_images_parse(struct dataset_images *images, const struct nlattr *attr)
{
	const struct nvwan_dataset_image *given;
	unsigned int count;

	if (!attr)
		return 0;
	if (nla_len(attr) % sizeof(*given))
		return -EINVAL;
	count = nla_len(attr) / sizeof(*given);
	images->item = kcalloc(count, sizeof(*images->item), GFP_KERNEL);
	if (!images->item)
		return -ENOMEM;
	for (given = nla_data(attr); images->count < count; images->count++) {
		int err = image_init(&images->item[images->count], given++);

		if (err)
			return err;
	}
	return 0;
}

void dataset_images_free(struct dataset_images *images)
{
	while (images->count)
		dataset_unwatch_file(&images->item[--images->count].watch);
	kfree(images->item);
}

bool dataset_images_in_use(const struct dataset_images *images)
{
	const struct dataset_image *image;
	bool in_use = false;

	for (image = images->item; image < images->item + images->count; image++) {
		s64 writers = atomic_read(&file_inode(image->watch.file)->i_writecount);

		if (writers > image->own_writers)
			in_use = true;
	}
	/*
	 * A writer's close is counted before i_writecount falls, so read them in the opposite
	 * order.
	 */
	smp_rmb();
	return in_use;
}

unsigned long dataset_images_closes(const struct dataset_images *images)
{
	unsigned long closes = 0;
	unsigned int i;

	for (i = 0; i < images->count; i++)
		closes += READ_ONCE(images->item[i].watch.closes);
	return closes;
}
