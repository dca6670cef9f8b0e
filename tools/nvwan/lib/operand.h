/* SPDX-License-Identifier: GPL-2.0 */
#ifndef LIB_OPERAND_H
#define LIB_OPERAND_H

#include <sys/stat.h>

/*
 * The service resolves a client's paths, checks them, and sets this in the command's
 * environment. A symlink that has appeared in one since then fails with ELOOP.
 */
#define OPERAND_RESOLVED "NVWAN_RESOLVED"

/* The system calls, for the path of a source or a destination. They set errno. */
int operand_open(const char *path, int flags, mode_t mode);
int operand_stat(const char *path, struct stat *st);
int operand_mkdir(const char *path, mode_t mode);
int operand_unlink(const char *path);

#endif
