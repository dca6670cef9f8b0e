// SPDX-License-Identifier: GPL-2.0
/*
 * Runs users' commands. Each has a shepherd process, which learns the caller from the socket. The
 * command gets no descriptor of the user's, because that could make it wait on the user's code.
 */
#include <errno.h>
#include <fcntl.h>
#include <linux/capability.h>
#include <linux/openat2.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "lib/channel.h"
#include "lib/child.h"
#include "lib/delegate.h"
#include "serve/api.h"
#include "serve/users.h"

#define GROUPS_MAX	65536
#define REQUEST_MSEC	10000
#define EXIT_SIGNALLED	128

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct user_policy policy;

void users_configure(const struct service_config *service)
{
	pthread_mutex_lock(&lock);
	strlist_free(&policy.peers);
	policy = service->users;
	policy.peers = (struct strlist){};
	strlist_add_all(&policy.peers, &service->users.peers);
	pthread_mutex_unlock(&lock);
}

static bool identify(int client, struct user *user)
{
	socklen_t size = sizeof(struct ucred), groups_size = GROUPS_MAX * sizeof(gid_t);
	struct ucred peer;

	user->groups = xzalloc(groups_size);
	if (getsockopt(client, SOL_SOCKET, SO_PEERCRED, &peer, &size) ||
	    getsockopt(client, SOL_SOCKET, SO_PEERGROUPS, user->groups, &groups_size))
		return false;
	user->uid = peer.uid;
	user->gid = peer.gid;
	user->group_count = groups_size / sizeof(gid_t);
	return peer.uid;
}

static struct json_object *read_request(int client)
{
	static char text[DELEGATE_REQUEST_MAX + 1];

	if (!channel_can_read(client, REQUEST_MSEC) ||
	    read(client, text, DELEGATE_REQUEST_MAX) <= 0)
		return NULL;
	return json_tokener_parse(text);
}

/* A link in /proc would lead into the directories of other processes. */
static bool enter_directory(const char *path)
{
	struct open_how how = {
		.flags = O_PATH | O_DIRECTORY | O_CLOEXEC, .resolve = RESOLVE_NO_MAGICLINKS,
	};
	int fd = syscall(SYS_openat2, AT_FDCWD, path, &how, sizeof(how));

	return fd >= 0 && !fchdir(fd);
}

/* The command is root's, so without these drops it would ignore quotas and see into processes. */
static void execute(const struct caller *caller, struct json_object *request)
{
	struct strlist words = {};
	struct error ignored = {};
	struct user before;

	putenv(caller_encode(caller));
	setenv("SSH_CONNECTION", store_text(request, "ssh_connection"), true);
	if (user_enter(&caller->user, &before, &ignored))
		return;
	if (!enter_directory(store_text(request, "directory"))) {
		dprintf(STDERR_FILENO, "nvwan: cannot enter the working directory: %m\n");
		return;
	}
	user_leave(&before);
	if (prctl(PR_CAPBSET_DROP, CAP_SYS_RESOURCE) || prctl(PR_CAPBSET_DROP, CAP_SYS_PTRACE))
		return;
	/* If the user's process is killed, the command must still clean up. */
	signal(SIGPIPE, SIG_IGN);
	strlist_add(&words, "nvwan");
	store_list(request, "words", &words);
	array_append(&words.item, &words.count, sizeof(*words.item));
	execv(child_program("nvwan"), words.item);
}

static int await_command(int client, pid_t command)
{
	struct pollfd watched[] = {
		{ .fd = syscall(SYS_pidfd_open, command, 0), .events = POLLIN },
		{ .fd = client, .events = POLLIN },
	};
	int status;
	char byte;

	while (watched->fd >= 0 && poll(watched, ARRAY_SIZE(watched), -1) > 0 &&
	       !watched->revents) {
		if (read(client, &byte, 1) <= 0)
			watched[1].fd = -1;
		kill(command, SIGTERM);
	}
	status = child_wait(command);
	return WIFEXITED(status) ? WEXITSTATUS(status) : EXIT_SIGNALLED + WTERMSIG(status);
}

static void shepherd(int client)
{
	struct caller caller = { .is_user = true, .policy = policy };
	int out[2], errors[2], assistant[2];
	struct json_object *request;
	unsigned char status;
	pid_t command;

	if (!identify(client, &caller.user) || !caller_begin_command(caller.user.uid))
		return;
	request = read_request(client);
	if (!request || pipe(out) || pipe(errors) || socketpair(AF_UNIX, SOCK_STREAM, 0, assistant))
		return;
	caller.has_terminal = store_number(request, "terminal");
	command = child_start(&(struct child_setup){
		.out = out[1], .errors = errors[1], .passed = assistant[1],
	});
	if (!command)
		execute(&caller, request);
	if (command <= 0)
		return;
	channel_send(client, "", 1, (int[]){ out[0], errors[0], assistant[0] }, DELEGATE_FDS);
	for (int i = 0; i < 2; i++) {
		close(out[i]);
		close(errors[i]);
		close(assistant[i]);
	}
	status = await_command(client, command);
	channel_send(client, &status, 1, NULL, 0);
}

static void *accept_thread(void *context)
{
	struct pollfd listener = { .fd = (intptr_t)context, .events = POLLIN };

	while (poll(&listener, 1, -1)) {
		int client = accept4(listener.fd, NULL, NULL, SOCK_CLOEXEC);
		const struct child_setup setup = { .passed = client };

		if (client < 0) {
			sleep_usec(10 * USEC_PER_MSEC);
			continue;
		}
		pthread_mutex_lock(&lock);
		if (!child_start(&setup)) {
			shepherd(CHILD_FD);
			_exit(EXIT_FAILURE);
		}
		pthread_mutex_unlock(&lock);
		close(client);
	}
	return NULL;
}

int users_start(gid_t group, struct error *err)
{
	intptr_t listener;
	pthread_t thread;
	int ret;

	if (!group)
		return 0;
	listener = socket_listen_unix(DELEGATE_SOCKET, SOCK_SEQPACKET, group, err);
	if (listener < 0)
		return listener;
	ret = pthread_create(&thread, NULL, accept_thread, (void *)listener);
	return ret ? error_sys(err, -ret, "cannot serve users") : 0;
}
