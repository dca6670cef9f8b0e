# SPDX-License-Identifier: GPL-2.0
# make [O=DIR] builds DIR/nvwan and DIR/nvwan-serve from the C files in the folders here.

top := $(abspath ../..)
O ?= $(top)/build/tool
ifneq ($(CROSS_COMPILE),)
CC := $(CROSS_COMPILE)gcc
endif
PKG_CONFIG ?= $(CROSS_COMPILE)pkg-config
CFLAGS ?= -O2 -g -D_FORTIFY_SOURCE=2 -fstack-protector-strong

libs := libnl-genl-3.0 libkmod json-c blkid uuid libbpf zlib libkeyutils nettle libxxhash
serve_libs := libmicrohttpd
version := $(shell $(top)/tools/packaging/version)
flags := -std=gnu11 -pthread -D_GNU_SOURCE -D_FILE_OFFSET_BITS=64 -I. -I$(top)/drivers/include \
	-Wall -Wextra -Wshadow -Wmissing-prototypes -Wno-unused-parameter -Werror \
	$(patsubst -I%,-isystem %,$(shell $(PKG_CONFIG) --cflags $(libs) $(serve_libs)))
objects := $(patsubst %.c,$(O)/%.o,$(wildcard */*.c))
serve := $(filter $(O)/serve/%,$(objects))
shared := $(filter-out $(serve) $(O)/cmd/main.o,$(objects))
programs := $(O)/nvwan $(O)/nvwan-serve

all: $(programs)

$(O)/nvwan: $(O)/cmd/main.o
$(O)/nvwan-serve: $(serve)
$(O)/nvwan-serve: libs += $(serve_libs)

$(programs): $(shared)
	$(CC) -pthread $(CFLAGS) $(LDFLAGS) -o $@ $^ $(shell $(PKG_CONFIG) --libs $(libs)) -lresolv

$(O)/%.o: %.c Makefile
	@mkdir -p $(@D)
	$(CC) $(flags) $(CPPFLAGS) $(CFLAGS) -MMD -MP -c -o $@ $<

$(O)/lib/command.o: $(top)/dkms.conf
$(O)/lib/command.o: flags += -DNVWAN_VERSION='"$(version)"'

clean:
	$(RM) $(programs) $(objects) $(objects:.o=.d)

.PHONY: all clean
-include $(objects:.o=.d)
