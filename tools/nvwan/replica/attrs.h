/* SPDX-License-Identifier: GPL-2.0 */
/* The attributes of the entries in DIR: mode, owner, time, xattrs and ACLs. */
#ifndef REPLICA_ATTRS_H
#define REPLICA_ATTRS_H

#include "replica/state.h"

/* The S_IFMT bits of an entry, and the rest of the mode that it is to have. */
mode_t attrs_type(const struct dataset_entry *entry);
mode_t attrs_mode(const struct fetch *fetch, uint32_t entry);
/* Whether the entry has any xattr. An ACL counts as one. */
bool attrs_have_xattrs(const struct dataset_entry *entry);

/* Whether the time is the entry's, as nearly as the file system can hold it. */
bool attrs_time_matches(const struct fetch *fetch, uint32_t entry, const struct stat *st);
/* Whether the mode matches and, with --owners, the owner. */
bool attrs_rights_match(const struct fetch *fetch, uint32_t entry, const struct stat *st);
/* Whether those two, the ACLs and the xattrs match, as far as the file system keeps them. */
bool attrs_match(const struct fetch *fetch, uint32_t entry, int fd, const struct stat *st);

/*
 * Checks a file or directory before it receives data, once its mode is as narrow as it can be made.
 * If anybody could read it who may not at the source, this fails the entry and returns false.
 */
bool attrs_check_exposure(struct fetch *fetch, uint32_t entry, const struct stat *st);
/* Takes from an existing directory, ahead of time, the rights that its final mode will not give. */
void attrs_narrow(struct fetch *fetch, uint32_t directory, int fd);

/*
 * Sets the xattrs, owner, ACLs and mode. @st is how the file is now, or NULL for a new one. An
 * xattr that cannot be set is reported here. Other failures are returned as negative errno values.
 */
int attrs_set(struct fetch *fetch, uint32_t entry, int fd, const struct stat *st);
/* Sets the mtime of @name in directory @fd, not following a link; or of @fd if @name is NULL. */
int attrs_set_time(struct fetch *fetch, uint32_t entry, int fd, const char *name);

/* acl.c: POSIX ACLs. For a device node, @fd is a descriptor from O_PATH. */

enum acl_state {
	ACL_SAME,
	ACL_DIFFERENT,
	ACL_LEFT_OUT,	/* the entry has one that the file system does not take */
};

/* A version 1 index does not know of ACLs, so those in DIR then count as the same. */
enum acl_state acl_compare(const struct fetch *fetch, uint32_t entry, int fd);
/*
 * Gives the file the entry's ACLs and no others. Returns ACL_SAME, or ACL_LEFT_OUT with a warning,
 * or a negative errno value if the file keeps one that it should not have.
 */
int acl_set(struct fetch *fetch, uint32_t entry, int fd);
/* Whether the directory has a default ACL, which whatever is made in it inherits. */
bool acl_is_inherited(int fd);
bool acl_has_default(const struct dataset_entry *entry);

#endif
