// SPDX-License-Identifier: GPL-2.0
/*
 * Counts the PDUs that arrive with a wrong digest.
 *
 * nvme-tcp and nvmet-tcp keep no such count, and tell only the kernel's log. They
 * write that line from the work that serves the connection, which identifies it.
 */
#include <linux/string.h>
#include <linux/workqueue.h>
#include <trace/events/printk.h>

#include "damage.h"
#include "tracepoint.h"
#include "wire.h"

/* Runs for every line of the kernel's log, in any context, and must not print. */
static void on_log_line(void *data, const char *text, size_t length)
{
	const struct work_struct *work = in_task() ? current_work() : NULL;

	if (work && strnstr(text, " digest error: recv ", length))
		nvwan_wire_damaged(work);
}

static struct nvwan_hook hook = NVWAN_HOOK(console, on_log_line);

int __init nvwan_damage_init(void)
{
	return nvwan_hook_attach(&hook);
}

void nvwan_damage_exit(void)
{
	nvwan_hook_detach(&hook);
}
