/* SPDX-License-Identifier: GPL-2.0 */
#undef TRACE_SYSTEM
#define TRACE_SYSTEM nvwan

#if !defined(_NVWAN_TRACE_H) || defined(TRACE_HEADER_MULTI_READ)
#define _NVWAN_TRACE_H

#include <linux/tracepoint.h>

#include "path.h"

TRACE_DEFINE_ENUM(NVWAN_LIMIT_NONE);
TRACE_DEFINE_ENUM(NVWAN_LIMIT_INITIAL);
TRACE_DEFINE_ENUM(NVWAN_LIMIT_MEASURED);
TRACE_DEFINE_ENUM(NVWAN_LIMIT_PROFILE);
TRACE_DEFINE_ENUM(NVWAN_LIMIT_MAX_RATE);
TRACE_DEFINE_ENUM(NVWAN_LIMIT_BUDGET);

/* A path's window, or what decides it, has changed. */
TRACE_EVENT(nvwan_window,
	    TP_PROTO(const struct nvwan_path *path),
	    TP_ARGS(path),
	    TP_STRUCT__entry(__field(u64, window)
			     __field(u64, rate)
			     __field(u64, peak)
			     __field(u32, path)
			     __field(u32, rtt_us)
			     __field(u32, limit)
			     __field(bool, lossy)),
	    TP_fast_assign(__entry->window = path->window.bytes;
			   __entry->rate = path->meter.rate * 8;
			   __entry->peak = path->meter.peak * 8;
			   __entry->path = path->id;
			   __entry->rtt_us = path->window.rtt_us;
			   __entry->limit = path->window.limit;
			   __entry->lossy = path->meter.lossy;),
	    TP_printk("path=%u window=%llu limit=%s rtt_us=%u rate=%llu peak=%llu lossy=%d",
		      __entry->path, __entry->window,
		      __print_symbolic(__entry->limit,
				       { NVWAN_LIMIT_NONE, "none" },
				       { NVWAN_LIMIT_INITIAL, "initial" },
				       { NVWAN_LIMIT_MEASURED, "measured" },
				       { NVWAN_LIMIT_PROFILE, "profile" },
				       { NVWAN_LIMIT_MAX_RATE, "max-rate" },
				       { NVWAN_LIMIT_BUDGET, "budget" }),
		      __entry->rtt_us, __entry->rate, __entry->peak, __entry->lossy));

#endif

#undef TRACE_INCLUDE_PATH
#define TRACE_INCLUDE_PATH .
#define TRACE_INCLUDE_FILE nvwan_trace
#include <trace/define_trace.h>
