// SPDX-License-Identifier: GPL-2.0
/* Knows for whom the service runs this command, and what that user may do. */
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "lib/caller.h"
#include "lib/file.h"
#include "lib/store.h"

#define USERS_DIR STORE_RUNTIME "/users"

static struct caller *current;
static char *current_name;

char *caller_encode(const struct caller *caller)
{
	struct json_object *root = must(json_object_new_object());
	struct json_object *groups = must(json_object_new_array());
	char *setting;

	store_put_number(root, "uid", caller->user.uid);
	store_put_number(root, "gid", caller->user.gid);
	for (int i = 0; i < caller->user.group_count; i++)
		json_object_array_add(groups, must(json_object_new_uint64(caller->user.groups[i])));
	json_object_object_add(root, "groups", groups);
	store_put_flag(root, "user", caller->is_user);
	store_put_flag(root, "terminal", caller->has_terminal);
	store_put_list(root, "peers", &caller->policy.peers);
	store_put_number(root, "port", caller->policy.port);
	store_put_number(root, "transfers", caller->policy.transfers);
	store_put_flag(root, "trusted_network", caller->policy.trusted_network);
	setting = xasprintf(CALLER_VARIABLE "=%s", json_object_to_json_string(root));
	json_object_put(root);
	return setting;
}

/* Without a user, the command would go on with root's rights. */
static void decode(void)
{
	const char *text = getenv(CALLER_VARIABLE);
	struct json_object *root, *groups;
	struct user *user;

	if (!text)
		return;
	root = json_tokener_parse(text);
	groups = json_object_object_get(root, "groups");
	if (!store_number(root, "uid") || !json_object_is_type(groups, json_type_array))
		abort();
	current = xzalloc(sizeof(*current));
	user = &current->user;
	user->uid = store_number(root, "uid");
	user->gid = store_number(root, "gid");
	user->group_count = json_object_array_length(groups);
	user->groups = xzalloc((user->group_count + 1) * sizeof(gid_t));
	for (int i = 0; i < user->group_count; i++)
		user->groups[i] = json_object_get_uint64(json_object_array_get_idx(groups, i));
	current->is_user = store_number(root, "user");
	current->has_terminal = store_number(root, "terminal");
	store_list(root, "peers", &current->policy.peers);
	current->policy.port = store_number(root, "port");
	current->policy.transfers = store_number(root, "transfers");
	current->policy.trusted_network = store_number(root, "trusted_network");
	current_name = xasprintf("%u", user->uid);
	json_object_put(root);
}

const struct caller *caller_get(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	pthread_once(&once, decode);
	return current;
}

bool caller_is_user(void)
{
	return caller_get() && current->is_user;
}

uid_t caller_uid(void)
{
	return caller_get() ? current->user.uid : getuid();
}

bool caller_owns(uid_t uid)
{
	return !caller_get() || current->user.uid == uid;
}

int caller_impose(const char **user, struct error *err)
{
	struct user named = {};
	int ret;

	if (!caller_get())
		return 0;
	ret = *user ? user_find(*user, &named, err) : 0;
	if (!ret && *user && named.uid != current->user.uid)
		ret = error_set(err, -EPERM, "only root may name another user with --user");
	user_free(&named);
	*user = current_name;
	return ret;
}

int caller_find_user(const char *text, struct user *user, struct error *err)
{
	size_t size;

	if (!caller_get())
		return user_find(text, user, err);
	*user = current->user;
	size = (user->group_count + 1) * sizeof(gid_t);
	user->groups = memcpy(xzalloc(size), current->user.groups, size);
	return 0;
}

int caller_check_peer(const union address *peer, struct error *err)
{
	char text[ADDRESS_TEXT_MAX];
	struct error ignored = {};
	struct prefix prefix;

	if (!caller_is_user())
		return 0;
	for (size_t i = 0; i < current->policy.peers.count; i++)
		if (!prefix_parse("", current->policy.peers.item[i], &prefix, &ignored) &&
		    prefix_has(&prefix, peer))
			return 0;
	return error_set(err, -EACCES, "%s is not a peer that users may reach: see user-peer in %s",
			 address_text(peer, text), "nvwan.conf(5)");
}

int caller_check_trust(bool in_clear, struct error *err)
{
	if (!in_clear || !caller_is_user() || current->policy.trusted_network)
		return 0;
	return error_set(err, -EACCES, "users' data must go over TLS: see %s in nvwan.conf(5)",
			 "user-trusted-network");
}

int caller_require_root(const char *what, struct error *err)
{
	if (!geteuid())
		return 0;
	return error_set(err, -EPERM, "%s needs root, or a service that has you in its %s", what,
			 "user-group: see nvwan.conf(5)");
}

/* Locks one of @count bytes of the user's file, until the process ends. */
static bool take_slot(uid_t uid, off_t first, uint64_t count)
{
	char *path = xasprintf(USERS_DIR "/%u", uid);
	int fd = store_make_directory(USERS_DIR, 0700) ?:
		 open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);

	free(path);
	for (uint64_t i = 0; fd >= 0 && i < count; i++)
		if (!file_lock_byte(fd, first + i, F_WRLCK, false))
			return true;
	return false;
}

bool caller_begin_command(uid_t uid)
{
	return take_slot(uid, 0, CALLER_COMMANDS_MAX);
}

int caller_begin_transfer(struct error *err)
{
	unsigned int most;

	if (!caller_is_user())
		return 0;
	most = current->policy.transfers ?: CALLER_TRANSFERS_DEFAULT;
	if (take_slot(current->user.uid, CALLER_COMMANDS_MAX, most))
		return 0;
	return error_set(err, -EBUSY, "a user may run at most %u transfers at once", most);
}
