/* SPDX-License-Identifier: GPL-2.0 */
/* Limits the paths that clients may name. The sections of the file are not checked. */
#ifndef SERVE_ALLOW_H
#define SERVE_ALLOW_H

#include "serve/config.h"

void allow_configure(const struct service_config *service);

/* Checks a new request. It resolves the paths in place, and records each device's identity. */
int allow_check_request(struct spec *spec, struct error *err);
/*
 * Checks a request again before each run, and fills @checked with a copy whose paths are allowed
 * now. A device is found by its identity, because names change between boots. A path must exist
 * unless @creates is set. Free @checked even after a failure.
 */
int allow_check_run(const struct spec *spec, bool creates, struct spec *checked, struct error *err);

#endif
