/* SPDX-License-Identifier: GPL-2.0 */
#ifndef NVWAN_TOOL_FETCH_ATTRS_H
#define NVWAN_TOOL_FETCH_ATTRS_H

#include "fetch.h"

/* The S_IFMT bits of an entry, and the rest of the mode that it is to have. */
mode_t attrs_type(const struct dataset_entry *entry);
mode_t attrs_mode(const struct fetch *fetch, uint32_t entry);
bool attrs_have_xattrs(const struct dataset_entry *entry);

bool attrs_time_matches(const struct dataset_entry *entry, const struct stat *st);
/* The mode and, with --owners, the owner. */
bool attrs_rights_match(const struct fetch *fetch, uint32_t entry, const struct stat *st);
/* Whether it has all that the entry has. */
bool attrs_xattrs_match(const struct dataset_entry *entry, int fd);

/*
 * Sets xattrs, owner and mode. @st is how the file is now, or NULL for a new one.
 * An xattr that cannot be set is noted. Other failures are negative errno values.
 */
int attrs_set(struct fetch *fetch, uint32_t entry, int fd, const struct stat *st);
/* Of @name in directory @fd, without following a link; or if that is NULL of @fd. */
int attrs_set_time(const struct dataset_entry *entry, int fd, const char *name);

#endif
