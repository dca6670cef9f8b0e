// SPDX-License-Identifier: GPL-2.0
/* Loads kernel modules through libkmod, and explains why one cannot be loaded. */
#include <errno.h>
#include <libkmod.h>
#include <sys/utsname.h>

#include "lib/module.h"
#include "lib/sysfs.h"

static int not_installed(const char *name, struct error *err)
{
	struct utsname system;

	uname(&system);
	return error_set(err, -ENOENT, "the %s module is not installed for kernel %s", name,
			 system.release);
}

static int module_failure(const char *name, int code, struct error *err)
{
	/* These are the kernel's answers to a symbol that is unknown, or of another version. */
	if (code == -ENOENT || code == -EINVAL)
		return error_set(err, -ENOEXEC,
				 "the %s module does not fit what is loaded (see dmesg): %s", name,
				 "after an upgrade, reboot or unload nvwan's modules");
	if (code == -ENOKEY || code == -EKEYREJECTED)
		return error_set(err, code, "the %s module is not signed with a trusted key", name);
	return error_sys(err, code, "cannot load the %s module", name);
}

int module_load(const char *name, struct error *err)
{
	struct kmod_list *found = NULL;
	struct kmod_module *module;
	struct kmod_ctx *kmod;
	char state[16];
	int ret;

	/* Check sysfs first, because libkmod cannot look up a module that insmod loaded. */
	if (!sysfs_read(state, sizeof(state), "/sys/module/%s/initstate", name) && *state == 'l')
		return 0;

	kmod = must(kmod_new(NULL, NULL));
	kmod_set_log_priority(kmod, 0);
	if (kmod_module_new_from_lookup(kmod, name, &found) < 0 || !found) {
		ret = not_installed(name, err);
	} else {
		module = kmod_module_get_module(found);
		ret = kmod_module_probe_insert_module(module, 0, NULL, NULL, NULL, NULL);
		if (ret)
			ret = module_failure(name, ret < 0 ? ret : -EIO, err);
		kmod_module_unref(module);
	}
	kmod_module_unref_list(found);
	kmod_unref(kmod);
	return ret;
}
