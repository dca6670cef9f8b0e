/* SPDX-License-Identifier: GPL-2.0 */
#ifndef CONNECT_TUNE_H
#define CONNECT_TUNE_H

#include "nvme/controller.h"

/* The settings in force on one controller's disk after tuning. */
struct tuned_disk {
	char disk[CONTROLLER_NAME_MAX];
	char device[CONTROLLER_NAME_MAX];
	bool long_path;
	bool changed;
	uint64_t rtt;		/* microseconds */
	uint64_t io_timeout;	/* microseconds */
	uint64_t command_max;	/* bytes */
};

struct tune_result {
	struct tuned_disk *item;
	size_t count;
	bool defer_for_jobs;	/* set by the caller: skip settings that would stall a job */
};

/*
 * Tunes @device: a namespace, a partition, a hidden disk or a controller, by
 * path or by name. NULL is every fabrics device. One failure stops no other.
 * Both functions append to @result, whose item the caller frees.
 */
int tune_run(const char *device, struct tune_result *result, struct error *err);
/* @rtt, if not 0, stands in where the module has not measured the path. */
int tune_controller(const struct controller *ctrl, uint64_t rtt, struct tune_result *result,
		    struct error *err);
/* Adds the NQN of the connection behind @device, or of every one. Fails if there is none. */
int tune_connections(const char *device, struct strlist *nqns, struct error *err);
/* Whether any job is running. */
bool tune_jobs_are_running(void);

#endif
