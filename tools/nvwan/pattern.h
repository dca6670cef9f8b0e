/* SPDX-License-Identifier: GPL-2.0 */
#ifndef NVWAN_TOOL_PATTERN_H
#define NVWAN_TOOL_PATTERN_H

#include "util.h"

/*
 * Whether one of the globs of --include or --exclude names @path, which is relative
 * to the tree. A glob with no slash but at its end matches a name at any depth, and
 * any other matches the whole path. One that ends in a slash matches only directories.
 */
bool patterns_match(const struct strlist *globs, const char *path, bool directory);

#endif
