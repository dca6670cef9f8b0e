/* SPDX-License-Identifier: GPL-2.0 */
#ifndef STATUS_PING_H
#define STATUS_PING_H

#include "lib/address.h"

/* Takes up to three seconds. Also false for a user who may not send ICMP. */
bool ping_answers(const union address *peer);

#endif
