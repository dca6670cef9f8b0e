// SPDX-License-Identifier: GPL-2.0
/* Checks with TCP handshakes that a target answers, and measures the round trip to it. */
#include <errno.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <unistd.h>

#include "connect/probe.h"
#include "connect/sizing.h"

#define BORDERLINE_RTT (10 * USEC_PER_MSEC)

int probe_handshake(int fd, const union address *peer, uint64_t *rtt)
{
	struct pollfd wait = { .fd = fd, .events = POLLOUT };
	struct tcp_info info;
	socklen_t size = sizeof(int);
	int ret, failure;

	if (connect(fd, &peer->any, sizeof(*peer)) && errno != EINPROGRESS)
		return -errno;
	ret = poll(&wait, 1, PROBE_TIMEOUT_SECONDS * 1000);
	if (ret <= 0)
		return ret ? -errno : -ETIMEDOUT;
	if (getsockopt(fd, SOL_SOCKET, SO_ERROR, &failure, &size))
		return -errno;
	if (failure)
		return -failure;
	size = sizeof(info);
	if (getsockopt(fd, IPPROTO_TCP, TCP_INFO, &info, &size))
		return -errno;
	*rtt = info.tcpi_rtt ?: 1;
	return 0;
}

int probe_explain(const union address *peer, int code, struct error *err)
{
	unsigned int port = address_port(peer);
	char text[ADDRESS_TEXT_MAX];

	address_text(peer, text);
	switch (code) {
	case -ECONNREFUSED:
		return error_set(err, code, "connection refused: port %u of %s is closed", port,
				 text);
	case -ENETUNREACH:
	case -EHOSTUNREACH:
		return error_set(err, code, "no route to %s: the %s is unreachable", text,
				 code == -ENETUNREACH ? "network" : "host");
	case -ETIMEDOUT:
		return error_set(err, code, "no answer from port %u of %s in %d s: %s", port, text,
				 PROBE_TIMEOUT_SECONDS, "the host is down or the port is filtered");
	default:
		return error_sys(err, code, "cannot reach port %u of %s", port, text);
	}
}

static int probe_once(const union address *peer, const struct origin *from, uint64_t *rtt,
		      struct error *err)
{
	int fd = origin_socket(from, peer, SOCK_STREAM, 0), ret = fd;
	char vrf[IF_NAMESIZE];

	if (fd >= 0) {
		ret = probe_handshake(fd, peer, rtt);
		close(fd);
	}
	if (ret)
		probe_explain(peer, ret, err);
	if (ret && *from->interface)
		error_set(err, ret, "through %s: %s", from->interface, err->message);
	else if (ret && ret != -ECONNREFUSED && origin_vrf_towards(peer, vrf))
		error_set(err, ret, "%s; VRF %s has a route to it: try -f %s", err->message, vrf,
			  vrf);
	return ret;
}

/*
 * The first handshake may wait for address resolution, and any may wait for a busy host. Such a
 * delay can make a short path look long, so a result near the threshold is checked most often.
 */
static int handshakes_needed(uint64_t rtt)
{
	if (!sizing_is_long(rtt))
		return 1;
	return rtt < BORDERLINE_RTT ? 8 : 2;
}

int probe_tcp(const union address *peer, const struct origin *from, uint64_t *rtt,
	      struct error *err)
{
	int ret = origin_check_address(from, err) ?: probe_once(peer, from, rtt, err);

	for (int done = 1; !ret && done < handshakes_needed(*rtt); done++) {
		uint64_t again = UINT64_MAX;

		ret = probe_once(peer, from, &again, err);
		if (again < *rtt)
			*rtt = again;
	}
	return ret;
}
