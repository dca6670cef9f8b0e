/* SPDX-License-Identifier: GPL-2.0 */
#ifndef NVWAN_TOOL_REACH_H
#define NVWAN_TOOL_REACH_H

#include "address.h"
#include "diagnosis.h"

/* Whether a TCP port can be used, and if not, why. Fails only if it cannot find out. */
int reach_diagnose(const union address *peer, struct diagnosis *diagnosis, struct error *err);

#endif
