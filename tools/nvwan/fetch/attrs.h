/* SPDX-License-Identifier: GPL-2.0 */
#ifndef FETCH_ATTRS_H
#define FETCH_ATTRS_H

#include "fetch/fetch.h"

/* The S_IFMT bits of an entry, and the rest of the mode that it is to have. */
mode_t attrs_type(const struct dataset_entry *entry);
mode_t attrs_mode(const struct fetch *fetch, uint32_t entry);
/* ACLs count among them. */
bool attrs_have_xattrs(const struct dataset_entry *entry);

/* Whether the time is the entry's, as nearly as the file system can hold it. */
bool attrs_time_matches(const struct fetch *fetch, uint32_t entry, const struct stat *st);
/* The mode and, with --owners, the owner. */
bool attrs_rights_match(const struct fetch *fetch, uint32_t entry, const struct stat *st);
/* Those, the ACLs and the xattrs, as far as the file system keeps them. */
bool attrs_match(const struct fetch *fetch, uint32_t entry, int fd, const struct stat *st);

/*
 * For what is to receive data, and has been given the narrowest mode that it takes. If that
 * lets anybody read who may not at the source, this fails the entry and returns false.
 */
bool attrs_admit(struct fetch *fetch, uint32_t entry, const struct stat *st);
/* Takes from a directory that was present the rights that it is about to lose. */
void attrs_narrow(struct fetch *fetch, uint32_t directory, int fd);

/*
 * Sets xattrs, owner, ACLs and mode. @st is how the file is now, or NULL for a new one.
 * An xattr that cannot be set is noted. Other failures are negative errno values.
 */
int attrs_set(struct fetch *fetch, uint32_t entry, int fd, const struct stat *st);
/* Of @name in directory @fd, without following a link; or if that is NULL of @fd. */
int attrs_set_time(struct fetch *fetch, uint32_t entry, int fd, const char *name);

#endif
