/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _NVWAN_MESSAGE_H
#define _NVWAN_MESSAGE_H

#include <linux/skbuff.h>

#include "account.h"
#include "path.h"
#include "profile.h"
#include "target.h"

/*
 * Each function returns true if the attributes did not fit. All but nvwan_put_target() need the
 * control lock.
 */
bool nvwan_put_path(struct sk_buff *skb, const struct nvwan_path *path);
bool nvwan_put_profile(struct sk_buff *skb, const struct nvwan_profile *profile);
bool nvwan_put_account(struct sk_buff *skb, const struct nvwan_account *account);
bool nvwan_put_totals(struct sk_buff *skb, const struct nvwan_totals *totals);
bool nvwan_put_target(struct sk_buff *skb, const struct nvwan_target_status *status);

#endif
