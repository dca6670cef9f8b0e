/* SPDX-License-Identifier: GPL-2.0 */
#ifndef DATASET_MAP_H
#define DATASET_MAP_H

#include <stdio.h>
#include <uapi/nvwan_dataset.h>

#include "dataset/index.h"

/*
 * A map tells nvwan_dataset what a device holds, from its first byte to its last. Its file is
 * locked while anything has it open, which includes the module.
 */
struct map {
	FILE *file;
	char *path;		/* NULL once it is kept */
	char *buffer;
	uint64_t position;	/* the file's size */
	uint64_t size;		/* the device's, so far */

	struct nvwan_dataset_mark *marks;
	size_t mark_count;
	uint64_t marks_position;

	char chunk[NVWAN_DATASET_CHUNK_MAX];
	size_t chunk_size;
	uint64_t chunk_start;
	uint64_t covered;	/* where on the device the last record ends */
};

/* A file as the module is to find it. */
struct map_file {
	struct nvwan_dataset_guard guard;
	struct nvwan_dataset_file file;
};

/* Close it in either case. */
int map_open(struct map *map, struct error *err);
void map_close(struct map *map);

/* Each of these three adds to the device. */
void map_bytes(struct map *map, const void *bytes, size_t size);
/* Adds the file's contents or, with @check, its check sector. */
void map_file(struct map *map, const struct map_file *file, const char *name, bool check);
/* Adds zeroes up to @offset, which take no room in the map. */
void map_zeroes_to(struct map *map, uint64_t offset);

/* Stores a directory's path or a file's hashes for map_file(), and returns their position. */
uint64_t map_store(struct map *map, const void *bytes, size_t size);
/* Whether all so far could be written. Ask straight after writing, for errno. */
int map_check(const struct map *map, struct error *err);
/* Ends the device with its footer. @mount is the ID of the mount that the tree is read through. */
int map_finish(struct map *map, const struct dataset_footer *footer, uint64_t mount,
	       struct error *err);

/* A generation's map is kept under its UUID, so that its footer can still be changed. */
void map_keep(struct map *map, const char *uuid);
bool map_read_footer(const char *uuid, struct dataset_footer *footer, uint64_t *mount);
int map_write_footer(const char *uuid, const struct dataset_footer *footer, struct error *err);
/* Removes the maps that nothing has open. No map may be kept meanwhile. */
void map_sweep(void);

#endif
