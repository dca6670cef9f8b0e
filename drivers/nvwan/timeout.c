// SPDX-License-Identifier: GPL-2.0
/*
 * The I/O timeout includes queueing, and one expiry resets the controller, while
 * a dead peer is the keep-alive's to find. So on a tuned path it allows for twice
 * the time that a window takes to drain after the rate has fallen a hundredfold.
 */
#include <linux/blk-mq.h>

#include "lane_disk.h"
#include "path.h"
#include "timeout.h"

#define BASE_SECONDS	120U
#define ROUND_TRIPS	400ULL

/* A value that is not ours is the one to put back, and the least that we set. */
static void set_timeout(struct nvwan_leg *leg, unsigned int wanted)
{
	struct request_queue *q = leg->disk->queue;
	unsigned int present = READ_ONCE(q->rq_timeout);

	if (!wanted && !leg->timeout)
		return;
	if (present != leg->timeout)
		leg->stock_timeout = present;
	present = max(wanted, leg->stock_timeout);
	blk_queue_rq_timeout(q, present);
	leg->timeout = wanted ? present : 0;
}

void nvwan_timeout_restore(struct nvwan_leg *leg)
{
	set_timeout(leg, 0);
}

static unsigned int timeout_for(const struct nvwan_path *path)
{
	if (!path || path->window.mode != NVWAN_MODE_WAN)
		return 0;
	return (BASE_SECONDS + DIV_ROUND_UP(ROUND_TRIPS * path->window.rtt_us, USEC_PER_SEC)) * HZ;
}

/* Every path's window is decided. */
void nvwan_timeouts_apply(void)
{
	struct nvwan_namespace *namespace;
	struct nvwan_leg *leg;

	list_for_each_entry(namespace, &nvwan_namespaces, link) {
		list_for_each_entry(leg, &namespace->legs, in_namespace)
			set_timeout(leg, timeout_for(leg->path));
	}
}
