/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _NVWAN_NETLINK_H
#define _NVWAN_NETLINK_H

int nvwan_netlink_init(void);
void nvwan_netlink_exit(void);

#endif
