/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _NVWAN_SAMPLE_H
#define _NVWAN_SAMPLE_H

#include "path.h"

void nvwan_path_sample(struct nvwan_path *path, u64 now_us);

#endif
