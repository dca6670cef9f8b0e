# SPDX-License-Identifier: GPL-2.0
# make [O=DIR] builds each NAME_test.c, which includes the C files that it
# tests, into DIR/NAME_test. "make run" also runs them. Each NAME_fuzz.c
# becomes a libFuzzer program, DIR/NAME_fuzz.

top := $(abspath ../..)
O ?= $(top)/build/unit
CFLAGS ?= -O1 -g
CLANG ?= clang

libs := json-c libnl-genl-3.0 uuid zlib
flags := -std=gnu11 -D_GNU_SOURCE -Wall -Wextra -Wno-unused-parameter -Werror \
	-fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer \
	-I$(top)/drivers -I$(top)/drivers/include -I$(top)/tools/nvwan \
	$(patsubst -I%,-isystem %,$(shell pkg-config --cflags $(libs)))
tests := $(patsubst %.c,$(O)/%,$(wildcard *_test.c))
fuzzers := $(patsubst %.c,$(O)/%,$(wildcard *_fuzz.c))

all: $(tests) $(fuzzers)

$(O)/%_test: %_test.c Makefile | $(O)
	$(CC) $(flags) $(CFLAGS) -MMD -MP -o $@ $< -lm $(shell pkg-config --libs $(libs))

$(O)/%_fuzz: %_fuzz.c Makefile | $(O)
	$(CLANG) $(flags) -fsanitize=fuzzer $(CFLAGS) -MMD -MP -o $@ $< $(shell pkg-config --libs $(libs))

$(O):
	mkdir -p $@

run: $(tests)
	@status=0; for test in $^; do $$test || status=1; done; exit $$status

clean:
	$(RM) $(tests) $(fuzzers) $(tests:=.d) $(fuzzers:=.d)

.PHONY: all run clean
-include $(tests:=.d) $(fuzzers:=.d)
