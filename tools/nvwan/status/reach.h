/* SPDX-License-Identifier: GPL-2.0 */
#ifndef STATUS_REACH_H
#define STATUS_REACH_H

#include "lib/address.h"
#include "status/diagnosis.h"

/* Whether a TCP port can be used, and if not, why. Fails only if it cannot find out. */
int reach_diagnose(const union address *peer, struct diagnosis *diagnosis, struct error *err);

#endif
