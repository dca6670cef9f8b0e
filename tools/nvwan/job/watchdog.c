// SPDX-License-Identifier: GPL-2.0
/* Decides when a job is stuck. Plain C. */
#include <string.h>

#include "job/watchdog.h"
#include "lib/util.h"

static void add_sample(struct watchdog *dog, uint64_t elapsed, uint64_t bytes)
{
	/* The first is kept as the latest that is a whole span old. */
	while (dog->count > 1 && dog->samples[1].elapsed + dog->span <= elapsed)
		memmove(dog->samples, dog->samples + 1, --dog->count * sizeof(*dog->samples));
	if (dog->count &&
	    elapsed - dog->samples[dog->count - 1].elapsed <= dog->span / WATCHDOG_SAMPLES)
		return;
	dog->samples[dog->count].elapsed = elapsed;
	dog->samples[dog->count++].bytes = bytes;
}

enum watchdog_verdict watchdog_check(struct watchdog *dog, uint64_t elapsed, uint64_t bytes,
				     bool paused)
{
	uint64_t took;

	if (dog->deadline && elapsed >= dog->deadline)
		return WATCHDOG_LATE;
	if (paused || !dog->min_rate) {
		dog->count = 0;
		return WATCHDOG_FINE;
	}
	add_sample(dog, elapsed, bytes);
	took = elapsed - dog->samples[0].elapsed;
	if (!took || took < dog->span)
		return WATCHDOG_FINE;
	dog->rate = (double)(bytes - dog->samples[0].bytes) * 8 * USEC_PER_SEC / took;
	return dog->rate < dog->min_rate ? WATCHDOG_SLOW : WATCHDOG_FINE;
}
