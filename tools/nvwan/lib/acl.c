// SPDX-License-Identifier: GPL-2.0
/* Validates access control lists, and derives file modes that grant no more than an ACL does. */
#include <endian.h>
#include <linux/nfs4.h>
#include <linux/posix_acl.h>
#include <linux/posix_acl_xattr.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "lib/acl.h"
#include "lib/util.h"

#define ACL_HEAD	sizeof(struct posix_acl_xattr_header)
#define ACL_NAMED	(ACL_USER | ACL_GROUP)
#define ACL_REQUIRED	(ACL_USER_OBJ | ACL_GROUP_OBJ | ACL_OTHER)
#define ACL_RIGHTS	(ACL_READ | ACL_WRITE | ACL_EXECUTE)
#define NFS4_XATTR	"system.nfs4_acl"

bool acl_is_posix(const char *name)
{
	return !strcmp(name, ACL_ACCESS_XATTR) || !strcmp(name, ACL_DEFAULT_XATTR);
}

/* Gives entry @number in this machine's byte order, or false if there is none. */
static bool acl_entry(const struct xattr *acl, size_t number,
		      struct posix_acl_xattr_entry *entry)
{
	size_t at = ACL_HEAD + number * sizeof(*entry);

	if (at + sizeof(*entry) > acl->size)
		return false;
	memcpy(entry, (const char *)acl->value + at, sizeof(*entry));
	entry->e_tag = le16toh(entry->e_tag);
	entry->e_perm = le16toh(entry->e_perm);
	entry->e_id = le32toh(entry->e_id);
	return true;
}

/*
 * The kernel requires the entries in rising order of their tags, each of which is one bit. Only the
 * entries of named users and groups may repeat a tag, and those need a mask entry.
 */
bool acl_is_valid(const struct xattr *acl)
{
	struct posix_acl_xattr_entry entry;
	unsigned int seen = 0, last = 0;
	uint32_t version;

	if (acl->size % sizeof(entry) != ACL_HEAD)
		return false;
	memcpy(&version, acl->value, sizeof(version));
	for (size_t i = 0; acl_entry(acl, i, &entry); i++) {
		unsigned int tag = entry.e_tag;

		if (__builtin_popcount(tag) != 1 || tag > ACL_OTHER || tag < last ||
		    entry.e_perm & ~ACL_RIGHTS)
			return false;
		if (tag & ACL_NAMED ? entry.e_id == (uint32_t)ACL_UNDEFINED_ID : tag == last)
			return false;
		seen |= tag;
		last = tag;
	}
	return le32toh(version) == POSIX_ACL_XATTR_VERSION &&
	       (seen & ACL_REQUIRED) == ACL_REQUIRED && (seen & ACL_MASK || !(seen & ACL_NAMED));
}

/* The rights that all entries with one of @tags have, or @otherwise if there are none. */
static unsigned int acl_common(const struct xattr *acl, unsigned int tags,
			       unsigned int otherwise)
{
	struct posix_acl_xattr_entry entry;
	unsigned int rights = ~0U;

	for (size_t i = 0; acl_entry(acl, i, &entry); i++)
		if (entry.e_tag & tags)
			rights &= entry.e_perm;
	return rights == ~0U ? otherwise : rights;
}

uint16_t acl_full_mode(const struct xattr *acl, uint16_t mode)
{
	return (mode & ~ACCESSPERMS) | acl_common(acl, ACL_USER_OBJ, 0) << 6 |
	       acl_common(acl, ACL_MASK, acl_common(acl, ACL_GROUP_OBJ, 0)) << 3 |
	       acl_common(acl, ACL_OTHER, 0);
}

/*
 * Without the ACL, a named user gets the rights of the group or of others, and a named group gets
 * those of others. So these two classes may keep only the rights that the named entries have too.
 */
uint16_t acl_narrow_mode(const struct xattr *acl, uint16_t mode)
{
	unsigned int group = acl_common(acl, ACL_USER | ACL_GROUP_OBJ | ACL_MASK, 0);
	bool names = acl_common(acl, ACL_NAMED, ~0U) != ~0U;
	unsigned int others = acl_common(acl, ACL_OTHER | (names ? ACL_NAMED | ACL_MASK : 0), 0);

	return (acl_full_mode(acl, mode) & ~0077) | group << 3 | others;
}

char *acl_text(const struct xattr *acl)
{
	static const char *const tags[] = { "user", "user", "group", "group", "mask", "other" };
	struct posix_acl_xattr_entry entry;
	size_t size;
	char *text;
	FILE *file = must(open_memstream(&text, &size));

	for (size_t i = 0; acl_entry(acl, i, &entry); i++) {
		fprintf(file, "%s%s:", i ? "," : "", tags[__builtin_ctz(entry.e_tag)]);
		if (entry.e_tag & ACL_NAMED)
			fprintf(file, "%u", entry.e_id);
		fprintf(file, ":%c%c%c", entry.e_perm & ACL_READ ? 'r' : '-',
			entry.e_perm & ACL_WRITE ? 'w' : '-',
			entry.e_perm & ACL_EXECUTE ? 'x' : '-');
	}
	fclose(file);
	return must(text);
}

bool acl_is_foreign(const char *name)
{
	return !strcmp(name, NFS4_XATTR) || !strcmp(name, "system.nfs4_acl_xdr") ||
	       !strcmp(name, "system.richacl");
}

struct nfs4_entry {
	uint32_t type, flags, mask, who_size;
	const char *who;
};

/* Reads the entry at *@at, which is in XDR, and moves past it. */
static bool nfs4_next(const struct xattr *acl, size_t *at, struct nfs4_entry *entry)
{
	const char *bytes = acl->value;
	uint32_t words[4];

	if (*at + sizeof(words) > acl->size)
		return false;
	memcpy(words, bytes + *at, sizeof(words));
	*at += sizeof(words);
	*entry = (struct nfs4_entry){ be32toh(words[0]), be32toh(words[1]), be32toh(words[2]),
				      be32toh(words[3]), bytes + *at };
	*at += (entry->who_size + 3ULL) & ~3ULL;
	return *at <= acl->size;
}

static bool nfs4_is_for(const struct nfs4_entry *entry, const char *who)
{
	return entry->who_size == strlen(who) && !memcmp(entry->who, who, entry->who_size);
}

/*
 * The first entry that names a right decides it. The group or others keep a right only if it is
 * allowed to all of them before it is denied to anybody who might be one of them.
 */
static unsigned int nfs4_rights(const struct xattr *acl, bool group)
{
	uint32_t allowed = 0, denied = 0;
	struct nfs4_entry entry;

	for (size_t at = sizeof(uint32_t); nfs4_next(acl, &at, &entry);) {
		if (entry.flags & NFS4_ACE_INHERIT_ONLY_ACE || nfs4_is_for(&entry, "OWNER@") ||
		    (!group && nfs4_is_for(&entry, "GROUP@")))
			continue;
		if (entry.type == NFS4_ACE_ACCESS_DENIED_ACE_TYPE)
			denied |= entry.mask;
		if (entry.type == NFS4_ACE_ACCESS_ALLOWED_ACE_TYPE &&
		    (nfs4_is_for(&entry, "GROUP@") || nfs4_is_for(&entry, "EVERYONE@")))
			allowed |= entry.mask & ~denied;
	}
	return (allowed & NFS4_ACE_READ_DATA ? ACL_READ : 0) |
	       (allowed & NFS4_ACE_WRITE_DATA ? ACL_WRITE : 0) |
	       (allowed & NFS4_ACE_EXECUTE ? ACL_EXECUTE : 0);
}

/* An ACL in a form that is not known here leaves only the owner's rights. */
uint16_t acl_foreign_mode(const struct xattr *acl, uint16_t mode)
{
	uint16_t kept = ~0077;

	if (!strcmp(acl->name, NFS4_XATTR))
		kept |= nfs4_rights(acl, true) << 3 | nfs4_rights(acl, false);
	return mode & kept;
}
