/* SPDX-License-Identifier: GPL-2.0 */
#ifndef STATUS_DIAGNOSIS_H
#define STATUS_DIAGNOSIS_H

#include "lib/address.h"

struct diagnosis {
	const char *name;
	char evidence[256];
	const char *remedy;	/* may be "" */
};

/* Fills it in, with the evidence as a format. Returns true. */
__printf(4, 5) bool diagnosis_set(struct diagnosis *diagnosis, const char *name, const char *remedy,
				  const char *format, ...);

/* Whether a TCP port can be used, and if not, why. Fails only if it cannot find out. */
int reach_diagnose(const union address *peer, struct diagnosis *diagnosis, struct error *err);

/* Takes up to three seconds. Also false for a user who may not send ICMP. */
bool ping_answers(const union address *peer);

#endif
