/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _NVWAN_DATASET_NETLINK_H
#define _NVWAN_DATASET_NETLINK_H

int dataset_netlink_init(void);
void dataset_netlink_exit(void);

#endif
