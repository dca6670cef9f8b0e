// SPDX-License-Identifier: GPL-2.0
/* Implements --user: looks up a user, and gives a thread that user's rights to files. */
#include <errno.h>
#include <grp.h>
#include <pwd.h>
#include <stdlib.h>
#include <string.h>
#include <sys/fsuid.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "lib/user.h"

static bool read_id(const char *text, uint32_t *id)
{
	char *end;
	unsigned long long number = strtoull(text, &end, 10);

	*id = number;
	return *text >= '0' && *text <= '9' && !*end && number < UINT32_MAX;
}

static int find_group(const char *text, gid_t *gid, struct error *err)
{
	const struct group *group = getgrnam(text);

	if (group)
		*gid = group->gr_gid;
	else if (!read_id(text, gid))
		return error_set(err, -ENOENT, "there is no group '%s'", text);
	return 0;
}

static void list_groups(const char *name, struct user *user)
{
	do
		user->groups = must(reallocarray(user->groups, user->group_count + 1,
						 sizeof(gid_t)));
	while (getgrouplist(name, user->gid, user->groups, &user->group_count) < 0);
}

static int find_parts(const char *name, const char *group, struct user *user, struct error *err)
{
	const struct passwd *entry = getpwnam(name);

	if (!entry && !read_id(name, &user->uid))
		return error_set(err, -ENOENT, "there is no user '%s'", name);
	entry = entry ?: getpwuid(user->uid);
	if (entry) {
		user->uid = entry->pw_uid;
		user->gid = entry->pw_gid;
		list_groups(entry->pw_name, user);
	} else {
		/* A container often has no passwd entry, so the user's number is its group too. */
		user->gid = user->uid;
	}
	return group ? find_group(group, &user->gid, err) : 0;
}

int user_find(const char *text, struct user *user, struct error *err)
{
	char *copy = xstrdup(text), *group = copy;
	const char *name = strsep(&group, ":");
	int ret;

	*user = (struct user){};
	ret = find_parts(name, group, user, err);
	free(copy);
	return ret;
}

void user_free(struct user *user)
{
	free(user->groups);
	*user = (struct user){};
}

static bool become(const struct user *user)
{
	/* libc's setgroups() would change every thread. */
	if (syscall(SYS_setgroups, user->group_count, user->groups))
		return false;
	setfsgid(user->gid);
	setfsuid(user->uid);
	return (gid_t)setfsgid(-1) == user->gid && (uid_t)setfsuid(-1) == user->uid;
}

int user_enter(const struct user *user, struct user *before, struct error *err)
{
	int count = getgroups(0, NULL);

	/* Only a change from user 0 takes away the capabilities that override permissions. */
	if (geteuid())
		return error_set(err, -EPERM, "--user needs root");
	*before = (struct user){ .uid = setfsuid(-1), .gid = setfsgid(-1) };
	before->groups = xzalloc((count + 1) * sizeof(gid_t));
	before->group_count = getgroups(count, before->groups);
	if (become(user))
		return 0;
	user_leave(before);
	return error_sys(err, -EPERM, "cannot act as user %u", user->uid);
}

void user_leave(struct user *before)
{
	become(before);
	user_free(before);
}
