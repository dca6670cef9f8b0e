/* SPDX-License-Identifier: GPL-2.0 */
#ifndef CONNECT_SAME_TARGET_H
#define CONNECT_SAME_TARGET_H

#include "connect/connection.h"

/*
 * The kernel takes all controllers of one NQN for ways to the same data, even if two hosts
 * export that NQN. These refuse a connection whose rails lead to different hosts.
 */

/* Whether the rails have several peers, which have not all been compared. */
bool same_target_is_in_doubt(const struct connection *conn);
/* Before the new rails are connected. It can tell Linux targets apart, clones too. */
int same_target_check_rails(const struct connection *conn, struct error *err);
/* Once they are, for any target. Marks the rails as confirmed, so that they are not asked again. */
int same_target_confirm(struct connection *conn, struct error *err);

#endif
