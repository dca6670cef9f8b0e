/* SPDX-License-Identifier: GPL-2.0 */
#ifndef CONNECT_LANE_H
#define CONNECT_LANE_H

#include "connect/rail.h"
#include "connect/sizing.h"

/* The parameters from which lane_open() makes one controller. */
struct lane {
	const char *nqn;
	const struct rail *rail;
	struct secrets secrets;
	struct sizing_role role;	/* lane_open() fills in what depends on the kernel */
	const char *sibling;		/* a controller to take the timeouts from; or NULL */
	bool replaces;			/* it takes that one's place, and so also its queues */
	bool sized;			/* limit the queues even on a short path */
};

/*
 * Has the kernel make the controller, with settings that suit the round trip,
 * and gives its name. The NQNs must have passed nqn_check(). A lane that came up
 * with less protection than was asked for is removed, and is a failure.
 */
int lane_open(const struct lane *lane, char name[CONTROLLER_NAME_MAX], struct error *err);
/* Whether lane_open() gave this controller both digests. The kernel shows only one of them. */
bool lane_has_digests(const char *name);
/* Gives a controller the keep-alive for several rails. False if it keeps a longer one. */
bool lane_shorten_keep_alive(const char *name, const struct rail *rail);

/* Rescans an existing controller until it has each namespace that the target has replaced. */
int lane_rescan(const char *name, uint64_t rtt, struct error *err);
/* Waits for a block device for each namespace. Adds their paths to @devices, if not NULL. */
int lane_wait(const char *name, uint64_t rtt, struct strlist *devices, struct error *err);
int lane_tune(const char *name, uint64_t rtt, bool defer_for_jobs, struct error *err);

/* Returns the kernel's log from now on, to be closed, or -1 if it cannot be read. */
int refusal_open_log(void);
/* Explains the @code with which the kernel failed to make @lane. Returns a more exact code. */
int refusal_explain(int log, const struct lane *lane, int code, struct error *err);
/*
 * Refuses the new controller @name unless its secrets were used. The kernel
 * connects without them if the target asks for none, or if it cannot use them.
 */
int refusal_check_authenticated(int log, const struct lane *lane, const char *name,
				struct error *err);
/* Says that this kernel has no DH-HMAC-CHAP. */
int refusal_no_authentication(struct error *err);

#endif
