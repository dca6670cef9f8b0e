// SPDX-License-Identifier: GPL-2.0
/* The user's side of a command that the service runs. */
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "lib/cancel.h"
#include "lib/channel.h"
#include "lib/delegate.h"

bool delegate_connect(struct delegate *delegate)
{
	const struct sockaddr_un address = { AF_UNIX, DELEGATE_SOCKET };

	if (!geteuid())
		return false;
	delegate->socket = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);
	if (!connect(delegate->socket, (const void *)&address, sizeof(address)))
		return true;
	close(delegate->socket);
	return false;
}

bool delegate_start(struct delegate *delegate, const struct strlist *words)
{
	struct json_object *request = store_new(1);
	char *directory = getcwd(NULL, 0), byte;
	const char *text;
	bool sent;

	store_put_list(request, "words", words);
	store_put_text(request, "directory", directory ?: "");
	store_put_text(request, "ssh_connection", getenv("SSH_CONNECTION") ?: "");
	store_put_flag(request, "terminal", isatty(STDERR_FILENO));
	text = json_object_to_json_string(request);
	sent = channel_send(delegate->socket, text, strlen(text), NULL, 0);
	json_object_put(request);
	free(directory);
	return sent &&
	       channel_receive(delegate->socket, &byte, 1, delegate->fds, DELEGATE_FDS) > 0 &&
	       *delegate->fds >= 0;
}

/* Returns false if the output cannot be written. */
static bool pass_on(struct pollfd *from, int to)
{
	char bytes[BUFSIZ];
	ssize_t got = from->revents ? read(from->fd, bytes, sizeof(bytes)) : 0;

	if (from->revents && got <= 0)
		from->fd = -1;
	return got <= 0 || channel_write(to, bytes, got);
}

int delegate_follow(struct delegate *delegate)
{
	struct pollfd watched[] = {
		{ .fd = delegate->fds[DELEGATE_OUT], .events = POLLIN },
		{ .fd = delegate->fds[DELEGATE_ERRORS], .events = POLLIN },
		{ .fd = -1, .events = POLLIN },
	};
	struct signalfd_siginfo info;
	struct error ignored = {};
	unsigned char status;
	bool written = true;

	cancel_catch_signals(&watched[2].fd, &ignored);
	while (watched[0].fd >= 0 || watched[1].fd >= 0) {
		poll(watched, ARRAY_SIZE(watched), -1);
		written &= pass_on(&watched[0], STDOUT_FILENO);
		pass_on(&watched[1], STDERR_FILENO);
		if (watched[2].revents && read(watched[2].fd, &info, sizeof(info)) > 0)
			channel_send(delegate->socket, "", 1, NULL, 0);
	}
	if (read(delegate->socket, &status, 1) != 1)
		return EXIT_FAILURE;
	return status ?: written ? EXIT_SUCCESS : EXIT_FAILURE;
}
