/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _NVWAN_TRACEPOINT_H
#define _NVWAN_TRACEPOINT_H

#include <linux/tracepoint.h>

/* A probe on one of the core kernel's tracepoints, exported or not. */
struct nvwan_hook {
	const char *name;
	void *probe;
	struct tracepoint *attached;
};

/* Fails to compile unless @fn has the tracepoint's prototype. */
#define NVWAN_HOOK(tp, fn) {								\
	.name = #tp,									\
	.probe = (void *)(fn) +								\
		 0 * sizeof(check_trace_callback_type_##tp((typeof(fn) *)NULL), 0),	\
}

int nvwan_hook_attach(struct nvwan_hook *hook);
void nvwan_hook_detach(struct nvwan_hook *hook);

#endif
