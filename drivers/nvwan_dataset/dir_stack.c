// SPDX-License-Identifier: GPL-2.0
/* Finds the directory of each file from that of the file before it. */
#include <linux/slab.h>

#include "dir_stack.h"
#include "lookup.h"

#define LEVELS_FIRST 32

struct dataset_dir_level {
	struct path directory;
	u64 end;		/* the size of its path, with the final slash */
};

static u64 stack_end(const struct dataset_dir_stack *stack)
{
	return stack->count ? stack->levels[stack->count - 1].end : 0;
}

static const struct path *stack_top(const struct dataset_dir_stack *stack,
				    const struct dataset_map *map)
{
	return stack->count ? &stack->levels[stack->count - 1].directory : &map->root->f_path;
}

static void stack_pop_to(struct dataset_dir_stack *stack, u64 end)
{
	while (stack_end(stack) > end)
		path_put(&stack->levels[--stack->count].directory);
}

static int stack_make_room(struct dataset_dir_stack *stack)
{
	unsigned int room = stack->room ? 2 * stack->room : LEVELS_FIRST;
	struct dataset_dir_level *levels;

	if (stack->count < stack->room)
		return 0;
	if (stack->count >= NVWAN_DATASET_DEPTH_MAX)
		return -EIO;
	levels = kvmalloc_array(room, sizeof(*levels), GFP_KERNEL);
	if (!levels)
		return -ENOMEM;
	if (stack->count)
		memcpy(levels, stack->levels, stack->count * sizeof(*levels));
	kvfree(stack->levels);
	stack->levels = levels;
	stack->room = room;
	return 0;
}

/* Pops directories until the top one is also on the path at @position. */
static int stack_pop_to_shared(struct dataset_dir_stack *stack, const struct dataset_map *map,
			       u64 position, u64 size)
{
	const size_t half = sizeof(stack->text) / 2;
	char *old = stack->text, *new = old + half;
	u64 shared = 0;

	stack_pop_to(stack, size);
	while (position != stack->position && shared < stack_end(stack)) {
		size_t part = min_t(u64, stack_end(stack) - shared, half), same = 0;

		if (dataset_map_read(map, old, part, stack->position + shared) ||
		    dataset_map_read(map, new, part, position + shared))
			return -EIO;
		while (same < part && old[same] == new[same])
			same++;
		shared += same;
		if (same < part)
			stack_pop_to(stack, shared);
	}
	stack->position = position;
	return 0;
}

/* Pushes a directory for each whole name among the next @size bytes of the path. */
static int stack_descend(struct dataset_dir_stack *stack, const struct dataset_map *map,
			 size_t size)
{
	const char *name = stack->text, *end = name + size, *slash;
	u64 start = stack_end(stack);

	if (dataset_map_read(map, stack->text, size, stack->position + start))
		return -EIO;
	for (; (slash = memchr(name, '/', end - name)); name = slash + 1) {
		int err = stack_make_room(stack);

		if (err)
			return err;
		err = dataset_lookup(stack_top(stack, map), name, slash - name,
				     &stack->levels[stack->count].directory);
		if (err)
			return err;
		stack->levels[stack->count++].end = start + (slash + 1 - stack->text);
	}
	return name == stack->text ? -EIO : 0;
}

const struct path *dataset_dir_stack_enter(struct dataset_dir_stack *stack,
					   const struct dataset_map *map, u64 position, u64 size)
{
	int err = stack_pop_to_shared(stack, map, position, size);

	while (!err && stack_end(stack) < size) {
		err = stack_descend(stack, map,
				    min_t(u64, size - stack_end(stack), sizeof(stack->text)));
		cond_resched();
	}
	return err ? ERR_PTR(err) : stack_top(stack, map);
}

void dataset_dir_stack_clear(struct dataset_dir_stack *stack)
{
	stack_pop_to(stack, 0);
	kvfree(stack->levels);
	stack->levels = NULL;
	stack->room = 0;
}
