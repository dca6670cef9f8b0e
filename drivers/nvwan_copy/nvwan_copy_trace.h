/* SPDX-License-Identifier: GPL-2.0 */
#undef TRACE_SYSTEM
#define TRACE_SYSTEM nvwan_copy

#if !defined(_NVWAN_COPY_TRACE_H) || defined(TRACE_HEADER_MULTI_READ)
#define _NVWAN_COPY_TRACE_H

#include <linux/tracepoint.h>

#include "job.h"
#include "pool.h"

TRACE_DEFINE_ENUM(COPY_OP_READ);
TRACE_DEFINE_ENUM(COPY_OP_WRITE);
TRACE_DEFINE_ENUM(COPY_OP_READ_BACK);
TRACE_DEFINE_ENUM(COPY_OP_COMPARE);
TRACE_DEFINE_ENUM(COPY_OP_SCATTER);

#define show_copy_op(op) __print_symbolic(op,					\
	{ COPY_OP_READ, "read" }, { COPY_OP_WRITE, "write" },			\
	{ COPY_OP_READ_BACK, "read-back" }, { COPY_OP_COMPARE, "compare" },	\
	{ COPY_OP_SCATTER, "scatter" })

DECLARE_EVENT_CLASS(nvwan_copy_io,
		    TP_PROTO(const struct copy_block *block, long result),
		    TP_ARGS(block, result),
		    TP_STRUCT__entry(__field(u64, offset)
				     __field(long, result)
				     __field(u32, job)
				     __field(u32, pair)
				     __field(u32, op)
				     __field(u32, length)),
		    TP_fast_assign(const struct copy_pair *pair = block->side->pair;

				   __entry->offset = block->pos + block->done;
				   __entry->result = result;
				   __entry->job = pair->job->id;
				   __entry->pair = pair - pair->job->pairs;
				   __entry->op = block->op;
				   __entry->length = block->length - block->done;),
		    TP_printk("job=%u pair=%u op=%s offset=%llu length=%u result=%ld",
			      __entry->job, __entry->pair, show_copy_op(__entry->op),
			      __entry->offset, __entry->length, __entry->result));

DEFINE_EVENT(nvwan_copy_io, nvwan_copy_issue,
	     TP_PROTO(const struct copy_block *block, long result),
	     TP_ARGS(block, result));

DEFINE_EVENT(nvwan_copy_io, nvwan_copy_complete,
	     TP_PROTO(const struct copy_block *block, long result),
	     TP_ARGS(block, result));

#endif

#undef TRACE_INCLUDE_PATH
#define TRACE_INCLUDE_PATH .
#define TRACE_INCLUDE_FILE nvwan_copy_trace
#include <trace/define_trace.h>
