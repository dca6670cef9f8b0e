/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _NVWAN_COPY_NETLINK_H
#define _NVWAN_COPY_NETLINK_H

int copy_netlink_init(void);
void copy_netlink_exit(void);

#endif
