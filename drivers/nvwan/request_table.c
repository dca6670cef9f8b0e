// SPDX-License-Identifier: GPL-2.0
/*
 * Records when each of the target's running requests started, since nvmet has no field for that.
 * The table is lockless and set-associative: a request's address picks a set, and the request takes
 * any free way in that set.
 */
#include <linux/hash.h>
#include <linux/slab.h>
#include <linux/timekeeping.h>

#include "request_table.h"

#define SET_BITS	12
#define WAYS		8
/* An older entry is stale: nvmet drops a dead connection's requests without completing them. */
#define STALE_NS	(60ULL * NSEC_PER_SEC)
/* This value stands in place of a request's address while the way is being filled. */
#define FILLING		1UL

struct timing {
	struct nvwan_account *account;
	u64 start_ns;
	u32 bytes;
	u32 direction;
};

struct set {
	unsigned long request[WAYS];
	struct timing timing[WAYS];
} ____cacheline_aligned;

struct nvwan_request_table {
	struct set sets[1 << SET_BITS];
};

struct nvwan_request_table *nvwan_request_table_new(void)
{
	return kvzalloc(sizeof(struct nvwan_request_table), GFP_KERNEL);
}

static bool is_stale(const struct timing *timing, u64 now_ns)
{
	return READ_ONCE(timing->start_ns) + STALE_NS < now_ns;
}

static __always_inline bool take(struct set *set, int way, unsigned long holder)
{
	return holder != FILLING && READ_ONCE(set->request[way]) == holder &&
	       cmpxchg(&set->request[way], holder, FILLING) == holder;
}

/*
 * The entry of a dropped request at the same address is reused first, because the removal would
 * otherwise find that one.
 */
static int take_way(struct set *set, unsigned long request, u64 now_ns)
{
	int way;

	for (way = 0; way < WAYS; way++) {
		if (take(set, way, request))
			return way;
	}
	for (way = 0; way < WAYS; way++) {
		if (take(set, way, 0))
			return way;
	}
	for (way = 0; way < WAYS; way++) {
		unsigned long holder = READ_ONCE(set->request[way]);

		if (is_stale(&set->timing[way], now_ns) && take(set, way, holder))
			return way;
	}
	return -1;
}

void nvwan_request_table_add(struct nvwan_request_table *table, const void *request,
			     struct nvwan_account *account, int direction, u32 bytes)
{
	struct set *set = &table->sets[hash_ptr(request, SET_BITS)];
	u64 now_ns = ktime_get_ns();
	int way = take_way(set, (unsigned long)request, now_ns);

	if (way < 0)
		return;
	WRITE_ONCE(set->timing[way].account, account);
	WRITE_ONCE(set->timing[way].start_ns, now_ns);
	WRITE_ONCE(set->timing[way].bytes, bytes);
	WRITE_ONCE(set->timing[way].direction, direction);
	/* The release keeps readers from seeing the request before its account. */
	smp_store_release(&set->request[way], (unsigned long)request);
}

u64 nvwan_request_table_remove(struct nvwan_request_table *table, const void *request,
			       struct nvwan_account **account)
{
	struct set *set = &table->sets[hash_ptr(request, SET_BITS)];
	unsigned long holder = (unsigned long)request;
	struct nvwan_account *noted;
	u64 start_ns;
	int way;

	for (way = 0; way < WAYS; way++) {
		/* Pairs with the release in nvwan_request_table_add(). */
		if (smp_load_acquire(&set->request[way]) != holder)
			continue;
		noted = READ_ONCE(set->timing[way].account);
		start_ns = READ_ONCE(set->timing[way].start_ns);
		if (cmpxchg(&set->request[way], holder, 0) != holder)
			continue;
		*account = noted;
		return max(ktime_get_ns() - start_ns, 1ULL);
	}
	return 0;
}

/* A way that passes to another request meanwhile may be miscounted, but only in this call. */
void nvwan_request_table_count_in_flight(struct nvwan_request_table *table)
{
	u64 now_ns = ktime_get_ns();
	const struct set *set;
	int way;

	for (set = table->sets; set < table->sets + ARRAY_SIZE(table->sets); set++) {
		for (way = 0; way < WAYS; way++) {
			const struct timing *timing = &set->timing[way];
			u64 *in_flight;

			/* Pairs with the release in nvwan_request_table_add(). */
			if (smp_load_acquire(&set->request[way]) <= FILLING ||
			    is_stale(timing, now_ns))
				continue;
			in_flight = READ_ONCE(timing->account)->in_flight;
			in_flight[READ_ONCE(timing->direction)] += READ_ONCE(timing->bytes);
		}
	}
}
