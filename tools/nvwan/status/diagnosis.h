/* SPDX-License-Identifier: GPL-2.0 */
#ifndef STATUS_DIAGNOSIS_H
#define STATUS_DIAGNOSIS_H

#include "lib/util.h"

struct diagnosis {
	const char *name;
	char evidence[256];
	const char *remedy;	/* may be "" */
};

/* Fills it in, with the evidence as a format. Returns true. */
__printf(4, 5) bool diagnose(struct diagnosis *diagnosis, const char *name, const char *remedy,
			     const char *format, ...);

#endif
