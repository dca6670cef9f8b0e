// SPDX-License-Identifier: GPL-2.0
/* Passes bytes and descriptors between nvwan's processes. */
#include <errno.h>
#include <poll.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "lib/channel.h"

union rights {
	struct cmsghdr header;
	char bytes[CMSG_SPACE(CHANNEL_FDS_MAX * sizeof(int))];
};

static struct msghdr message_of(struct iovec *part, union rights *rights, size_t count)
{
	return (struct msghdr){
		.msg_iov = part,
		.msg_iovlen = 1,
		.msg_control = rights,
		.msg_controllen = count ? CMSG_LEN(count * sizeof(int)) : 0,
	};
}

bool channel_send(int socket, const void *bytes, size_t size, const int *fds, size_t count)
{
	struct iovec part = { (void *)bytes, size };
	union rights rights = {};
	struct msghdr message = message_of(&part, &rights, count);

	rights.header.cmsg_len = message.msg_controllen;
	rights.header.cmsg_level = SOL_SOCKET;
	rights.header.cmsg_type = SCM_RIGHTS;
	if (count)
		memcpy(CMSG_DATA(&rights.header), fds, count * sizeof(int));
	return sendmsg(socket, &message, MSG_NOSIGNAL) == (ssize_t)size;
}

ssize_t channel_receive(int socket, void *bytes, size_t size, int *fds, size_t count)
{
	struct iovec part = { bytes, size };
	union rights rights = {};
	struct msghdr message = message_of(&part, &rights, count);
	ssize_t got = recvmsg(socket, &message, MSG_CMSG_CLOEXEC);

	memset(fds, -1, count * sizeof(int));
	if (got > 0 && rights.header.cmsg_len == CMSG_LEN(count * sizeof(int)))
		memcpy(fds, CMSG_DATA(&rights.header), count * sizeof(int));
	return got;
}

bool channel_write(int fd, const void *bytes, size_t size)
{
	while (size) {
		ssize_t done = write(fd, bytes, size);

		if (done < 0 && errno == EAGAIN)
			done = poll(&(struct pollfd){ .fd = fd, .events = POLLOUT }, 1, -1) - 1;
		if (done < 0)
			return false;
		bytes += done;
		size -= done;
	}
	return true;
}

bool channel_can_read(int fd, int msec)
{
	return poll(&(struct pollfd){ .fd = fd, .events = POLLIN }, 1, msec) > 0;
}

bool channel_is_closed(int socket, int msec)
{
	return poll(&(struct pollfd){ .fd = socket, .events = POLLRDHUP }, 1, msec) > 0;
}
