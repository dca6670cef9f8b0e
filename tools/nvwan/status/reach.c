// SPDX-License-Identifier: GPL-2.0
/*
 * Probes a TCP port, and tells a closed port, a filtered one, a silent host and an MTU black hole
 * apart.
 */
#include <errno.h>
#include <linux/sockios.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "connect/probe.h"
#include "lib/units.h"
#include "status/diagnosis.h"

#define POLL_MSEC	10
/* TCP waits at least this long before it sends again. */
#define RTO_USEC	(200 * USEC_PER_MSEC)

static unsigned int header_bytes(const union address *peer)
{
	return peer->any.sa_family == AF_INET ? 40 : 60;
}

/* A reset is as good as an acknowledgment: either shows that the segment arrived. */
static bool is_answered(int fd, uint64_t usec)
{
	struct pollfd wait = { .fd = fd, .events = POLLRDHUP };
	uint64_t deadline = monotonic_usec() + usec;
	int left = 1;

	while (!ioctl(fd, SIOCOUTQ, &left) && left && monotonic_usec() < deadline)
		if (poll(&wait, 1, POLL_MSEC) > 0 && wait.revents & (POLLERR | POLLHUP))
			return true;
	return !left;
}

/*
 * Sends one full segment on a new connection, in a packet of at most *@mtu bytes, or of
 * any size if that is 0. Sets *@mtu to the size in use. Returns whether it arrived.
 */
static int try_size(const struct origin *from, const union address *peer, uint64_t rtt,
		    unsigned int *mtu)
{
	int fd = origin_socket(from, peer, SOCK_STREAM, 0), ret;
	static const char zeroes[UINT16_MAX];
	int mss = *mtu - header_bytes(peer);
	struct linger abort = { 1, 0 };
	struct tcp_info info;
	socklen_t size = sizeof(info);
	uint64_t ignored;

	if (fd < 0)
		return fd;
	setsockopt(fd, SOL_SOCKET, SO_LINGER, &abort, sizeof(abort));
	if (*mtu)
		setsockopt(fd, IPPROTO_TCP, TCP_MAXSEG, &mss, sizeof(mss));
	ret = probe_handshake(fd, peer, &ignored);
	if (!ret && (getsockopt(fd, IPPROTO_TCP, TCP_INFO, &info, &size) ||
		     send(fd, zeroes, info.tcpi_snd_mss & UINT16_MAX, MSG_NOSIGNAL) < 0))
		ret = -errno;
	if (!ret) {
		/*
		 * This wait lets TCP retransmit twice, and obey a router that asks for smaller
		 * packets.
		 */
		ret = is_answered(fd, 4 * (3 * rtt + RTO_USEC));
		getsockopt(fd, IPPROTO_TCP, TCP_INFO, &info, &size);
		*mtu = info.tcpi_snd_mss + header_bytes(peer) +
		       (info.tcpi_options & TCPI_OPT_TIMESTAMPS ? TCPOLEN_TSTAMP_APPA : 0);
	}
	close(fd);
	return ret;
}

static int check_sizes(const struct origin *from, const union address *peer, uint64_t rtt,
		       struct diagnosis *diagnosis)
{
	static const unsigned int mtus[] = { 4000, 1500, 1400, 1280, 576 };
	unsigned int largest = 0, passes = 0;
	int ret = try_size(from, peer, rtt, &largest);
	char text[UNITS_TEXT_MAX];

	if (ret > 0)
		diagnosis_set(diagnosis, "open", "",
			      "it answers in %s, and takes packets of %u bytes",
			      units_format(text, rtt, UNIT_USEC), largest);
	for (size_t i = 0; !ret && i < ARRAY_SIZE(mtus); i++) {
		passes = mtus[i];
		ret = passes < largest ? try_size(from, peer, rtt, &passes) : 0;
		if (ret > 0)
			diagnosis_set(diagnosis, "mtu-black-hole",
				      "lower the MTU of the route, or raise it along the path",
				      "packets of %u bytes vanish, and those of %u arrive", largest,
				      passes);
	}
	if (!ret)
		diagnosis_set(diagnosis, "filtered", "open the port in each firewall on the path",
			      "a connection opens, but no data gets through");
	return ret < 0 ? ret : 0;
}

int reach_diagnose(const struct origin *from, const union address *peer,
		   struct diagnosis *diagnosis, struct error *err)
{
	struct error failure = {};
	char vrf[IF_NAMESIZE];
	uint64_t rtt;
	int ret = probe_tcp(peer, from, &rtt, &failure);

	if (!ret) {
		ret = check_sizes(from, peer, rtt, diagnosis);
		return ret ? probe_explain(peer, ret, err) : 0;
	}
	if (ret == -ECONNREFUSED)
		diagnosis_set(diagnosis, "closed", "export something there, or check the port",
			      "the connection is refused");
	else if (ret != -ETIMEDOUT && ret != -EHOSTUNREACH && ret != -ENETUNREACH && ret != -EACCES)
		return error_set(err, ret, "%s", failure.message);
	else if (!*from->interface && origin_vrf_towards(peer, vrf))
		diagnosis_set(diagnosis, "other-vrf", "give the VRF with -f, here and to connect",
			      "it does not answer outside VRF %s, which has a route to it", vrf);
	else if (ping_answers(from, peer))
		diagnosis_set(diagnosis, "filtered", "open the port in each firewall on the path",
			      "the host answers a ping, but not on this port");
	else if (ret == -ETIMEDOUT)
		diagnosis_set(diagnosis, "silent", "check the address, the host and the firewalls",
			      "neither the port nor a ping answers: it is down, or all is filtered");
	else
		diagnosis_set(diagnosis, "unreachable", "check the address and the routes",
			      "%.200s", failure.message);
	return 0;
}
