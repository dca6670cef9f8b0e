/* SPDX-License-Identifier: GPL-2.0 */
#ifndef COPY_LIST_H
#define COPY_LIST_H

#include "copy/copy.h"

/* Adds the pairs in the file @path, or in standard input for "-", and names the set after it. */
int copy_list_read(struct copy *copy, const char *path, struct error *err);

#endif
