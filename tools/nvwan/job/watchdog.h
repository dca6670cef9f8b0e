/* SPDX-License-Identifier: GPL-2.0 */
#ifndef JOB_WATCHDOG_H
#define JOB_WATCHDOG_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define WATCHDOG_SAMPLES 16

/* Ends a job that takes too long. Times are microseconds; a limit of 0 is none. */
struct watchdog {
	uint64_t deadline;	/* from the job's start */
	uint64_t min_rate;	/* bits a second */
	uint64_t span;		/* over which the rate is taken */

	uint64_t rate;		/* over the last span, once there was one */
	size_t count;
	struct {
		uint64_t elapsed, bytes;
	} samples[WATCHDOG_SAMPLES + 2];
};

enum watchdog_verdict {
	WATCHDOG_FINE,
	WATCHDOG_LATE,
	WATCHDOG_SLOW,
};

/* @bytes counts all work, and never falls. A pause excuses the rate, but not the deadline. */
enum watchdog_verdict watchdog_check(struct watchdog *dog, uint64_t elapsed, uint64_t bytes,
				     bool paused);

#endif
