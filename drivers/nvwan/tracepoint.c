// SPDX-License-Identifier: GPL-2.0
/* Attaches probes to tracepoints by name. */
#include <linux/printk.h>
#include <linux/string.h>

#include "tracepoint.h"

static void match(struct tracepoint *tracepoint, void *data)
{
	struct nvwan_hook *hook = data;

	if (!strcmp(tracepoint->name, hook->name))
		hook->attached = tracepoint;
}

int nvwan_hook_attach(struct nvwan_hook *hook)
{
	int err;

	for_each_kernel_tracepoint(match, hook);
	if (!hook->attached) {
		pr_err("this kernel has no %s tracepoint\n", hook->name);
		return -EOPNOTSUPP;
	}
	err = tracepoint_probe_register(hook->attached, hook->probe, NULL);
	if (err)
		hook->attached = NULL;
	return err;
}

/* On return the probe no longer runs on any CPU. */
void nvwan_hook_detach(struct nvwan_hook *hook)
{
	tracepoint_probe_unregister(hook->attached, hook->probe, NULL);
	tracepoint_synchronize_unregister();
	hook->attached = NULL;
}
