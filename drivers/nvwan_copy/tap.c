// SPDX-License-Identifier: GPL-2.0
/* The pages of a tap, and their charge on the memory budget. */
#include <linux/highmem.h>
#include <linux/slab.h>

#include "nvwan.h"
#include "compat.h"
#include "engine_work.h"
#include "tap.h"

/* This much needs no charge, so that a job goes on when the budget is used up. */
#define FREE_UNITS 2

static void free_pages_before(struct copy_tap *tap, unsigned long end)
{
	unsigned long index;
	struct page *page;

	if (!end)
		return;
	xa_for_each_range(&tap->pages, index, page, 0, end - 1) {
		xa_erase(&tap->pages, index);
		put_page(page);
		cond_resched();
	}
}

static u64 covered(const struct copy_tap *tap, u64 units)
{
	return tap->freed + (units + FREE_UNITS) * COPY_BLOCK_MAX;
}

/* A worker frees the pages, because at speed that is too much work to do under copy_lock. */
static void trim(struct work_struct *work)
{
	struct copy_tap *tap = container_of(work, struct copy_tap, trim);
	u64 start = READ_ONCE(tap->start) & PAGE_MASK;

	free_pages_before(tap, start >> PAGE_SHIFT);

	mutex_lock(&copy_lock);
	tap->freed = start;
	for (; tap->charged && covered(tap, tap->charged - 1) >= tap->promised; tap->charged--)
		nvwan_budget_uncharge(COPY_BLOCK_MAX);
	if (tap->is_inlet)
		copy_tap_wake(tap);
	else if (tap->attached)
		copy_engine_kick();
	mutex_unlock(&copy_lock);
}

u64 copy_tap_reach(struct copy_tap *tap, u64 end)
{
	while (covered(tap, tap->charged) < end && tap->charged < tap->share &&
	       nvwan_budget_charge(COPY_BLOCK_MAX))
		tap->charged++;
	end = min(end, covered(tap, tap->charged));
	tap->promised = max(tap->promised, end);
	return end;
}

void copy_tap_pass(struct copy_tap *tap, u64 start)
{
	if (start <= tap->start)
		return;
	WRITE_ONCE(tap->start, start);
	if (start >= tap->freed + COPY_BLOCK_MIN)
		queue_work(nvwan_compat_unbound_wq, &tap->trim);
}

void copy_tap_wake(struct copy_tap *tap)
{
	WRITE_ONCE(tap->changes, tap->changes + 1);
	wake_up(&tap->wait);
}

void copy_tap_get_fragment(struct copy_tap *tap, u8 *fragment)
{
	u64 pos = round_down(tap->end, NVWAN_STREAM_SECTOR);
	struct page *page = xa_load(&tap->pages, pos >> PAGE_SHIFT);

	if (page)
		memcpy_from_page(fragment, page, offset_in_page(pos), tap->end - pos);
}

/* An outlet's pages are zeroed, because some drivers complete a read without filling its buffer. */
struct page *copy_tap_page(struct copy_tap *tap, u64 pos)
{
	struct page *page = xa_load(&tap->pages, pos >> PAGE_SHIFT), *other;

	if (page)
		return page;
	page = alloc_pages_node(READ_ONCE(tap->node), GFP_KERNEL | (tap->is_inlet ? 0 : __GFP_ZERO),
				0);
	if (!page)
		return NULL;
	other = xa_cmpxchg(&tap->pages, pos >> PAGE_SHIFT, NULL, page, GFP_KERNEL);
	if (!other)
		return page;
	put_page(page);
	return xa_is_err(other) ? NULL : other;
}

int copy_tap_adopt(struct copy_tap *tap, u64 pos, struct page *page)
{
	struct page *unused = xa_store(&tap->pages, pos >> PAGE_SHIFT, page, GFP_KERNEL);

	if (xa_is_err(unused))
		return xa_err(unused);
	get_page(page);
	if (unused)
		put_page(unused);
	return 0;
}

void copy_tap_return(struct bio_vec *vecs, unsigned int nr_vecs)
{
	while (nr_vecs)
		put_page(vecs[--nr_vecs].bv_page);
	kfree(vecs);
}

struct bio_vec *copy_tap_lend(struct copy_tap *tap, u64 pos, u32 length, unsigned int *nr_vecs)
{
	unsigned int count = DIV_ROUND_UP(offset_in_page(pos) + length, PAGE_SIZE), i;
	struct bio_vec *vecs = kmalloc_array(count, sizeof(*vecs), GFP_KERNEL);
	u64 end = pos + length;

	for (i = 0; vecs && i < count; pos += vecs[i++].bv_len) {
		struct page *page = copy_tap_page(tap, pos);

		if (!page) {
			copy_tap_return(vecs, i);
			return NULL;
		}
		get_page(page);
		vecs[i] = (struct bio_vec){
			.bv_page = page,
			.bv_offset = offset_in_page(pos),
			.bv_len = min_t(u64, end - pos, PAGE_SIZE - offset_in_page(pos)),
		};
	}
	*nr_vecs = vecs ? count : 0;
	return vecs;
}

struct copy_tap *copy_tap_new(bool is_inlet)
{
	struct copy_tap *tap = kzalloc(sizeof(*tap), GFP_KERNEL);

	if (!tap)
		return NULL;
	refcount_set(&tap->users, 1);
	tap->is_inlet = is_inlet;
	tap->node = NUMA_NO_NODE;
	xa_init(&tap->pages);
	INIT_WORK(&tap->trim, trim);
	init_waitqueue_head(&tap->wait);
	mutex_init(&tap->pump_lock);
	copy_producers_init(&tap->producers);
	return tap;
}

void copy_tap_put(struct copy_tap *tap)
{
	if (!refcount_dec_and_test(&tap->users))
		return;
	cancel_work_sync(&tap->trim);
	free_pages_before(tap, ULONG_MAX);
	xa_destroy(&tap->pages);
	nvwan_budget_uncharge(tap->charged * COPY_BLOCK_MAX);
	copy_producers_free(&tap->producers);
	kfree(tap);
}
