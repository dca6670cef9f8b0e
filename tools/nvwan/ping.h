/* SPDX-License-Identifier: GPL-2.0 */
#ifndef NVWAN_TOOL_PING_H
#define NVWAN_TOOL_PING_H

#include "address.h"

/* Takes up to three seconds. Also false for a user who may not send ICMP. */
bool ping_answers(const union address *peer);

#endif
