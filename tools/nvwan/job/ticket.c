// SPDX-License-Identifier: GPL-2.0
/* Ends the service's duty to resume a job. */
#include <unistd.h>

#include "job/ticket.h"
#include "lib/store.h"

void ticket_tear(const char *path)
{
	if (!unlink(path))
		store_sync_name(path);
}
