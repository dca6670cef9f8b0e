# SPDX-License-Identifier: GPL-2.0

KDIR ?= /lib/modules/$(shell uname -r)/build
PREFIX ?= /usr/local
BUILD := $(CURDIR)/build
VERSION := $(shell tools/packaging/version)
TOOL_DIR ?= $(BUILD)/tool$(CROSS_COMPILE:%-=-%)
INSTALL_FILES = DESTDIR='$(DESTDIR)' PREFIX='$(PREFIX)' tools/packaging/install

# Distributions override the release that kernel.release records.
RELEASE = $(shell sed -n 's/.*UTS_RELEASE "\(.*\)"/\1/p' \
	$(KDIR)/include/generated/utsrelease.h 2>/dev/null)
MODULES := $(patsubst drivers/%/Kbuild,%,$(wildcard drivers/*/Kbuild))
MODULE_DIR ?= $(BUILD)/$(RELEASE)

MAKEFLAGS += --no-print-directory

.PHONY: all modules tool install install-tool install-dkms uninstall deb rpm image unit deps \
	lint test test-debug test-arm64 demo bench shell clean

all: modules tool

# 6.1 cannot put an external module's objects elsewhere, so each kernel builds
# in a tree of links to the sources.
modules:
	@test -n "$(RELEASE)" || { \
		echo "No kernel headers in $(KDIR)." >&2; \
		echo "Install linux-headers-$$(uname -r) or kernel-devel, or give KDIR=DIR" >&2; \
		exit 1; }
	@mkdir -p $(MODULE_DIR)
	@find $(MODULE_DIR) -xtype l -delete
	@cp -rsf $(CURDIR)/Kbuild $(CURDIR)/dkms.conf $(CURDIR)/drivers $(MODULE_DIR)
	$(MAKE) -C $(KDIR) M=$(MODULE_DIR) modules
	@for name in $(MODULES); do \
		[ -e $(MODULE_DIR)/drivers/$$name/$$name.ko ] || { \
			echo "The build against $(KDIR) made no $$name.ko." >&2; exit 1; }; \
	done

tool:
	@mkdir -p $(TOOL_DIR)
	$(MAKE) -C tools/nvwan O=$(TOOL_DIR)

install-tool: tool
	$(INSTALL_FILES) tool $(TOOL_DIR)/nvwan

install: modules install-tool
	install -D -m 644 -t $(DESTDIR)/lib/modules/$(RELEASE)/updates $(MODULE_DIR)/drivers/*/*.ko
	$(if $(DESTDIR),,depmod $(RELEASE))

# DKMS builds for the kernel of KDIR now, and for each new one.
install-dkms: install-tool
	$(if $(DESTDIR),,$(DKMS_REMOVE))
	$(INSTALL_FILES) source
	$(if $(DESTDIR),,dkms install nvwan/$(VERSION) $(RELEASE:%=-k %))

DKMS_REMOVE = [ ! -d /var/lib/dkms/nvwan/$(VERSION) ] || dkms remove nvwan/$(VERSION) --all

uninstall:
	$(if $(DESTDIR),,$(DKMS_REMOVE))
	$(INSTALL_FILES) remove
	@for module in $(DESTDIR)/lib/modules/*/updates/nvwan.ko; do \
		[ -e "$$module" ] || continue; \
		rm -v "$$module" "$${module%.ko}"_copy.ko "$${module%.ko}"_dataset.ko; \
		$(if $(DESTDIR),:,depmod) "$$(basename "$${module%/updates/*}")"; \
	done

deb: tool
	tools/packaging/deb $(TOOL_DIR)/nvwan $(BUILD)/deb

rpm:
	@tools/packaging/rpm $(BUILD)/rpm

image: tool
	@tools/packaging/image $(TOOL_DIR)/nvwan $(BUILD)/image/nvwan-$(VERSION).tar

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
	@selftests/run -k debug -j 2 $(ARGS)

test-arm64:
	@tools/lab/install-deps gcc-aarch64-linux-gnu libc6-dev-arm64-cross qemu-system-arm
	@selftests/run -k arm64 $(or $(ARGS),$$(cat selftests/core))

demo: deps
	@PYTHONPATH=tools /usr/bin/python3 -u -m bench.demo $(ARGS)

bench:
	@tools/lab/install-deps globus-gridftp-server-progs globus-gass-copy-progs \
		xrootd-server xrootd-client iperf3 mbuffer time python3-matplotlib
	@tools/bench/run $(ARGS)

shell: deps
	@tools/lab/run $(ARGS)

clean:
	rm -rf $(BUILD)
