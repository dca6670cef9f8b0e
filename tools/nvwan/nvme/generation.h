/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A generation is one namespace of a dataset. Its NGUID tells which dataset it belongs to and how
 * recent it is, so that both a target and a host can find the current one.
 */
#ifndef NVME_GENERATION_H
#define NVME_GENERATION_H

#include "nvme/fabric.h"

#define GENERATION_SERIES_MASK	0xffffffffffULL
#define GENERATION_SERIAL_MASK	0xffffffU

/* All zeroes is a namespace that is no dataset. */
struct generation {
	uint64_t series;
	uint32_t serial;	/* it wraps */
	char uuid[FABRIC_UUID_SIZE];
};

struct generation generation_parse(const char *nguid, const char *uuid);
/* Returns @nguid. */
const char *generation_nguid(const struct generation *generation, char nguid[FABRIC_UUID_SIZE]);
bool generation_supersedes(const struct generation *one, const struct generation *other);

/* The rest is for a host. */

struct generation generation_of_device(const char *path);
/* Whether @path is still that generation, and its namespace has not been removed. */
bool generation_is_at(const struct generation *generation, const char *path);
/*
 * Takes the superseded generations out of a list of devices, and the devices that have gone.
 * Returns the generation of the first that stays.
 */
struct generation generation_keep_current(struct strlist *devices);

#endif
