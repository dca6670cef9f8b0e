/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _NVWAN_READAHEAD_H
#define _NVWAN_READAHEAD_H

#include "namespace.h"

bool nvwan_readahead_apply(void);
void nvwan_readahead_restore(struct nvwan_namespace *namespace);

int nvwan_readahead_init(void);
void nvwan_readahead_exit(void);

#endif
