// SPDX-License-Identifier: GPL-2.0
#include <linux/gfp.h>
#include <linux/mm.h>
#include <linux/nodemask.h>
#include <linux/slab.h>

#include "nvwan.h"
#include "gate.h"
#include "pool.h"

/* All of these are guarded by copy_lock. */
static struct list_head *idle;	/* indexed by node + 1, where 0 is any node; latest first */
static u64 nr_idle, nr_busy;
static u64 nr_unneeded;		/* the least nr_idle since the last trim */

static u64 pool_size(void)
{
	return max_t(u64, nvwan_budget_pool_limit() / COPY_BLOCK_MAX, 1);
}

/*
 * An eighth of the pool is kept for pairs that hold no buffer. Buffers that are stuck behind a dead
 * peer cannot be taken back, and must not stop every later job.
 */
u64 copy_pool_shared_size(void)
{
	u64 size = pool_size();

	return size - DIV_ROUND_UP(size, 8);
}

bool copy_pool_has_room(bool first)
{
	return nr_busy < (first ? pool_size() : copy_pool_shared_size());
}

static void block_free_pages(struct copy_block *block)
{
	while (block->nr_vecs) {
		struct bio_vec *vec = &block->vecs[--block->nr_vecs];

		/* The network stack may still hold a reference of its own. */
		put_page(vec->bv_page);
	}
	kfree(block->vecs);
	block->vecs = NULL;
}

static void block_free(struct copy_block *block)
{
	block_free_pages(block);
	if (block->charged)
		nvwan_budget_uncharge(COPY_BLOCK_MAX);
	kfree(block);
}

static struct copy_block *block_new(int node)
{
	bool charged = nvwan_budget_charge(COPY_BLOCK_MAX);
	struct copy_block *block;

	/*
	 * One buffer is allowed even if the budget has no room, because
	 * otherwise no job could end.
	 */
	if (!charged && nr_busy + nr_idle)
		return NULL;

	/* Reclaim must start no I/O here, as it could wait for a dead peer under copy_lock. */
	block = kzalloc_node(sizeof(*block), GFP_NOIO | __GFP_NOWARN, node);
	if (!block) {
		if (charged)
			nvwan_budget_uncharge(COPY_BLOCK_MAX);
		return NULL;
	}
	block->node = node;
	block->charged = charged;
	return block;
}

int copy_block_populate(struct copy_block *block)
{
	/* The pages are zeroed, because some drivers complete a read without filling its buffer. */
	const gfp_t gfp = GFP_KERNEL | __GFP_COMP | __GFP_ZERO | __GFP_NOWARN;
	unsigned int order = get_order(COPY_BLOCK_MAX);
	size_t left = COPY_BLOCK_MAX;

	if (block->vecs)
		return 0;
	block->vecs = kcalloc_node(COPY_BLOCK_MAX / PAGE_SIZE, sizeof(*block->vecs),
				   GFP_KERNEL, block->node);
	if (!block->vecs)
		return -ENOMEM;

	while (left) {
		gfp_t effort = order ? __GFP_NORETRY : __GFP_RETRY_MAYFAIL;
		struct page *page = alloc_pages_node(block->node, gfp | effort, order);

		if (page) {
			block->vecs[block->nr_vecs++] = (struct bio_vec){
				.bv_page = page,
				.bv_len = PAGE_SIZE << order,
			};
			left -= PAGE_SIZE << order;
		} else if (order) {
			order /= 2;
		} else {
			block_free_pages(block);
			return -ENOMEM;
		}
	}
	return 0;
}

/*
 * Returns the address of the byte at @offset, and lowers *@length to the number of contiguous bytes
 * there.
 */
static const void *block_address(const struct copy_block *block, u32 offset, u32 *length)
{
	const struct bio_vec *vec = block->vecs;

	for (; offset >= vec->bv_len; vec++)
		offset -= vec->bv_len;
	*length = min(*length, vec->bv_len - offset);
	return page_address(vec->bv_page) + offset;
}

bool copy_block_halves_differ(const struct copy_block *block, u32 offset, u32 end)
{
	u32 length;

	for (; offset < end; offset += length) {
		const void *first, *second;

		length = end - offset;
		first = block_address(block, offset, &length);
		second = block_address(block, COPY_BLOCK_HALF + offset, &length);
		if (memcmp(first, second, length))
			return true;
	}
	return false;
}

static struct copy_block *idle_take(int node)
{
	struct copy_block *block;

	block = list_first_entry_or_null(&idle[node + 1], struct copy_block, link);
	if (block) {
		list_del(&block->link);
		nr_idle--;
		nr_unneeded = min(nr_unneeded, nr_idle);
	}
	return block;
}

static struct copy_block *idle_take_any(void)
{
	struct copy_block *block = NULL;
	int node;

	for (node = NUMA_NO_NODE; !block && node < (int)nr_node_ids; node++)
		block = idle_take(node);
	return block;
}

struct copy_block *copy_pool_get(int node)
{
	struct copy_block *block = idle_take(node);

	if (!block)
		block = block_new(node);
	if (!block)
		block = idle_take_any();
	if (block)
		nr_busy++;
	return block;
}

static bool block_is_shared(const struct copy_block *block)
{
	unsigned int i;

	for (i = 0; i < block->nr_vecs; i++)
		if (page_count(block->vecs[i].bv_page) > 1)
			return true;
	return false;
}

void copy_pool_put(struct copy_block *block)
{
	nr_busy--;
	/*
	 * nvme-tcp sends pages without a copy. A write that failed over can end while its first
	 * packets are still queued. Such pages are not reused, or those packets would carry later
	 * data.
	 */
	if (block_is_shared(block))
		block_free_pages(block);
	if (nr_busy + nr_idle >= pool_size()) {
		block_free(block);
		return;
	}
	list_add(&block->link, &idle[block->node + 1]);
	nr_idle++;
}

/* Frees the buffers that no pair has needed since the last call, or with @all every idle one. */
void copy_pool_trim(bool all)
{
	u64 count = all ? nr_idle : nr_unneeded;

	while (count--) {
		block_free(idle_take_any());
		cond_resched();
	}
	nr_unneeded = nr_idle;
}

int copy_pool_init(void)
{
	unsigned int i;

	idle = kcalloc(nr_node_ids + 1, sizeof(*idle), GFP_KERNEL);
	if (!idle)
		return -ENOMEM;
	for (i = 0; i <= nr_node_ids; i++)
		INIT_LIST_HEAD(&idle[i]);
	return 0;
}

void copy_pool_exit(void)
{
	copy_pool_trim(true);
	kfree(idle);
}
