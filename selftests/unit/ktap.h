/* SPDX-License-Identifier: GPL-2.0 */
#ifndef NVWAN_KTAP_H
#define NVWAN_KTAP_H

/*
 * A test is a void function that calls the EXPECT macros. A file ends with
 *	KTAP_MAIN(KTAP_TEST(first), KTAP_TEST(second))
 */
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct ktap_test {
	const char *name;
	void (*run)(void);
};

static bool ktap_failed;

static inline bool ktap_expect(bool ok, const char *what, const char *file, int line)
{
	if (!ok) {
		printf("# %s:%d: expected %s\n", file, line, what);
		ktap_failed = true;
	}
	return ok;
}

static inline bool ktap_expect_eq(long long got, long long want, const char *what,
				  const char *file, int line)
{
	if (!ktap_expect(got == want, what, file, line))
		printf("#   got %lld, want %lld\n", got, want);
	return got == want;
}

static inline bool ktap_expect_str(const char *got, const char *want, const char *what,
				   const char *file, int line)
{
	bool ok = got && !strcmp(got, want);

	if (!ktap_expect(ok, what, file, line))
		printf("#   got \"%s\", want \"%s\"\n", got ? got : "(null)", want);
	return ok;
}

static inline int ktap_run(const struct ktap_test *tests, size_t count)
{
	int status = 0;

	/* A sanitizer's abort must not lose the lines before it. */
	setvbuf(stdout, NULL, _IOLBF, 0);
	printf("KTAP version 1\n1..%zu\n", count);
	for (size_t i = 0; i < count; i++) {
		ktap_failed = false;
		tests[i].run();
		printf("%s %zu %s\n", ktap_failed ? "not ok" : "ok", i + 1, tests[i].name);
		status |= ktap_failed;
	}
	return status;
}

#define EXPECT(cond) ktap_expect(cond, #cond, __FILE__, __LINE__)
#define EXPECT_EQ(got, want) ktap_expect_eq(got, want, #got " == " #want, __FILE__, __LINE__)
#define EXPECT_STR(got, want) ktap_expect_str(got, want, #got " == " #want, __FILE__, __LINE__)

#define KTAP_TEST(function) { #function, function }
#define KTAP_MAIN(...)								\
	int main(void)								\
	{									\
		static const struct ktap_test tests[] = { __VA_ARGS__ };	\
										\
		exit(ktap_run(tests, sizeof(tests) / sizeof(*tests)));		\
	}

#endif
