# SPDX-License-Identifier: GPL-2.0
#
# Kernels differ even inside a stable series, so compat.h is fed by compile
# probes: drivers/compat/probes/NAME.c defines NVWAN_HAVE_NAME if it compiles.

nvwan-root := $(patsubst %/,%,$(dir $(abspath $(lastword $(MAKEFILE_LIST)))))
nvwan-modules := $(patsubst $(nvwan-root)/%Kbuild,%,$(wildcard $(nvwan-root)/drivers/*/Kbuild))
ifeq ($(nvwan-modules),)
$(error nvwan: no modules in $(nvwan-root)/drivers)
endif

obj-m += $(nvwan-modules)
subdir-ccflags-y += -I$(nvwan-root)/drivers/include -I$(nvwan-root)/drivers/compat -I$(obj)
nvwan-version := $(shell sed -n 's/^PACKAGE_VERSION="\(.*\)"$$/\1/p' $(nvwan-root)/dkms.conf)
subdir-ccflags-y += -DNVWAN_VERSION='"$(nvwan-version)"'

quiet_cmd_probe = PROBE   $@
      cmd_probe = $(CONFIG_SHELL) $(nvwan-root)/drivers/compat/probe.sh $@ \
		  $(CC) $(filter-out -Wp$(comma)-MMD%,$(c_flags)) -DMODULE

$(obj)/nvwan_probes.h: $(wildcard $(nvwan-root)/drivers/compat/probes/*.c) \
		       $(objtree)/include/generated/autoconf.h
	$(call cmd,probe)

$(addprefix $(obj)/,$(nvwan-modules:/=)): $(obj)/nvwan_probes.h

clean-files += nvwan_probes.h
