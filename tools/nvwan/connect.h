/* SPDX-License-Identifier: GPL-2.0 */
#ifndef NVWAN_TOOL_CONNECT_H
#define NVWAN_TOOL_CONNECT_H

#include "error.h"

struct connect_options {
	const char *transport;		/* NULL: tcp */
	struct strlist addresses;	/* or host names; a controller for each */
	struct strlist sources;		/* none, one for all, or one for each address */
	uint16_t port;			/* 0: 4420 */
	const char *nqn;
	const char *hostnqn;		/* NULL: the machine's own */
	bool header_digest;
	bool data_digest;
};

struct connection {
	struct strlist devices;		/* paths, in the order of their NSIDs */
	struct strlist controllers;
	struct strlist created;		/* the controllers that were not there before */
};

/*
 * Returns once every device is usable and tuned, reusing the controllers that
 * exist. On failure none that it made is left. Free @conn in either case.
 */
int connect_run(const struct connect_options *options, struct connection *conn, struct error *err);
/* Removes only the controllers that connect_run() made. */
int connect_undo(struct connection *conn, struct error *err);
void connection_free(struct connection *conn);

/* Removes every controller of @nqn, naming them in @removed. Needs @force if a device is in use. */
int disconnect_run(const char *nqn, bool force, struct strlist *removed, struct error *err);

#endif
