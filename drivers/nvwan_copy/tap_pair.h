/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _NVWAN_COPY_TAP_PAIR_H
#define _NVWAN_COPY_TAP_PAIR_H

#include "pool.h"
#include "tap.h"

/* Once both sides are open. The pair's count of resumed bytes says where a new tap begins. */
int copy_tap_pair_attach(struct copy_pair *pair, struct netlink_ext_ack *extack);
/* Once no work of the pair is left, whether or not it was attached. */
void copy_tap_pair_close(struct copy_pair *pair);

/* The rest need copy_lock. */

/*
 * All blocks before the offset @done have completed. Plans further blocks, and returns the time
 * after which to call it again, or 0.
 */
u64 copy_tap_pair_advance(struct copy_pair *pair, u64 done, u64 now);
/* These two are for a pair that holds no block. */
void copy_tap_pair_rewind(struct copy_pair *pair);
bool copy_tap_pair_is_over(struct copy_pair *pair);

#endif
