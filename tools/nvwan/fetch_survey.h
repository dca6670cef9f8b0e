/* SPDX-License-Identifier: GPL-2.0 */
#ifndef NVWAN_TOOL_FETCH_SURVEY_H
#define NVWAN_TOOL_FETCH_SURVEY_H

#include "fetch_tree.h"

/*
 * Compares a directory that is present with the index, and marks its entries. Unless
 * the run is dry it also mends attributes, and removes what is to go. @other is for
 * the first names of hard links.
 */
void fetch_survey(struct fetch_tree *tree, struct fetch_tree *other, uint32_t directory);

/*
 * For --delete: removes @name, with all below it that the filters cover, from a
 * directory that is open as @fd. Returns whether it is gone.
 */
bool fetch_delete(struct fetch *fetch, uint32_t directory, int fd, const char *name);

#endif
