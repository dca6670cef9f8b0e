/* SPDX-License-Identifier: GPL-2.0 */
/* Access control lists, in the form of their xattrs. */
#ifndef LIB_ACL_H
#define LIB_ACL_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define ACL_ACCESS_XATTR	"system.posix_acl_access"
#define ACL_DEFAULT_XATTR	"system.posix_acl_default"

struct xattr {
	const char *name;
	const void *value;
	size_t size;
};

/* Whether this xattr name is that of one of the two POSIX ACLs. */
bool acl_is_posix(const char *name);
/* Whether the kernel would accept it. The next three take only a valid POSIX ACL. */
bool acl_is_valid(const struct xattr *acl);
/* @mode with the permission bits that the file has while it has this ACL. */
uint16_t acl_full_mode(const struct xattr *acl, uint16_t mode);
/* @mode with permission bits that by themselves grant nobody more than the ACL does. */
uint16_t acl_narrow_mode(const struct xattr *acl, uint16_t mode);
/* The text form with numeric IDs, as archives hold it. Free it. */
char *acl_text(const struct xattr *acl);

/* Whether this xattr name is that of an ACL of another kind, which a dataset cannot carry. */
bool acl_is_foreign(const char *name);
/* @mode without the group's and others' rights that such an ACL denies to anybody. */
uint16_t acl_foreign_mode(const struct xattr *acl, uint16_t mode);

#endif
