// SPDX-License-Identifier: GPL-2.0
/*
 * Raises the I/O timeout on tuned paths.
 *
 * The timeout includes queueing, and one expiry resets the controller. It need not detect a dead
 * peer, because the keep-alive does that. So it allows for twice the time that a window takes to
 * drain after the rate has fallen a hundredfold.
 */
#include <linux/blk-mq.h>

#include "lane_disk.h"
#include "path.h"
#include "timeout.h"

#define BASE_SECONDS	120U
#define ROUND_TRIPS	400ULL

/* A timeout that nvwan did not set becomes the value to put back, and nvwan never sets less. */
static void set_timeout(struct nvwan_lane_disk *lane_disk, unsigned int wanted)
{
	struct request_queue *q = lane_disk->disk->queue;
	unsigned int present = READ_ONCE(q->rq_timeout);

	if (!wanted && !lane_disk->timeout)
		return;
	if (present != lane_disk->timeout)
		lane_disk->stock_timeout = present;
	present = max(wanted, lane_disk->stock_timeout);
	blk_queue_rq_timeout(q, present);
	lane_disk->timeout = wanted ? present : 0;
}

void nvwan_timeout_restore(struct nvwan_lane_disk *lane_disk)
{
	set_timeout(lane_disk, 0);
}

static unsigned int timeout_for(const struct nvwan_path *path)
{
	if (!path || path->window.mode != NVWAN_MODE_WAN)
		return 0;
	return (BASE_SECONDS + DIV_ROUND_UP(ROUND_TRIPS * path->window.rtt_us, USEC_PER_SEC)) * HZ;
}

/* Call this once every path's window is decided. */
void nvwan_timeouts_apply(void)
{
	struct nvwan_namespace *namespace;
	struct nvwan_lane_disk *lane_disk;

	list_for_each_entry(namespace, &nvwan_namespaces, link) {
		list_for_each_entry(lane_disk, &namespace->lane_disks, in_namespace)
			set_timeout(lane_disk, timeout_for(lane_disk->path));
	}
}
