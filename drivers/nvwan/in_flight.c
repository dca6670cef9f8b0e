// SPDX-License-Identifier: GPL-2.0
/* Adds up each account's bytes in flight on demand, so that I/O needs no shared counter. */
#include "account.h"
#include "clock.h"
#include "host_commands.h"
#include "in_flight.h"
#include "target.h"

#define UPDATE_GAP_US 50000

void nvwan_in_flight_update(void)
{
	struct nvwan_account *account;
	static u64 due_us;
	u32 id;

	/* Any user may ask for the counts, so limit how often that holds up the controller. */
	if (nvwan_now_us() < due_us)
		return;
	for (id = 1; (account = nvwan_account_by_id(id)); id++)
		memset(account->in_flight, 0, sizeof(account->in_flight));
	nvwan_host_commands_count_in_flight();
	nvwan_target_count_in_flight();
	due_us = nvwan_now_us() + UPDATE_GAP_US;
}
