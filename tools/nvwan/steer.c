// SPDX-License-Identifier: GPL-2.0
/* The supervisor's side of steering. It leaves every connection as it is. */
#include "steer.h"

struct steer *steer_start(const dev_t *devices, size_t count)
{
	return NULL;
}

void steer_tick(struct steer *steer, uint64_t written, bool capped)
{
}

void steer_stop(struct steer *steer)
{
}
