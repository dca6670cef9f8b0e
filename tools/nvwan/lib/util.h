/* SPDX-License-Identifier: GPL-2.0 */
#ifndef LIB_UTIL_H
#define LIB_UTIL_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define ARRAY_SIZE(array) (sizeof(array) / sizeof(*(array)))
#define __printf(string, first) __attribute__((__format__(printf, string, first)))

#define NSEC_PER_SEC	1000000000LL
#define USEC_PER_MSEC	1000ULL
#define USEC_PER_SEC	1000000ULL

/* Some editors put this mark at the start of a UTF-8 text file. */
#define BYTE_ORDER_MARK	"\xef\xbb\xbf"

/* These abort when memory runs out: nothing here allocates much. */
void *must(void *allocated);
void *xzalloc(size_t size);
char *xstrdup(const char *text);
__printf(1, 2) char *xasprintf(const char *format, ...);

/* Copies as much as fits, always terminated. False if it was cut short. */
bool str_copy(char *to, const char *from, size_t size);
bool str_starts(const char *text, const char *prefix);

/* A list that owns its strings. All zeroes is the empty list. */
struct strlist {
	char **item;
	size_t count;
};

void strlist_add(struct strlist *list, const char *text);
void strlist_add_once(struct strlist *list, const char *text);
bool strlist_has(const struct strlist *list, const char *text);
void strlist_free(struct strlist *list);

/* Makes room for one more item in an array that grows, and gives it zeroed. */
void *array_append(void *items_pointer, size_t *count, size_t size);

/* For qsort() and bsearch(): orders structures by the uint64_t with which they begin. */
int compare_keys(const void *a, const void *b);

/* FNV-1a, whose values are stored and must not change. Begin with HASH_START. */
#define HASH_START 0xcbf29ce484222325ULL
uint64_t hash_bytes(uint64_t state, const void *bytes, size_t size);
/* The same from the start, over the numbers' little-endian bytes. */
uint64_t hash_numbers(const uint64_t *numbers, size_t count);

/* From the kernel's generator, and never 0. */
uint64_t random_id(void);

uint64_t monotonic_usec(void);
/* Returns the microseconds since the epoch. */
uint64_t realtime_usec(void);
/* Returns the age of such a time, or 0 if it is still to come. */
uint64_t usec_since(uint64_t realtime);
void sleep_usec(uint64_t usec);

/* Appends a copy of each string of @more. */
void strlist_add_all(struct strlist *list, const struct strlist *more);

#endif
