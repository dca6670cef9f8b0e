/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _NVWAN_DATASET_MAP_H
#define _NVWAN_DATASET_MAP_H

#include <linux/bio.h>
#include <linux/fs.h>

/*
 * The map stays in its file, so a tree costs no memory for each of its files.
 * It may be damaged or change at any time: each use checks what it reads.
 */
struct dataset_map {
	struct file *root;	/* the directory */
	struct file *file;
	u64 size;		/* of the device */
	u64 marks;		/* their position */
	u32 nr_marks;
};

static inline int dataset_map_read(const struct dataset_map *map, void *to, size_t size,
				   loff_t position)
{
	return kernel_read(map->file, to, size, &position) == size ? 0 : -EIO;
}

/* One thread's buffers. Free it with kvfree(). */
struct dataset_cursor *dataset_cursor_new(const struct dataset_map *map);
/* Writes every byte of @bio, or fails: with -ESTALE if a file changed or vanished. */
int dataset_cursor_fill(struct dataset_cursor *cursor, struct bio *bio);

#endif
