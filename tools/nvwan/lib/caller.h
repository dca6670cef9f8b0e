/* SPDX-License-Identifier: GPL-2.0 */
#ifndef LIB_CALLER_H
#define LIB_CALLER_H

#include "lib/address.h"
#include "lib/user.h"

/* By this the service tells a command for whom it runs. */
#define CALLER_VARIABLE "NVWAN_CALLER"
#define CALLER_COMMANDS_MAX		64
#define CALLER_TRANSFERS_DEFAULT	4

/* What the administrator lets the members of the users' group do. */
struct user_policy {
	struct strlist peers;	/* address ranges */
	uint64_t port;		/* on which their syncs listen; 0 for the default */
	uint64_t transfers;	/* that one user may run at once; likewise */
	bool trusted_network;
};

/* The command runs as root, but has only this user's rights to files and jobs. */
struct caller {
	struct user user;
	bool is_user;		/* else it is a client of the API, and has no policy */
	bool has_terminal;
	struct user_policy policy;
};

/* Returns NULL unless the service runs this command for somebody other than root. */
const struct caller *caller_get(void);
/* Returns the variable's setting, as "NAME=VALUE". Free it. */
char *caller_encode(const struct caller *caller);

bool caller_is_user(void);
/* The caller's user ID, or else that of the process. */
uid_t caller_uid(void);
/* Whether the command may see and control what belongs to @uid. */
bool caller_owns(uid_t uid);
/* With a caller, makes it the value of --user, and refuses any other. */
int caller_impose(const char **user, struct error *err);
/* Like user_find(), but gives the caller the groups that it had when it asked. */
int caller_find_user(const char *text, struct user *user, struct error *err);

/* These refuse what the policy does not allow. Without a user, all is allowed. */
int caller_check_peer(const union address *peer, struct error *err);
int caller_check_trust(bool in_clear, struct error *err);
/* For a command that has not come through the service, and must then be root's. */
int caller_require_root(const char *what, struct error *err);
/* For the service: counts as one of that user's commands until the process ends. */
bool caller_begin_command(uid_t uid);
/* Counts as one of the user's transfers until the process ends, or one that takes over from it. */
int caller_begin_transfer(struct error *err);

#endif
