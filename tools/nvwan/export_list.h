/* SPDX-License-Identifier: GPL-2.0 */
#ifndef NVWAN_TOOL_EXPORT_LIST_H
#define NVWAN_TOOL_EXPORT_LIST_H

#include "export_walk.h"

/*
 * Opens a directory beneath @root through no symlink, and makes it the working
 * directory. @path may have any length. Returns a descriptor or a negative errno value.
 */
int list_enter(int root, const char *path);
/* Gives the directory its entries, with only their names, or else its error. */
void list_names(int fd, const struct strlist *excludes, struct walk_directory *directory);

#endif
