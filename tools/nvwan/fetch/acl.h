/* SPDX-License-Identifier: GPL-2.0 */
/* POSIX ACLs in DIR. The descriptor of a device node is one from O_PATH. */
#ifndef FETCH_ACL_H
#define FETCH_ACL_H

#include "fetch/fetch.h"

enum acl_state {
	ACL_SAME,
	ACL_OTHER_ONE,
	ACL_LEFT_OUT,	/* the entry has one that the file system does not take */
};

/* A version 1 index does not know of ACLs, so those in DIR then count as the same. */
enum acl_state acl_compare(const struct fetch *fetch, uint32_t entry, int fd);
/*
 * Gives the file the entry's ACLs and no others. Returns ACL_SAME, or ACL_LEFT_OUT with a warning,
 * or a negative errno value if the file keeps one that it should not have.
 */
int acl_set(struct fetch *fetch, uint32_t entry, int fd);
/* Whether what is made in a directory may inherit an ACL, now or once another shard has ended. */
bool acl_is_inherited(int fd);
bool acl_has_default(const struct dataset_entry *entry);

#endif
