/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _NVWAN_SOCKETS_H
#define _NVWAN_SOCKETS_H

#include <linux/types.h>

void nvwan_sockets_apply(void);
u64 nvwan_sockets_memory(void);

#endif
