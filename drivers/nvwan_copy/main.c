// SPDX-License-Identifier: GPL-2.0
#include <linux/module.h>
#include <net/genetlink.h>

#include "barrier.h"
#include "engine.h"
#include "feed.h"
#include "job_table.h"
#include "netlink.h"
#include "pool.h"
#include "watch.h"

static int __init nvwan_copy_init(void)
{
	int err = copy_pool_init();

	if (err)
		return err;
	err = copy_engine_init();
	if (err)
		goto out_pool;
	err = copy_watches_init();
	if (err)
		goto out_engine;
	err = copy_jobs_init();
	if (err)
		goto out_watches;
	err = copy_feed_init();
	if (err)
		goto out_jobs;
	err = copy_barriers_init();
	if (err)
		goto out_feed;
	err = copy_netlink_init();
	if (err)
		goto out_barriers;
	return 0;

out_barriers:
	copy_barriers_exit();
out_feed:
	copy_feed_exit();
out_jobs:
	copy_jobs_exit();
out_watches:
	copy_watches_exit();
out_engine:
	copy_engine_exit();
out_pool:
	copy_pool_exit();
	return err;
}

/* Every job holds a reference until it has drained, so none is left here. */
static void __exit nvwan_copy_exit(void)
{
	/* Wait for the last job, which drops its reference and announces its end under the lock. */
	mutex_lock(&copy_lock);
	mutex_unlock(&copy_lock);

	copy_netlink_exit();
	copy_barriers_exit();
	copy_feed_exit();
	copy_jobs_exit();
	copy_watches_exit();
	copy_engine_exit();
	copy_pool_exit();
}

module_init(nvwan_copy_init);
module_exit(nvwan_copy_exit);

MODULE_DESCRIPTION("Copy engine for NVMe over Fabrics on long, fast paths");
MODULE_LICENSE("GPL");
MODULE_VERSION(NVWAN_VERSION);
MODULE_ALIAS_GENL_FAMILY(NVWAN_COPY_FAMILY_NAME);
