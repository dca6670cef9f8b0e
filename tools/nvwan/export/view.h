/* SPDX-License-Identifier: GPL-2.0 */
#ifndef EXPORT_VIEW_H
#define EXPORT_VIEW_H

#include "export/tree.h"
#include "nvme/view.h"

/* Makes a view of @tree, or of the drive if that is NULL, and gives its device. */
int view_add(const struct view *view, const struct export_tree *tree, char path[VIEW_PATH_SIZE],
	     struct error *err);
/* Removes the views of @nqn that serve no namespace, also any that a killed nvwan left. */
int views_release(const char *nqn, struct error *err);

#endif
