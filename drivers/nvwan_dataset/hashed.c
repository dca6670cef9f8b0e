// SPDX-License-Identifier: GPL-2.0
/*
 * Reads a file on a file system whose metadata cannot show a change. It reads whole pieces, and
 * checks each against its hash in the map.
 */
#include <linux/file.h>
#include <linux/slab.h>

#include "contents.h"
#include "hashed.h"

static int piece_read(struct file *file, loff_t position, void *piece, size_t size)
{
	struct kvec vector = { .iov_base = piece, .iov_len = size };
	struct iov_iter to;

	iov_iter_kvec(&to, ITER_DEST, &vector, 1, size);
	while (iov_iter_count(&to)) {
		ssize_t ret = vfs_iter_read(file, &to, &position, 0);

		if (ret <= 0)
			return ret ?: -ESTALE;
	}
	return 0;
}

static int pieces_copy(struct file *file, const struct dataset_expected *expected,
		       struct file *map, u64 position, struct iov_iter *to, void *piece)
{
	while (iov_iter_count(to)) {
		u64 start = round_down(position, NVWAN_DATASET_PIECE), hash;
		size_t size = min_t(u64, expected->file.size - start, NVWAN_DATASET_PIECE);
		size_t count = min_t(u64, start + size - position, iov_iter_count(to));
		loff_t at = expected->guard.value + start / NVWAN_DATASET_PIECE * sizeof(hash);
		int err = piece_read(file, start, piece, size);

		if (err)
			return err;
		if (kernel_read(map, &hash, sizeof(hash), &at) != sizeof(hash))
			return -EIO;
		if (nvwan_dataset_hash(piece, size) != hash)
			return -ESTALE;
		if (_copy_to_iter(piece + (position - start), count, to) != count)
			return -EIO;
		position += count;
		cond_resched();
	}
	return 0;
}

int dataset_hashed_read(const struct path *path, const struct dataset_expected *expected,
			struct file *map, u64 position, struct iov_iter *to)
{
	int err = dataset_state_check(path, expected);
	size_t direct = 0;
	struct file *file;
	void *piece;

	if (err)
		return err;
	file = dataset_open(path, &direct);
	if (IS_ERR(file))
		return PTR_ERR(file);
	piece = kvmalloc(min_t(u64, expected->file.size, NVWAN_DATASET_PIECE), GFP_KERNEL);
	err = piece ? pieces_copy(file, expected, map, position, to, piece) : -ENOMEM;
	kvfree(piece);
	__fput_sync(file);
	return err;
}
