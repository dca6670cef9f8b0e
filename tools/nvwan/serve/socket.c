// SPDX-License-Identifier: GPL-2.0
/* Opens the TCP socket and the Unix socket on which the service listens. */
#include <errno.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include "serve/api.h"

#define BACKLOG 64
#define FLAGS (SOCK_CLOEXEC | SOCK_NONBLOCK)

static int fail(int fd, int ret)
{
	if (fd >= 0)
		close(fd);
	return ret;
}

int socket_listen_tcp(const union address *address, struct error *err)
{
	int fd = socket(address->any.sa_family, SOCK_STREAM | FLAGS, 0), on = 1;
	char text[ADDRESS_TEXT_MAX];

	address_text(address, text);
	if (fd < 0 || setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &on, sizeof(on)) ||
	    bind(fd, &address->any, sizeof(*address)) || listen(fd, BACKLOG))
		return fail(fd, error_sys(err, -errno, "cannot listen on %s port %u", text,
					  address_port(address)));
	return fd;
}

static void remove_if_dead(const struct sockaddr_un *address, int type)
{
	int fd = socket(AF_UNIX, type | FLAGS, 0);
	struct stat st;

	if (fd < 0)
		return;
	if (!lstat(address->sun_path, &st) && S_ISSOCK(st.st_mode) &&
	    connect(fd, (const void *)address, sizeof(*address)) && errno == ECONNREFUSED)
		unlink(address->sun_path);
	close(fd);
}

/* The owner and the mode are set before listen(), so nobody can connect before they apply. */
int socket_listen_unix(const char *path, int type, gid_t group, struct error *err)
{
	struct sockaddr_un address = { .sun_family = AF_UNIX };
	int fd;

	str_copy(address.sun_path, path, sizeof(address.sun_path));
	remove_if_dead(&address, type);
	fd = socket(AF_UNIX, type | FLAGS, 0);
	if (fd < 0 || bind(fd, (const void *)&address, sizeof(address)) || chown(path, -1, group) ||
	    chmod(path, group ? 0660 : 0600) || listen(fd, BACKLOG))
		return fail(fd, error_sys(err, -errno, "cannot listen on %s", path));
	return fd;
}
