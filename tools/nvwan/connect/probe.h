/* SPDX-License-Identifier: GPL-2.0 */
#ifndef CONNECT_PROBE_H
#define CONNECT_PROBE_H

#include "connect/origin.h"

/* This allows for four SYNs. */
#define PROBE_TIMEOUT_SECONDS 10

/*
 * Opens and closes a TCP connection. Gives the round trip in microseconds, or names why @peer
 * cannot be reached.
 */
int probe_tcp(const union address *peer, const struct origin *from, uint64_t *rtt,
	      struct error *err);
/* The connect alone, on the caller's non-blocking socket. Returns a negative errno value. */
int probe_handshake(int fd, const union address *peer, uint64_t *rtt);
/* Over RDMA. Gives a round trip of 0 where only a real connection can tell. */
int probe_rdma(const union address *peer, const union address *source, uint64_t *rtt,
	       struct error *err);
/* Refuses an address of this host that no RDMA device has. */
int probe_rdma_local(const union address *address, struct error *err);

/* Explains the @code with which a probe of @peer failed, and returns it. */
int probe_explain(const union address *peer, int code, struct error *err);

#endif
