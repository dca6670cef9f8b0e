/* SPDX-License-Identifier: GPL-2.0 */
#ifndef LIB_USER_H
#define LIB_USER_H

#include <sys/types.h>

#include "lib/error.h"

/* The user that --user names, with the groups that decide its rights to files. */
struct user {
	uid_t uid;
	gid_t gid;
	gid_t *groups;
	int group_count;
};

/* @text is a name or a number, with or without ":GROUP". Free @user in either case. */
int user_find(const char *text, struct user *user, struct error *err);
void user_free(struct user *user);

/*
 * Gives the calling thread, and those that it starts, that user's rights to files.
 * It keeps its other privileges. @before is for user_leave(), which frees it.
 */
int user_enter(const struct user *user, struct user *before, struct error *err);
void user_leave(struct user *before);

#endif
