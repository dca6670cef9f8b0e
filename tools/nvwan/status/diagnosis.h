/* SPDX-License-Identifier: GPL-2.0 */
#ifndef STATUS_DIAGNOSIS_H
#define STATUS_DIAGNOSIS_H

#include "connect/origin.h"

struct diagnosis {
	const char *name;
	char evidence[256];
	const char *remedy;	/* may be "" */
};

/* Formats the evidence. It returns true, so that a test can end with "&& diagnosis_set()". */
__printf(4, 5) bool diagnosis_set(struct diagnosis *diagnosis, const char *name, const char *remedy,
				  const char *format, ...);

/* Whether a TCP port can be used, and if not, why. Fails only if it cannot find out. */
int reach_diagnose(const struct origin *from, const union address *peer,
		   struct diagnosis *diagnosis, struct error *err);

/* Whether the peer answers a ping within three seconds. False if the user may not send ICMP. */
bool ping_answers(const struct origin *from, const union address *peer);

#endif
