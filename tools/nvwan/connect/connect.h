/* SPDX-License-Identifier: GPL-2.0 */
#ifndef CONNECT_CONNECT_H
#define CONNECT_CONNECT_H

#include "connect/lanes.h"

struct connect_options {
	struct fabric_options fabric;	/* a rail for each address */
	struct strlist sources;		/* none, one, one for each address, or many for one */
	struct strlist interfaces;	/* likewise */
	unsigned int tos;		/* for the new rails; or 0 */
	const char *hostnqn;		/* NULL: the machine's own */
	struct digest_options digests;
	bool no_tls;			/* the key is for DH-HMAC-CHAP */
	bool temporary;			/* connect_release() may end the new rails */
	bool restores;			/* it brings back one rail of a lost connection */
	const struct secrets *secrets;	/* instead of the files; or NULL */
	unsigned int lanes;		/* LANES_UNSET: auto, or as it is if connected */
	struct lane_gate *gate;		/* for the further lanes of a new connection; or NULL */
};

struct connect_result {
	struct strlist devices;		/* paths, in the order of their NSIDs */
	struct strlist controllers;	/* the lanes so far */
	struct strlist created;		/* the controllers that were not there before */
	unsigned int lanes;		/* how many there will be */
	size_t other_rails;		/* those of the connection that were not asked for */
	/* For connect_await() and connect_undo(). Each rail is that of one of @created. */
	char nqn[256];
	struct rail *made;
	size_t made_count, awaited;
};

/* Checks the options, without looking at the system. */
int connect_check(const struct connect_options *options, struct error *err);
/*
 * Returns once every device is usable and tuned, reusing the controllers that
 * exist. A background process adds the remaining lanes. On failure none that it
 * made is left. Free @result in either case.
 */
int connect_run(const struct connect_options *options, struct connect_result *result,
		struct error *err);
/* These are its two halves. The first returns while the kernel still looks for namespaces. */
int connect_begin(const struct connect_options *options, struct connect_result *result,
		  struct error *err);
int connect_await(struct connect_result *result, struct error *err);
/* Removes the rails that connect_run() made, with all lanes since added or still to come. */
int connect_undo(struct connect_result *result, struct error *err);
void connect_result_free(struct connect_result *result);

/*
 * For a connection that a job reaches by its device. Refuses one that leads to several targets.
 * With @digests it gives it digests, unless whoever connected it declined them.
 */
int connect_protect(const char *nqn, bool digests, struct error *err);
/* For the last job to leave. Removes the temporary rails of @nqn, unless something uses them. */
int connect_release(const char *nqn, struct error *err);

/* Refuses if a device of @nqn is mounted, held or exported, or a copy has announced it. */
int disconnect_check_unused(const char *nqn, struct error *err);
/* Removes every controller of @nqn, naming them in @removed. Needs @force if a device is in use. */
int disconnect_run(const char *nqn, bool force, struct strlist *removed, struct error *err);

/* Fills in the transport, the host and the protection of a new rail, and gives its secrets. */
int connect_identify(const struct connect_options *options, struct rail *rail,
		     struct secrets *secrets, struct error *err);

/* One address that the options ask for, and the rail that it resolves to. */
struct rail_request {
	struct rail rail;
	char controller[CONTROLLER_NAME_MAX];	/* a lane on it; "" until there is one */
	bool is_bound;				/* an interface or a VRF was asked for */
};

/*
 * Resolves address number @index of the options. It finds a controller that is connected there
 * already, or else checks that the address answers. The caller fills in the transport, the host and
 * the protection of @request's rail.
 */
int rail_request_resolve(const struct connect_options *options, size_t index,
			 struct rail_request *request, struct error *err);

#endif
