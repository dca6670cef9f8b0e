// SPDX-License-Identifier: GPL-2.0
#include "dataset_sample.h"
#include "ktap.h"
#include "seeded.h"

#define USERS	3
#define GROUPS	3

struct acl {
	uint32_t version;
	struct posix_acl_xattr_entry entry[4 + USERS + GROUPS];
	size_t count;
};

static struct xattr xattr_of(const struct acl *acl)
{
	return (struct xattr){ ACL_ACCESS_XATTR, acl, 4 + 8 * acl->count };
}

static void add(struct acl *acl, uint16_t tag, uint16_t rights, uint32_t id)
{
	acl->version = htole32(POSIX_ACL_XATTR_VERSION);
	acl->entry[acl->count++] = (typeof(*acl->entry)){ htole16(tag), htole16(rights),
							  htole32(id) };
}

/* POSIX's rule for one right of a user who is not the owner. Bit 0 of @groups is the file's. */
static bool grants(const struct acl *acl, uint32_t user, unsigned int groups, unsigned int right)
{
	unsigned int mask = le16toh(acl->entry[acl->count - 2].e_perm), rights = 0;
	bool in_group = false;

	for (size_t i = 0; i < acl->count; i++) {
		unsigned int tag = le16toh(acl->entry[i].e_tag), id = le32toh(acl->entry[i].e_id);

		if (tag == ACL_USER && id == user)
			return le16toh(acl->entry[i].e_perm) & mask & right;
		if (tag & (ACL_GROUP_OBJ | ACL_GROUP) && groups >> id & 1) {
			in_group = true;
			rights |= le16toh(acl->entry[i].e_perm);
		}
	}
	return (in_group ? rights & mask : le16toh(acl->entry[acl->count - 1].e_perm)) & right;
}

/* It is also the widest such mode: each right that it lacks is denied to somebody. */
static void a_narrowed_mode_grants_nobody_more(void)
{
	for (int round = 0; round < 5000; round++) {
		unsigned int safe = 077;
		struct xattr xattr;
		struct acl acl = {};

		add(&acl, ACL_USER_OBJ, 6, 0);
		for (uint32_t id = below(USERS + 1); id; id--)
			add(&acl, ACL_USER, below(8) | below(8), id);
		add(&acl, ACL_GROUP_OBJ, below(8), 0);
		for (uint32_t id = below(GROUPS + 1); id; id--)
			add(&acl, ACL_GROUP, below(8) | below(8), id);
		add(&acl, ACL_MASK, below(8), 0);
		add(&acl, ACL_OTHER, below(8), 0);
		for (uint32_t user = 0; user <= USERS; user++)
			for (unsigned int groups = 0; groups < 2 << GROUPS; groups++)
				for (unsigned int right = 1; right < 8; right *= 2)
					if (!grants(&acl, user, groups, right))
						safe &= ~(groups & 1 ? right << 3 : right);
		xattr = xattr_of(&acl);
		if (!EXPECT(acl_is_valid(&xattr)) ||
		    !EXPECT_EQ(acl_narrow_mode(&xattr, 02777), 02600 | safe))
			return;
	}
}

static void what_the_kernel_would_refuse_is_not_valid(void)
{
	static const struct posix_acl_xattr_entry wrong[][5] = {
		{ { ACL_USER_OBJ, 0, 0 }, { ACL_GROUP_OBJ, 0, 0 } },
		{ { ACL_GROUP_OBJ, 0, 0 }, { ACL_USER_OBJ, 0, 0 }, { ACL_OTHER, 0, 0 } },
		{ { ACL_USER_OBJ, 8, 0 }, { ACL_GROUP_OBJ, 0, 0 }, { ACL_OTHER, 0, 0 } },
		{ { ACL_USER_OBJ, 0, 0 }, { 6, 0, 0 }, { ACL_OTHER, 0, 0 } },
		{ { ACL_USER_OBJ, 0, 0 }, { ACL_GROUP_OBJ, 0, 0 }, { ACL_OTHER, 0, 0 },
		  { ACL_OTHER, 0, 0 } },
		{ { ACL_USER_OBJ, 0, 0 }, { ACL_USER, 0, 7 }, { ACL_GROUP_OBJ, 0, 0 },
		  { ACL_OTHER, 0, 0 } },
		{ { ACL_USER_OBJ, 0, 0 }, { ACL_USER, 0, -1 }, { ACL_GROUP_OBJ, 0, 0 },
		  { ACL_MASK, 0, 0 }, { ACL_OTHER, 0, 0 } },
	};
	struct xattr xattr;

	for (size_t i = 0; i < ARRAY_SIZE(wrong); i++) {
		struct acl acl = {};

		for (size_t j = 0; j < 5 && wrong[i][j].e_tag; j++)
			add(&acl, wrong[i][j].e_tag, wrong[i][j].e_perm, wrong[i][j].e_id);
		xattr = xattr_of(&acl);
		EXPECT(!acl_is_valid(&xattr));
	}
	xattr = sample_xattrs[2];
	for (xattr.size = 0; xattr.size < sample_xattrs[2].size; xattr.size++)
		EXPECT(!acl_is_valid(&xattr));
}

static uint16_t nfs4_mode(const char *bytes, size_t size)
{
	return acl_foreign_mode(&(struct xattr){ "system.nfs4_acl", bytes, size }, 02775);
}

#define NFS4_MODE(...)	nfs4_mode("\0\0\0\0" __VA_ARGS__, sizeof("\0\0\0\0" __VA_ARGS__) - 1)
#define ALLOW(mask)	"\0\0\0\0\0\0\0\0\0\0\0" mask
#define DENY(mask)	"\0\0\0\1\0\0\0\0\0\0\0" mask
#define INHERITED(mask)	"\0\0\0\1\0\0\0\x09\0\0\0" mask
#define GROUP		"\0\0\0\6GROUP@\0\0"
#define EVERYONE	"\0\0\0\011EVERYONE@\0\0\0"
#define BOB		"\0\0\0\3bob\0"

static void an_nfs4_acl_narrows_the_mode(void)
{
	EXPECT_EQ(NFS4_MODE(ALLOW("\x23") GROUP ALLOW("\x21") EVERYONE), 02775);
	EXPECT_EQ(NFS4_MODE(DENY("\1") BOB ALLOW("\x23") GROUP ALLOW("\x21") EVERYONE), 02731);
	EXPECT_EQ(NFS4_MODE(ALLOW("\x23") BOB ALLOW("\1") GROUP), 02740);
	EXPECT_EQ(NFS4_MODE(DENY("\1") GROUP ALLOW("\1") EVERYONE), 02704);
	EXPECT_EQ(NFS4_MODE(INHERITED("\1") BOB ALLOW("\1") EVERYONE DENY("\1") BOB), 02744);
	EXPECT_EQ(NFS4_MODE(ALLOW("\1") "\xff\xff\xff\xff"), 02700);
	EXPECT_EQ(acl_foreign_mode(&(struct xattr){ "system.richacl", "", 0 }, 0666), 0600);
}

KTAP_MAIN(KTAP_TEST(a_narrowed_mode_grants_nobody_more),
	  KTAP_TEST(what_the_kernel_would_refuse_is_not_valid),
	  KTAP_TEST(an_nfs4_acl_narrows_the_mode))
