/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _NVWAN_COPY_TAP_FILE_H
#define _NVWAN_COPY_TAP_FILE_H

#include <net/genetlink.h>

#include "tap.h"

int copy_tap_doit(struct sk_buff *skb, struct genl_info *info);
/* Returns the tap with a new reference, or NULL if @file is not that of a tap. */
struct copy_tap *copy_tap_of_file(const struct file *file);

#endif
