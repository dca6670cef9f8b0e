/* SPDX-License-Identifier: GPL-2.0 */
#ifndef LIB_FILE_H
#define LIB_FILE_H

#include <stdbool.h>
#include <stddef.h>
#include <sys/stat.h>

static inline bool same_inode(const struct stat *a, const struct stat *b)
{
	return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

/* Free the results. The first puts the working directory before a relative path. */
char *file_absolute(const char *path);
char *file_directory(const char *path);

/*
 * These locks belong to the open file, so they last while any process or kernel job has it.
 * @type is F_RDLCK, F_WRLCK or F_UNLCK. Locking fails with a negative errno value.
 */
int file_lock_byte(int fd, off_t byte, short type, bool wait);
/* Whether another open file has a lock that @type conflicts with. A @length of 0 is to the end. */
bool file_is_locked(int fd, off_t start, off_t length, short type);
/* The same for one byte of a file that is not open. */
bool file_is_locked_at(const char *path, off_t byte, short type);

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
/* Both paths are in one directory. */
int operand_rename(const char *from, const char *to);

/* Opens a path below @directory through no symlink. Fails with a negative errno value. */
int file_open_beneath(int directory, const char *path, int flags);

#define FD_PATH_SIZE 32

/* The name under /proc by which a call that takes a path reaches @fd. Returns @path. */
const char *file_fd_path(int fd, char path[FD_PATH_SIZE]);

/* @type is the d_type that the directory gives, which may be DT_UNKNOWN. */
typedef void file_visit_fn(const char *name, unsigned char type, void *context);

/*
 * Calls @visit for each name but "." and ".." from a directory's current offset on, and reads up
 * to @bytes at a time. Fails with a negative errno value.
 */
int file_list(int fd, size_t bytes, file_visit_fn *visit, void *context);

#endif
