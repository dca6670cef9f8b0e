/* SPDX-License-Identifier: GPL-2.0 */
#ifndef NVWAN_TOOL_EXPORT_ARCHIVE_H
#define NVWAN_TOOL_EXPORT_ARCHIVE_H

#include "export_tree.h"

/* Fills the tree's map and its counts from its root: the archive, the index and the footer. */
int archive_write(struct export_tree *tree, const struct strlist *globs, struct error *err);

#endif
