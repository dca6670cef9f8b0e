/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _NVWAN_TUNING_H
#define _NVWAN_TUNING_H

#include "conn.h"

void nvwan_tuning_begin(struct nvwan_conn *conn);
void nvwan_tuning_set(struct nvwan_conn *conn, const struct nvwan_tuning *tuning);
void nvwan_tuning_end(struct nvwan_conn *conn);
u32 nvwan_tuning_stock_buffer(const struct nvwan_conn *conn, enum nvwan_direction direction);

#endif
