// SPDX-License-Identifier: GPL-2.0
/* Tests whether a host answers an ICMP echo request. */
#include <netinet/icmp6.h>
#include <netinet/ip_icmp.h>
#include <poll.h>
#include <unistd.h>

#include "status/diagnosis.h"

#define TRIES 3

static bool is_reply(int fd, bool v4, bool raw)
{
	unsigned char packet[256];
	ssize_t length = recv(fd, packet, sizeof(packet), MSG_DONTWAIT);
	/* Only a raw socket of IPv4 gives the IP header too. */
	ssize_t start = length > 0 && v4 && raw ? 4 * (*packet & 0x0f) : 0;

	return length > start && packet[start] == (v4 ? ICMP_ECHOREPLY : ICMP6_ECHO_REPLY);
}

bool ping_answers(const struct origin *from, const union address *peer)
{
	int family = peer->any.sa_family, fd;
	bool v4 = family == AF_INET, raw = false, answered = false;
	int protocol = v4 ? (int)IPPROTO_ICMP : IPPROTO_ICMPV6;
	/*
	 * Bytes 2 and 3 are the checksum. The kernel computes it for IPv6. For IPv4 it is the
	 * complement of the type, because all other fields are zero.
	 */
	const unsigned char request[8] = { v4 ? ICMP_ECHO : ICMP6_ECHO_REQUEST, 0,
					   0xff - ICMP_ECHO, 0xff };
	union address host = *peer;

	/* The port lies at the same place in both families. */
	host.v4.sin_port = 0;
	fd = origin_socket(from, peer, SOCK_DGRAM, protocol);
	if (fd < 0) {
		fd = origin_socket(from, peer, SOCK_RAW, protocol);
		raw = true;
	}
	if (fd < 0)
		return false;
	for (int i = 0; i < TRIES && !answered && !connect(fd, &host.any, sizeof(host)); i++) {
		uint64_t deadline = monotonic_usec() + USEC_PER_SEC;
		struct pollfd wait = { .fd = fd, .events = POLLIN };

		send(fd, request, sizeof(request), 0);
		while (!answered && monotonic_usec() < deadline)
			answered = poll(&wait, 1, 100) > 0 && is_reply(fd, v4, raw);
	}
	close(fd);
	return answered;
}
