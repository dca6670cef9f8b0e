// SPDX-License-Identifier: GPL-2.0
/* Finds the directory of each file from that of the file before it. */
#include <linux/slab.h>

#include "lookup.h"
#include "trail.h"

#define STEPS_FIRST 32

struct dataset_step {
	struct path directory;
	u64 end;		/* the size of its path, with the final slash */
};

static u64 trail_end(const struct dataset_trail *trail)
{
	return trail->count ? trail->steps[trail->count - 1].end : 0;
}

static const struct path *trail_last(const struct dataset_trail *trail,
				     const struct dataset_map *map)
{
	return trail->count ? &trail->steps[trail->count - 1].directory : &map->root->f_path;
}

static void trail_climb(struct dataset_trail *trail, u64 end)
{
	while (trail_end(trail) > end)
		path_put(&trail->steps[--trail->count].directory);
}

static int trail_make_room(struct dataset_trail *trail)
{
	unsigned int room = 2 * trail->room ?: STEPS_FIRST;
	struct dataset_step *steps;

	if (trail->count < trail->room)
		return 0;
	if (trail->count >= NVWAN_DATASET_DEPTH_MAX)
		return -EIO;
	steps = kvmalloc_array(room, sizeof(*steps), GFP_KERNEL);
	if (!steps)
		return -ENOMEM;
	if (trail->count)
		memcpy(steps, trail->steps, trail->count * sizeof(*steps));
	kvfree(trail->steps);
	trail->steps = steps;
	trail->room = room;
	return 0;
}

/* Climbs to the deepest directory that is also on the path at @position. */
static int trail_climb_to_shared(struct dataset_trail *trail, const struct dataset_map *map,
				 u64 position, u64 size)
{
	const size_t half = sizeof(trail->text) / 2;
	char *old = trail->text, *new = old + half;
	u64 shared = 0;

	trail_climb(trail, size);
	while (position != trail->position && shared < trail_end(trail)) {
		size_t part = min_t(u64, trail_end(trail) - shared, half), same = 0;

		if (dataset_map_read(map, old, part, trail->position + shared) ||
		    dataset_map_read(map, new, part, position + shared))
			return -EIO;
		while (same < part && old[same] == new[same])
			same++;
		shared += same;
		if (same < part)
			trail_climb(trail, shared);
	}
	trail->position = position;
	return 0;
}

/* Goes down by the whole names among the next @size bytes of the path. */
static int trail_descend(struct dataset_trail *trail, const struct dataset_map *map, size_t size)
{
	const char *name = trail->text, *end = name + size, *slash;
	u64 start = trail_end(trail);

	if (dataset_map_read(map, trail->text, size, trail->position + start))
		return -EIO;
	for (; (slash = memchr(name, '/', end - name)); name = slash + 1) {
		int err = trail_make_room(trail) ?:
			  dataset_lookup(trail_last(trail, map), name, slash - name,
					 &trail->steps[trail->count].directory);

		if (err)
			return err;
		trail->steps[trail->count++].end = start + (slash + 1 - trail->text);
	}
	return name == trail->text ? -EIO : 0;
}

const struct path *dataset_trail_enter(struct dataset_trail *trail, const struct dataset_map *map,
				       u64 position, u64 size)
{
	int err = trail_climb_to_shared(trail, map, position, size);

	while (!err && trail_end(trail) < size) {
		err = trail_descend(trail, map,
				    min_t(u64, size - trail_end(trail), sizeof(trail->text)));
		cond_resched();
	}
	return err ? ERR_PTR(err) : trail_last(trail, map);
}

void dataset_trail_leave(struct dataset_trail *trail)
{
	trail_climb(trail, 0);
	kvfree(trail->steps);
	trail->steps = NULL;
	trail->room = 0;
}
