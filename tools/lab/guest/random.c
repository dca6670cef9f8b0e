// SPDX-License-Identifier: GPL-2.0
/* lab-random SIZE SEED: repeatable bytes, far faster than an emulated urandom. */
#include <err.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

#define WORDS 32768

static uint64_t splitmix64(uint64_t *state)
{
	uint64_t z = *state += 0x9e3779b97f4a7c15;

	z = (z ^ z >> 30) * 0xbf58476d1ce4e5b9;
	z = (z ^ z >> 27) * 0x94d049bb133111eb;
	return z ^ z >> 31;
}

static uint64_t parse_u64(const char *text)
{
	char *end;
	uint64_t value = strtoull(text, &end, 10);

	if (end == text || *end)
		errx(2, "not a whole number: %s", text);
	return value;
}

int main(int argc, char **argv)
{
	static uint64_t buf[WORDS];
	uint64_t left, state;

	if (argc != 3)
		errx(2, "usage: lab-random BYTES SEED");
	left = parse_u64(argv[1]);
	state = parse_u64(argv[2]);

	while (left) {
		size_t len = left < sizeof(buf) ? left : sizeof(buf);

		for (int i = 0; i < WORDS; i++)
			buf[i] = splitmix64(&state);
		if (fwrite(buf, 1, len, stdout) != len)
			err(1, "write");
		left -= len;
	}
	if (fflush(stdout))
		err(1, "write");
	return 0;
}
