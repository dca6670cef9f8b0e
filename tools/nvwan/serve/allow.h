/* SPDX-License-Identifier: GPL-2.0 */
/* What clients may reach. The file's own sections need no leave. */
#ifndef SERVE_ALLOW_H
#define SERVE_ALLOW_H

#include "serve/config.h"

void fence_set(const struct service *service);

/* For a new request: resolves its paths in place, and notes each device's identity. */
int fence_admit(struct order *order, struct error *err);
/*
 * For each run of a request: a copy whose paths exist and are allowed now. A device is found
 * by its identity, since names change between boots. With @creates a path may be new.
 * Free @passed in either case.
 */
int fence_pass(const struct order *order, bool creates, struct order *passed, struct error *err);

#endif
