/* SPDX-License-Identifier: GPL-2.0 */
/* What clients may reach. The file's own sections need no leave. */
#ifndef SERVE_ALLOW_H
#define SERVE_ALLOW_H

#include "serve/config.h"

void allow_configure(const struct service_config *service);

/* For a new request: resolves its paths in place, and notes each device's identity. */
int allow_check_request(struct spec *spec, struct error *err);
/*
 * For each run of a request: a copy whose paths exist and are allowed now. A device is found
 * by its identity, since names change between boots. With @creates a path may be new.
 * Free @passed in either case.
 */
int allow_check_run(const struct spec *spec, bool creates, struct spec *checked, struct error *err);

#endif
