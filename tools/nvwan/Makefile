# SPDX-License-Identifier: GPL-2.0
# make [O=DIR] builds DIR/nvwan from the C files in the folders here.

top := $(abspath ../..)
O ?= $(top)/build/tool
ifneq ($(CROSS_COMPILE),)
CC := $(CROSS_COMPILE)gcc
endif
PKG_CONFIG ?= $(CROSS_COMPILE)pkg-config
CFLAGS ?= -O2 -g -D_FORTIFY_SOURCE=2 -fstack-protector-strong

libs := libnl-genl-3.0 libkmod json-c blkid uuid libbpf zlib inih
version := $(shell $(top)/tools/packaging/version)
flags := -std=gnu11 -pthread -D_GNU_SOURCE -D_FILE_OFFSET_BITS=64 -I. -I$(top)/drivers/include \
	-Wall -Wextra -Wshadow -Wmissing-prototypes -Wno-unused-parameter -Werror \
	$(patsubst -I%,-isystem %,$(shell $(PKG_CONFIG) --cflags $(libs) libmicrohttpd))
objects := $(patsubst %.c,$(O)/%.o,$(wildcard */*.c))

$(O)/nvwan: $(objects)
	$(CC) -pthread $(CFLAGS) $(LDFLAGS) -o $@ $^ $(shell $(PKG_CONFIG) --libs $(libs)) -lresolv

$(O)/%.o: %.c Makefile
	@mkdir -p $(@D)
	$(CC) $(flags) $(CPPFLAGS) $(CFLAGS) -MMD -MP -c -o $@ $<

$(O)/cmd/main.o: $(top)/dkms.conf
$(O)/cmd/main.o: flags += -DNVWAN_VERSION='"$(version)"'

clean:
	$(RM) $(O)/nvwan $(objects) $(objects:.o=.d)

.PHONY: clean
-include $(objects:.o=.d)
