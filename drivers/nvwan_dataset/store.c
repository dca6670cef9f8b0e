// SPDX-License-Identifier: GPL-2.0
/*
 * Keeps a buffer's bytes in two tiers. A page that is in memory is the current one. Any other is at
 * its own offset in the spill file, or reads as zeroes. Memory is given out and spilled by chunks,
 * but a chunk holds only the pages that were written, so a write need not read the file first.
 */
#include <linux/bvec.h>
#include <linux/file.h>
#include <linux/highmem.h>
#include <linux/slab.h>
#include <linux/uio.h>

#include "spill.h"
#include "store.h"

#define CHUNK_PAGES	(STORE_CHUNK / PAGE_SIZE)
/* With its bookkeeping. */
#define CHUNK_COST	(STORE_CHUNK + SZ_2K)

struct store_chunk {
	struct list_head age;
	unsigned long index;
	struct page *pages[CHUNK_PAGES];
};

/* The part of a request that lies in one chunk. */
struct piece {
	unsigned long index;
	u32 start, end;			/* within the chunk */
	struct mutex *lock;
};

static struct mutex *lock_of(struct dataset_store *store, unsigned long index)
{
	return &store->locks[index % STORE_LOCKS];
}

static struct piece piece_at(struct dataset_store *store, u64 pos, u64 length)
{
	unsigned long index = pos / STORE_CHUNK % store->nr_chunks;
	u32 start = pos % STORE_CHUNK;

	return (struct piece){
		index, start, min(start + length, STORE_CHUNK), lock_of(store, index),
	};
}

static loff_t file_pos(unsigned long index, u32 offset)
{
	return index * STORE_CHUNK + offset;
}

static bool is_spilled(const struct dataset_store *store, unsigned long index)
{
	return store->spill && test_bit(index, store->spilled);
}

static void drop_page(struct dataset_store *store, struct page **page)
{
	if (!*page)
		return;
	put_page(*page);
	*page = NULL;
	atomic_long_dec(&store->nr_pages);
}

/* The caller then has the chunk's place. */
static void chunk_free(struct dataset_store *store, struct store_chunk *chunk)
{
	unsigned int i;

	spin_lock(&store->lock);
	list_del(&chunk->age);
	spin_unlock(&store->lock);
	xa_erase(&store->chunks, chunk->index);
	for (i = 0; i < CHUNK_PAGES; i++)
		drop_page(store, &chunk->pages[i]);
	kfree(chunk);
}

static bool take_place(struct dataset_store *store, bool beyond_most)
{
	bool taken;

	spin_lock(&store->lock);
	taken = beyond_most || store->places < store->most;
	store->places += taken;
	spin_unlock(&store->lock);
	return taken;
}

static void return_place(struct dataset_store *store)
{
	spin_lock(&store->lock);
	store->places--;
	spin_unlock(&store->lock);
}

/* After a failure the file may hold part of the chunk, which the pages in memory still hide. */
static int chunk_write_out(struct dataset_store *store, const struct store_chunk *chunk)
{
	struct bio_vec *vecs = kcalloc(CHUNK_PAGES, sizeof(*vecs), GFP_NOIO);
	unsigned int first, end;
	struct iov_iter iter;
	int err = 0;

	if (!vecs)
		return -ENOMEM;
	set_bit(chunk->index, store->spilled);
	for (first = 0; !err && first < CHUNK_PAGES; first = end + 1) {
		for (end = first; end < CHUNK_PAGES && chunk->pages[end]; end++) {
			vecs[end].bv_page = chunk->pages[end];
			vecs[end].bv_len = PAGE_SIZE;
		}
		iov_iter_bvec(&iter, ITER_SOURCE, vecs + first, end - first,
			      (end - first) * PAGE_SIZE);
		err = dataset_spill_io(store->spill, &iter,
				       file_pos(chunk->index, first * PAGE_SIZE));
	}
	kfree(vecs);
	return err;
}

/*
 * On success the caller has the place of the oldest chunk. The chunk first moves to the back, so
 * that other writers spill others meanwhile. Returns -EAGAIN if there was none, or it has gone.
 */
static int spill_oldest(struct dataset_store *store)
{
	struct store_chunk *chunk;
	unsigned long index = 0;
	int err;

	spin_lock(&store->lock);
	chunk = list_first_entry_or_null(&store->ages, struct store_chunk, age);
	if (chunk) {
		index = chunk->index;
		list_move_tail(&chunk->age, &store->ages);
	}
	spin_unlock(&store->lock);

	mutex_lock(lock_of(store, index));
	chunk = xa_load(&store->chunks, index);
	err = chunk ? chunk_write_out(store, chunk) : -EAGAIN;
	if (!err)
		chunk_free(store, chunk);
	mutex_unlock(lock_of(store, index));
	return err;
}

int dataset_store_try_spill(struct dataset_store *store)
{
	int err = store->spill ? spill_oldest(store) : -EAGAIN;

	if (!err)
		return_place(store);
	return err == -EAGAIN ? 0 : err;
}

static int make_place(struct dataset_store *store, u64 pos)
{
	u64 floor;
	int err;

	while (!take_place(store, false)) {
		err = spill_oldest(store);
		if (!err)
			return 0;
		if (err == -EAGAIN) {
			schedule_timeout_uninterruptible(1);
			continue;
		}
		floor = READ_ONCE(store->floor);
		return take_place(store, floor && pos < floor + STORE_RESERVE) ? 0 : -ENOSPC;
	}
	return 0;
}

static struct store_chunk *chunk_new(struct dataset_store *store, unsigned long index)
{
	struct store_chunk *chunk = kzalloc_node(sizeof(*chunk), GFP_NOIO, store->node);

	if (!chunk || xa_insert(&store->chunks, index, chunk, GFP_NOIO)) {
		kfree(chunk);
		return NULL;
	}
	chunk->index = index;
	spin_lock(&store->lock);
	list_add_tail(&chunk->age, &store->ages);
	spin_unlock(&store->lock);
	return chunk;
}

/* A page that will not be written as a whole gets what was there before. */
static int add_page(struct dataset_store *store, struct store_chunk *chunk, u32 offset, bool whole)
{
	struct page *page = alloc_pages_node(store->node, GFP_NOIO | (whole ? 0 : __GFP_ZERO), 0);
	int err = 0;

	if (!page)
		return -ENOSPC;
	if (!whole && is_spilled(store, chunk->index))
		err = dataset_spill_page(store->spill, ITER_DEST, page,
					 file_pos(chunk->index, offset & PAGE_MASK));
	if (err) {
		put_page(page);
		return err;
	}
	chunk->pages[offset / PAGE_SIZE] = page;
	atomic_long_inc(&store->nr_pages);
	return 0;
}

static u32 length_in_page(u32 at, u32 end)
{
	return min_t(u32, end - at, PAGE_SIZE - offset_in_page(at));
}

static int chunk_fill(struct dataset_store *store, struct store_chunk *chunk,
		      const struct piece *piece, struct iov_iter *from)
{
	u32 at, length;

	for (at = piece->start; at < piece->end; at += length) {
		struct page **page = &chunk->pages[at / PAGE_SIZE];
		int err;

		length = length_in_page(at, piece->end);
		err = *page ? 0 : add_page(store, chunk, at, length == PAGE_SIZE);
		if (err)
			return err;
		if (copy_page_from_iter(*page, offset_in_page(at), length, from) != length) {
			drop_page(store, page);
			return -EIO;
		}
	}
	return 0;
}

/* A place is made without the chunk's lock, because spilling takes that of another chunk. */
static int write_piece(struct dataset_store *store, u64 pos, const struct piece *piece,
		       struct iov_iter *from)
{
	struct store_chunk *chunk;
	bool has_place = false;
	int err;

	mutex_lock(piece->lock);
	if (!xa_load(&store->chunks, piece->index) && pos >= READ_ONCE(store->floor)) {
		mutex_unlock(piece->lock);
		err = make_place(store, pos);
		if (err)
			return err;
		has_place = true;
		mutex_lock(piece->lock);
	}
	if (pos < READ_ONCE(store->floor)) {
		iov_iter_advance(from, piece->end - piece->start);
		err = 0;
	} else {
		chunk = xa_load(&store->chunks, piece->index);
		if (!chunk) {
			chunk = chunk_new(store, piece->index);
			has_place = !chunk;
		}
		err = chunk ? chunk_fill(store, chunk, piece, from) : -ENOSPC;
	}
	mutex_unlock(piece->lock);
	if (has_place)
		return_place(store);
	return err;
}

int dataset_store_write(struct dataset_store *store, u64 pos, struct iov_iter *from)
{
	int err = 0;

	while (!err && iov_iter_count(from)) {
		const struct piece piece = piece_at(store, pos, iov_iter_count(from));

		err = write_piece(store, pos, &piece, from);
		pos += piece.end - piece.start;
		cond_resched();
	}
	return err;
}

/* Reads up to @length bytes: straight into the reader's pages if direct I/O allows that. */
static ssize_t read_spilled(struct dataset_store *store, loff_t pos, u32 length,
			    struct iov_iter *to)
{
	struct iov_iter part = *to;
	struct page *page;
	int err;

	iov_iter_truncate(&part, length & PAGE_MASK);
	if (iov_iter_count(&part) && PAGE_ALIGNED(pos | iov_iter_alignment(&part))) {
		iov_iter_advance(to, length & PAGE_MASK);
		return dataset_spill_io(store->spill, &part, pos) ?: length & PAGE_MASK;
	}
	page = alloc_page(GFP_NOIO | __GFP_ZERO);
	if (!page)
		return -ENOMEM;
	length = min_t(u32, length, PAGE_SIZE - offset_in_page(pos));
	err = dataset_spill_page(store->spill, ITER_DEST, page, pos & PAGE_MASK);
	if (!err)
		length = copy_page_to_iter(page, offset_in_page(pos), length, to);
	put_page(page);
	return err ?: (ssize_t)length;
}

static int read_piece(struct dataset_store *store, const struct piece *piece, struct iov_iter *to)
{
	const struct store_chunk *chunk = xa_load(&store->chunks, piece->index);
	ssize_t moved;
	u32 at, end;

	for (at = piece->start; at < piece->end; at += moved) {
		struct page *page = chunk ? chunk->pages[at / PAGE_SIZE] : NULL;

		end = at + length_in_page(at, piece->end);
		while (!page && end < piece->end && !(chunk && chunk->pages[end / PAGE_SIZE]))
			end += length_in_page(end, piece->end);
		if (page)
			moved = copy_page_to_iter(page, offset_in_page(at), end - at, to);
		else if (is_spilled(store, piece->index))
			moved = read_spilled(store, file_pos(piece->index, at), end - at, to);
		else
			moved = iov_iter_zero(end - at, to);
		if (moved <= 0)
			return moved ?: -EIO;
	}
	return 0;
}

int dataset_store_read(struct dataset_store *store, u64 pos, struct iov_iter *to)
{
	int err = 0;

	while (!err && iov_iter_count(to)) {
		const struct piece piece = piece_at(store, pos, iov_iter_count(to));

		mutex_lock(piece.lock);
		err = pos < READ_ONCE(store->floor) ? -ESTALE : read_piece(store, &piece, to);
		mutex_unlock(piece.lock);
		pos += piece.end - piece.start;
		cond_resched();
	}
	return err;
}

static void chunk_clear(struct dataset_store *store, struct store_chunk *chunk,
			const struct piece *piece)
{
	u32 at, length;

	for (at = piece->start; at < piece->end; at += length) {
		struct page **page = &chunk->pages[at / PAGE_SIZE];

		length = length_in_page(at, piece->end);
		if (length == PAGE_SIZE)
			drop_page(store, page);
		else if (*page)
			memzero_page(*page, offset_in_page(at), length);
	}
	if (memchr_inv(chunk->pages, 0, sizeof(chunk->pages)))
		return;
	chunk_free(store, chunk);
	return_place(store);
}

/* The memory is freed even if the file's space cannot be, or a stream could never go on. */
static int discard_piece(struct dataset_store *store, const struct piece *piece)
{
	struct store_chunk *chunk = xa_load(&store->chunks, piece->index);
	u32 length = piece->end - piece->start;
	int err;

	if (chunk)
		chunk_clear(store, chunk, piece);
	if (!is_spilled(store, piece->index))
		return 0;
	err = dataset_spill_punch(store->spill, file_pos(piece->index, piece->start), length);
	if (!err && length == STORE_CHUNK)
		clear_bit(piece->index, store->spilled);
	return err;
}

int dataset_store_discard(struct dataset_store *store, u64 pos, u64 end)
{
	int err = 0;

	if (end == store->size)
		end = round_up(end, STORE_CHUNK);
	while (pos < end) {
		const struct piece piece = piece_at(store, pos, end - pos);

		mutex_lock(piece.lock);
		err = discard_piece(store, &piece) ?: err;
		mutex_unlock(piece.lock);
		pos += piece.end - piece.start;
		cond_resched();
	}
	return err;
}

bool dataset_store_is_empty(const struct dataset_store *store)
{
	return xa_empty(&store->chunks) &&
	       (!store->spill || bitmap_empty(store->spilled, store->nr_chunks));
}

int dataset_store_init(struct dataset_store *store, u64 size, u64 memory, struct file *spill,
		       int node)
{
	unsigned long nr_chunks = DIV_ROUND_UP(size, STORE_CHUNK);
	size_t bitmap_size = BITS_TO_LONGS(nr_chunks) * sizeof(long);
	unsigned int i;

	*store = (struct dataset_store){
		.size = size, .nr_chunks = nr_chunks, .most = ULONG_MAX, .node = node,
	};
	for (i = 0; i < STORE_LOCKS; i++)
		mutex_init(&store->locks[i]);
	xa_init(&store->chunks);
	spin_lock_init(&store->lock);
	INIT_LIST_HEAD(&store->ages);
	if (memory >= size)
		return 0;
	if (!spill || memory < NVWAN_DATASET_MEMORY_MIN(size))
		return -ERANGE;
	store->spilled = kvzalloc(bitmap_size, GFP_KERNEL);
	if (!store->spilled)
		return -ENOMEM;
	store->most = (memory - bitmap_size) / CHUNK_COST;
	store->spill = get_file(spill);
	return 0;
}

void dataset_store_exit(struct dataset_store *store)
{
	struct store_chunk *chunk, *next;

	list_for_each_entry_safe(chunk, next, &store->ages, age) {
		chunk_free(store, chunk);
		cond_resched();
	}
	xa_destroy(&store->chunks);
	kvfree(store->spilled);
	if (store->spill)
		fput(store->spill);
}
