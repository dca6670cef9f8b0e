/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A sync is a fetch between two hosts, which ssh sets up. The near end is where it was typed, and
 * only the far end listens. Each run of ssh is a session, with an export and a key of its own.
 */
#ifndef SYNC_SYNC_H
#define SYNC_SYNC_H

#include "fetch/fetch.h"

struct sync_options {
	struct fetch fetch;	/* only its options; one of its ends is HOST:PATH */
	const char *rsh;	/* or NULL */
	uint64_t refresh;	/* microseconds between the walks of --follow; 0 for the default */
	bool trusted_network;
};

int sync_check(const struct sync_options *options, struct error *err);
/* This is the user's part, which runs ssh for sync_run(). The two share a socket. */
void sync_assist(const struct sync_options *options, int socket);
int sync_run(struct sync_options *options, int socket, struct out *out, struct error *err);

/* The far end of one session. */
int peer_run(int link, struct error *err);

#endif
