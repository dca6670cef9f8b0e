// SPDX-License-Identifier: GPL-2.0
/* Small helpers for allocation, strings, lists of strings, hashing and the clocks. */
#include <endian.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "lib/util.h"

void *must(void *allocated)
{
	if (!allocated) {
		fputs("nvwan: out of memory\n", stderr);
		abort();
	}
	return allocated;
}

void *xzalloc(size_t size)
{
	return must(calloc(1, size ? size : 1));
}

char *xstrdup(const char *text)
{
	return must(strdup(text));
}

char *xasprintf(const char *format, ...)
{
	va_list args;
	char *text;

	va_start(args, format);
	if (vasprintf(&text, format, args) < 0)
		text = NULL;
	va_end(args);
	return must(text);
}

bool str_copy(char *to, const char *from, size_t size)
{
	size_t length = strnlen(from, size - 1);

	memcpy(to, from, length);
	to[length] = '\0';
	return !from[length];
}

bool str_starts(const char *text, const char *prefix)
{
	return !strncmp(text, prefix, strlen(prefix));
}

void strlist_add(struct strlist *list, const char *text)
{
	char **item = array_append(&list->item, &list->count, sizeof(*item));

	*item = xstrdup(text);
}

void strlist_add_once(struct strlist *list, const char *text)
{
	if (!strlist_has(list, text))
		strlist_add(list, text);
}

bool strlist_has(const struct strlist *list, const char *text)
{
	for (size_t i = 0; i < list->count; i++)
		if (!strcmp(list->item[i], text))
			return true;
	return false;
}

void strlist_free(struct strlist *list)
{
	for (size_t i = 0; i < list->count; i++)
		free(list->item[i]);
	free(list->item);
	*list = (struct strlist){};
}

void *array_append(void *items_pointer, size_t *count, size_t size)
{
	char *items;

	memcpy(&items, items_pointer, sizeof(items));
	items = must(reallocarray(items, *count + 1, size));
	memcpy(items_pointer, &items, sizeof(items));
	return memset(items + (*count)++ * size, 0, size);
}

int compare_keys(const void *a, const void *b)
{
	const uint64_t *left = a, *right = b;

	return (*left > *right) - (*left < *right);
}

uint64_t hash_bytes(uint64_t state, const void *bytes, size_t size)
{
	for (const uint8_t *byte = bytes; size--; byte++)
		state = (state ^ *byte) * 0x100000001b3ULL;
	return state;
}

uint64_t hash_numbers(const uint64_t *numbers, size_t count)
{
	uint64_t state = HASH_START;

	for (size_t i = 0; i < count; i++) {
		uint64_t bytes = htole64(numbers[i]);

		state = hash_bytes(state, &bytes, sizeof(bytes));
	}
	return state;
}

static uint64_t clock_usec(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return now.tv_sec * USEC_PER_SEC + now.tv_nsec / 1000;
}

uint64_t realtime_usec(void)
{
	return clock_usec(CLOCK_REALTIME);
}

uint64_t random_id(void)
{
	uint64_t id;

	if (getentropy(&id, sizeof(id)))
		abort();
	return id ?: 1;
}

uint64_t monotonic_usec(void)
{
	return clock_usec(CLOCK_MONOTONIC);
}

uint64_t usec_since(uint64_t realtime)
{
	uint64_t now = realtime_usec();

	return now > realtime ? now - realtime : 0;
}

void sleep_usec(uint64_t usec)
{
	struct timespec time = { usec / USEC_PER_SEC, usec % USEC_PER_SEC * 1000 };

	nanosleep(&time, NULL);
}

void strlist_add_all(struct strlist *list, const struct strlist *more)
{
	for (size_t i = 0; i < more->count; i++)
		strlist_add(list, more->item[i]);
}
