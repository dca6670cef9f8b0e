// SPDX-License-Identifier: GPL-2.0
/* Writes and reads the NGUIDs of datasets: the prefix, 40 bits of series and 24 bits of serial. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <uapi/nvwan_dataset.h>

#include "lib/sysfs.h"
#include "nvme/generation.h"

#define SERIAL_BITS	24
#define LOW_BITS	48

struct generation generation_parse(const char *nguid, const char *uuid)
{
	struct generation generation = {};
	uint64_t high, low;

	if (sscanf(nguid, NVWAN_DATASET_NGUID_PREFIX "-%4" SCNx64 "-%12" SCNx64, &high, &low) != 2)
		return generation;
	generation.series = (high << LOW_BITS | low) >> SERIAL_BITS;
	generation.serial = low & GENERATION_SERIAL_MASK;
	str_copy(generation.uuid, uuid, sizeof(generation.uuid));
	return generation;
}

const char *generation_nguid(const struct generation *generation, char nguid[FABRIC_UUID_SIZE])
{
	uint64_t bits = generation->series << SERIAL_BITS | generation->serial;

	snprintf(nguid, FABRIC_UUID_SIZE, NVWAN_DATASET_NGUID_PREFIX "-%04" PRIx64 "-%012llx",
		 bits >> LOW_BITS, bits & ((1ULL << LOW_BITS) - 1));
	return nguid;
}

bool generation_supersedes(const struct generation *one, const struct generation *other)
{
	uint32_t ahead = (one->serial - other->serial) & GENERATION_SERIAL_MASK;

	return one->series == other->series && ahead && ahead <= GENERATION_SERIAL_MASK / 2;
}

/* Returns false if the disk has gone. Its name may have passed to the next one meanwhile. */
static bool read_generation(const char *path, struct generation *generation)
{
	char nguid[FABRIC_UUID_SIZE + 1], uuid[FABRIC_UUID_SIZE + 1], sequence[32];
	const char *disk = basename(path);

	*generation = (struct generation){};
	if (sysfs_read(sequence, sizeof(sequence), "/sys/block/%s/diskseq", disk))
		return false;
	sysfs_read(nguid, sizeof(nguid), "/sys/block/%s/nguid", disk);
	sysfs_read(uuid, sizeof(uuid), "/sys/block/%s/uuid", disk);
	if (!sysfs_is(sequence, "/sys/block/%s/diskseq", disk))
		return false;
	*generation = generation_parse(nguid, uuid);
	return true;
}

struct generation generation_of_device(const char *path)
{
	struct generation generation;

	read_generation(path, &generation);
	return generation;
}

/* A disk that is being removed loses its size first. */
bool generation_is_at(const struct generation *generation, const char *path)
{
	return sysfs_is(generation->uuid, "/sys/block/%s/uuid", basename(path)) &&
	       !sysfs_is("0", "/sys/block/%s/size", basename(path));
}

struct generation generation_keep_current(struct strlist *devices)
{
	struct { struct generation generation; bool exists; } *all;
	struct generation first = {};
	size_t kept = 0;

	all = xzalloc(devices->count * sizeof(*all));
	for (size_t i = 0; i < devices->count; i++)
		all[i].exists = read_generation(devices->item[i], &all[i].generation);
	for (size_t i = 0; i < devices->count; i++) {
		bool dropped = !all[i].exists;

		for (size_t j = 0; j < devices->count; j++)
			dropped |= generation_supersedes(&all[j].generation, &all[i].generation);
		if (!dropped && !kept)
			first = all[i].generation;
		if (dropped)
			free(devices->item[i]);
		else
			devices->item[kept++] = devices->item[i];
	}
	devices->count = kept;
	free(all);
	return first;
}
