/* SPDX-License-Identifier: GPL-2.0 */
#ifndef EXPORT_ARCHIVE_H
#define EXPORT_ARCHIVE_H

#include "export/tree.h"

/* Fills the tree's map and its counts from its root: the archive, the index and the footer. */
int archive_write(struct export_tree *tree, const struct strlist *globs, struct error *err);

#endif
