// SPDX-License-Identifier: GPL-2.0
/*
 * Counts the PDUs that arrive with a wrong digest, and tells late_digest.c of refused commands.
 *
 * nvme-tcp and nvmet-tcp keep no such count, and only write a line to the kernel's log. They write
 * it from the work item that serves the connection, so the current work identifies the connection.
 *
 * This uses kprobes and not the log's own tracepoint, because on Linux 6.1 any probe on that
 * tracepoint makes the kernel warn when a line is written from an NMI.
 */
#include <linux/kprobes.h>
#include <linux/string.h>
#include <linux/workqueue.h>

#include "digest_errors.h"
#include "late_digest.h"
#include "tcp_stats.h"

/* Runs in any context, and must not print. */
static void note_format(struct pt_regs *regs, unsigned int argument)
{
	const char *format = (const char *)regs_get_kernel_argument(regs, argument);
	const struct work_struct *work = in_task() ? current_work() : NULL;

	if (work && strstr(format, " digest error: recv "))
		nvwan_tcp_stats_digest_error(work);
	else if (work && strstr(format, "nvmet_tcp: failed cmd "))
		nvwan_late_digest_note_refusal();
}

static int on_target_line(struct kprobe *probe, struct pt_regs *regs)
{
	note_format(regs, 0);
	return 0;
}

static int on_host_line(struct kprobe *probe, struct pt_regs *regs)
{
	note_format(regs, 1);
	return 0;
}

static struct kprobe target_probe = { .symbol_name = "_printk", .pre_handler = on_target_line };
static struct kprobe host_probe = { .symbol_name = "_dev_err", .pre_handler = on_host_line };
static struct kprobe *probes[] = { &target_probe, &host_probe };
static bool attached;

/*
 * A failure here is not fatal: the drivers recover from digest errors whether or not they are
 * counted.
 */
int __init nvwan_digest_errors_init(void)
{
	int err = register_kprobes(probes, ARRAY_SIZE(probes));

	attached = !err;
	if (err)
		pr_warn("cannot attach kprobes (%d): digest errors are not counted\n", err);
	return 0;
}

void nvwan_digest_errors_exit(void)
{
	if (attached)
		unregister_kprobes(probes, ARRAY_SIZE(probes));
}
