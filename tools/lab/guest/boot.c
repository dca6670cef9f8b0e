// SPDX-License-Identifier: GPL-2.0
/* Brings a guest from its bare initramfs to where the host's programs run. */
#define _GNU_SOURCE
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <stdlib.h>
#include <sys/mount.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "boot.h"

#define SHARE_OPTIONS	"trans=virtio,version=9p2000.L,cache=loose,msize=512000"
#define PORT_TRIES	3000	/* 10 ms apart */

static void must_mount(const char *source, const char *dir, const char *type,
		       unsigned long flags, const char *options)
{
	if (mount(source, dir, type, flags, options))
		err(1, "mount %s", dir);
}

static void mount_share(const char *tag, const char *dir)
{
	if (!mount(tag, dir, "9p", MS_RDONLY, SHARE_OPTIONS))
		return;
	if (errno != ENODEV)
		err(1, "mount %s", dir);
	must_mount(tag, dir, "virtiofs", MS_RDONLY, NULL);
}

/* The names sort in the order of their dependencies. */
static void load_modules(void)
{
	glob_t found;

	if (glob("/lab/boot/*.ko", 0, NULL, &found))
		errx(1, "no modules in /lab/boot");
	for (size_t i = 0; i < found.gl_pathc; i++) {
		int fd = open(found.gl_pathv[i], O_RDONLY);

		if (fd < 0 || syscall(SYS_finit_module, fd, "", 0))
			err(1, "%s", found.gl_pathv[i]);
		close(fd);
	}
	globfree(&found);
}

/* The port appears some time after its driver. */
static int open_port(void)
{
	for (int i = 0; i < PORT_TRIES; i++) {
		glob_t found;
		int fd = -1;

		if (!glob("/dev/vport*p1", 0, NULL, &found))
			fd = open(found.gl_pathv[0], O_RDWR | O_CLOEXEC);
		globfree(&found);
		if (fd >= 0)
			return fd;
		usleep(10000);
	}
	errx(1, "no control port");
}

int boot(void)
{
	must_mount("proc", "/proc", "proc", 0, NULL);
	must_mount("sysfs", "/sys", "sysfs", 0, NULL);
	must_mount("devtmpfs", "/dev", "devtmpfs", 0, NULL);
	must_mount("tmpfs", "/tmp", "tmpfs", 0, "size=90%");
	load_modules();
	must_mount("configfs", "/sys/kernel/config", "configfs", 0, NULL);
	mount_share("usr", "/usr");
	mount_share("modules", "/lab/modules");
	mount_share("share", "/lab/share");

	setenv("PATH", "/lab/bin:/usr/bin:/usr/sbin", 1);
	setenv("HOME", "/root", 1);
	if (chdir("/tmp"))
		err(1, "/tmp");
	return open_port();
}
