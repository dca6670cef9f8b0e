# SPDX-License-Identifier: GPL-2.0

KDIR ?= /lib/modules/$(shell uname -r)/build
PREFIX ?= /usr/local
BUILD := $(CURDIR)/build

# Distributions override the release that kernel.release records.
RELEASE = $(shell sed -n 's/.*UTS_RELEASE "\(.*\)"/\1/p' \
	$(KDIR)/include/generated/utsrelease.h 2>/dev/null)
MODULE_DIR ?= $(BUILD)/$(RELEASE)

MAKEFLAGS += --no-print-directory

.PHONY: all modules tool install unit deps lint test test-debug demo bench shell clean

all: modules tool

# 6.1 cannot put an external module's objects elsewhere, so each kernel builds
# in a tree of links to the sources.
modules:
	@test -n "$(RELEASE)" || { \
		echo "No kernel headers in $(KDIR)." >&2; \
		echo "Install linux-headers-$$(uname -r), or name them: make KDIR=DIR" >&2; \
		exit 1; }
	@mkdir -p $(MODULE_DIR)
	@find $(MODULE_DIR) -xtype l -delete
	@cp -rsf $(CURDIR)/Kbuild $(CURDIR)/drivers $(MODULE_DIR)
	$(MAKE) -C $(KDIR) M=$(MODULE_DIR) modules

tool:
	@mkdir -p $(BUILD)/tool
	$(MAKE) -C tools/nvwan O=$(BUILD)/tool

install: all
	install -D -m 644 -t $(DESTDIR)/lib/modules/$(RELEASE)/updates $(MODULE_DIR)/drivers/*/*.ko
	install -D -t $(DESTDIR)$(PREFIX)/sbin $(BUILD)/tool/nvwan
	$(if $(DESTDIR),,depmod $(RELEASE))

unit:
	@mkdir -p $(BUILD)/unit
	$(MAKE) -C selftests/unit O=$(BUILD)/unit

deps:
	@tools/lab/install-deps

lint: deps
	@selftests/run lint

test: deps
	@selftests/run $(ARGS)

test-debug:
	@tools/lab/install-deps bc bison flex libelf-dev
	@selftests/run -k debug $(ARGS)

demo: deps
	@PYTHONPATH=tools /usr/bin/python3 -u -m bench.demo $(ARGS)

bench:
	@tools/lab/install-deps globus-gridftp-server-progs globus-gass-copy-progs \
		xrootd-server xrootd-client iperf3 time
	@tools/bench/run $(ARGS)

shell: deps
	@tools/lab/run $(ARGS)

clean:
	rm -rf $(BUILD)
