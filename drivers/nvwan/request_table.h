/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _NVWAN_REQUEST_TABLE_H
#define _NVWAN_REQUEST_TABLE_H

#include "account.h"

struct nvwan_request_table;

/* Free the table with kvfree(). */
struct nvwan_request_table *nvwan_request_table_new(void);

/* These two functions are safe in any context. @request is only compared, never dereferenced. */
void nvwan_request_table_add(struct nvwan_request_table *table, const void *request,
			     struct nvwan_account *account, int direction, u32 bytes);
/*
 * Returns the nanoseconds since the request was added, and sets *@account to its account. Returns 0
 * if the table had no room for it.
 */
u64 nvwan_request_table_remove(struct nvwan_request_table *table, const void *request,
			       struct nvwan_account **account);

/* Adds each running request to its account's bytes in flight. Needs the control lock. */
void nvwan_request_table_count_in_flight(struct nvwan_request_table *table);

#endif
