/* SPDX-License-Identifier: GPL-2.0 */
#ifndef STREAM_PUMP_H
#define STREAM_PUMP_H

#include <pthread.h>
#include <stdatomic.h>
#include <uapi/nvwan_copy.h>

#include "job/endpoint.h"
#include "stream/producers.h"

/* Until the end, the buffer keeps this much of what a file has, so that the two can be compared. */
#define PUMP_OVERLAP 4096

/* A tap, and the thread that has the kernel move bytes between that and a file. */
struct pump {
	struct endpoint *file;		/* NULL until pump_init() */
	int tap;
	bool fills;			/* the tap, from the file */
	struct producers producers;

	/* The owner sets these before the start. */
	uint64_t offset;		/* in the stream; then the thread's */
	uint64_t length;		/* the most that the device takes */
	bool is_exact;			/* that much must come, and the rest is left unread */

	bool runs;
	pthread_t thread;
	atomic_bool stops, has_ended;
	/* These two are final once the thread has ended. */
	bool is_complete;		/* it has reached the end, and a file there is flushed */
	struct error failure;
};

/* Makes the tap. @file may be opened later, unless it is a pipe. */
int pump_init(struct pump *pump, struct endpoint *file, bool fills, struct error *err);
/* The file is the thread's from now on. A receiver's is closed at the end of the stream. */
int pump_start(struct pump *pump, struct error *err);
void pump_stop(struct pump *pump);
/* That cancels the kernel's job, unless another process has the tap too. */
void pump_free(struct pump *pump);

struct nvwan_copy_tap_view pump_look(const struct pump *pump);

#endif
