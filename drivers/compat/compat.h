/* SPDX-License-Identifier: GPL-2.0 */
/* Every difference between kernels, decided by the files in probes/. */
#ifndef _NVWAN_COMPAT_H
#define _NVWAN_COMPAT_H

#include <linux/blk-mq.h>
#include <linux/blkdev.h>
#include <linux/device.h>

#include "nvwan_probes.h"

/* A disk that is never added; an error pointer on failure. */
static inline struct gendisk *nvwan_compat_alloc_disk(void)
{
#ifdef NVWAN_HAVE_ALLOC_DISK_LIMITS
	return blk_alloc_disk(NULL, NUMA_NO_NODE);
#else
	return blk_alloc_disk(NUMA_NO_NODE) ?: ERR_PTR(-ENOMEM);
#endif
}

/* The parameters of a class_interface's add_dev and remove_dev. */
#ifdef NVWAN_HAVE_CLASS_ADD_DEV_ONLY
#define NVWAN_COMPAT_CLASS_ARGS struct device *dev
#else
#define NVWAN_COMPAT_CLASS_ARGS struct device *dev, struct class_interface *interface
#endif

#endif
