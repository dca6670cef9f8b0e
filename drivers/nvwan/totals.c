// SPDX-License-Identifier: GPL-2.0
/* The counters of paths. They are kept after a path has gone. */
#include <linux/slab.h>

#include "account.h"
#include "totals.h"

LIST_HEAD(nvwan_all_totals);
static struct nvwan_totals overflow = { .id = 1, .overflow = true };

struct nvwan_totals *nvwan_totals_get(const struct nvwan_path_key *key)
{
	struct nvwan_path_key without_netns = *key;
	struct nvwan_totals *totals;
	u32 last_id = 0;

	/* The network namespace is ignored: containers come and go, but their addresses stay. */
	without_netns.netns = 0;
	list_for_each_entry(totals, &nvwan_all_totals, link) {
		if (!totals->overflow &&
		    !memcmp(&totals->key, &without_netns, sizeof(without_netns)))
			return totals;
		last_id = totals->id;
	}

	if (last_id > nvwan_accounts_limit())
		return &overflow;
	totals = kzalloc(sizeof(*totals), GFP_KERNEL);
	if (!totals)
		return &overflow;
	totals->id = last_id + 1;
	totals->key = without_netns;
	list_add_tail(&totals->link, &nvwan_all_totals);
	return totals;
}

void nvwan_totals_add(struct nvwan_totals *totals, const u64 delta[NVWAN_TOTALS])
{
	int i;

	for (i = 0; i < NVWAN_TOTALS; i++) {
		totals->value[i] += delta[i];
		if (delta[i])
			totals->changed = true;
	}
}

int __init nvwan_totals_init(void)
{
	list_add(&overflow.link, &nvwan_all_totals);
	return 0;
}

void nvwan_totals_exit(void)
{
	struct nvwan_totals *totals, *next;

	list_del(&overflow.link);
	list_for_each_entry_safe(totals, next, &nvwan_all_totals, link)
		kfree(totals);
}
