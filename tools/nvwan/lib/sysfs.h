/* SPDX-License-Identifier: GPL-2.0 */
#ifndef LIB_SYSFS_H
#define LIB_SYSFS_H

#include <sys/types.h>

#include "lib/util.h"

/* sysfs counts a block device's size and traffic in sectors of this size. */
#define SYSFS_SECTOR_SIZE 512

/* printf format of a block device's directory, for its major and minor number. */
#define BLOCKDEV_DIR "/sys/dev/block/%u:%u"
#define NVMET_ROOT "/sys/kernel/config/nvmet"

/*
 * One-value files and their directories, in sysfs and configfs. The path comes
 * last, as a format. Failures are negative errno values.
 */

/* Drops trailing white space. @value is "" on failure. */
__printf(3, 4) int sysfs_read(char *value, size_t size, const char *format, ...);
__printf(2, 3) int sysfs_read_u64(uint64_t *value, const char *format, ...);
/* Returns the number in a file of a block device's directory, or 0 if there is no such file. */
uint64_t sysfs_block_u64(dev_t dev, const char *file);
/* Whether the file exists and holds @value. */
__printf(2, 3) bool sysfs_is(const char *value, const char *format, ...);
__printf(2, 3) int sysfs_write(const char *value, const char *format, ...);
__printf(2, 3) int sysfs_write_u64(uint64_t value, const char *format, ...);
__printf(1, 2) bool sysfs_exists(const char *format, ...);
/* A directory's names, with numbers in order. Empty if there is no such directory. */
__printf(1, 2) struct strlist sysfs_list(const char *format, ...);

/* Returns the NUMA node of the nearest device at or above a directory, or -1. */
int sysfs_numa_node(const char *directory);

#define BOOT_ID_SIZE 40

/* Reads the ID that the kernel chooses anew at each boot. Returns @text. */
const char *sysfs_boot_id(char text[BOOT_ID_SIZE]);

#endif
