/* SPDX-License-Identifier: GPL-2.0 */
#ifndef STEER_HOTPLUG_H
#define STEER_HOTPLUG_H

#include "connect/tune.h"

/* For a controller that has just connected: waits for its namespaces, and tunes them. */
int hotplug_tune(const char *name, struct tune_result *result, struct error *err);
/* Does that for every controller from now on, and steers lanes. Returns only on failure. */
int hotplug_follow(struct error *err);

#endif
