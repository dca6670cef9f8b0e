/* SPDX-License-Identifier: GPL-2.0 */
#ifndef JOB_REMOTES_H
#define JOB_REMOTES_H

#include "connect/connect.h"
#include "job/endpoint.h"

/* The connections that a job uses. All zeroes is none. */
struct remotes {
	struct remote *item;		/* those of its URLs */
	size_t count;
	struct remote_use *uses;	/* one for each NQN, however the job reaches it */
	size_t use_count;
	struct secrets secrets;		/* their files may be pipes, and so are read only once */
};

/*
 * Begins to connect the URLs among @ends. @options has all that a URL does not say, and its
 * addresses are further rails. Gives up between connections once @cancel_fd can be read.
 * Release @remotes in either case, after freeing the ends.
 */
int remotes_connect(struct remotes *remotes, const struct endpoints *ends,
		    const struct connect_options *options, int cancel_fd, struct error *err);
/* Asks the target, and so needs no device yet. Returns 0 if the size is not to be had. */
uint64_t remotes_size_of(const struct remotes *remotes, const struct url *url);
/* Gives each URL its device. */
int remotes_await(const struct remotes *remotes, const struct endpoints *ends, struct error *err);
/* Becomes a user of the connections under the other open ends. @digests gives them digests. */
int remotes_join(struct remotes *remotes, const struct endpoints *ends, bool digests,
		 int cancel_fd, struct error *err);
/* Lets the next job of a series take over @remotes. It will look for its device again. */
void remotes_keep(struct remotes *remotes);

enum remote_state { REMOTE_LIVE, REMOTE_RECONNECTING, REMOTE_GONE };

/*
 * For the first URL of remotes that are kept. *@device is that of its one current namespace, or
 * NULL. If there is one, the next job takes it without asking the target.
 */
enum remote_state remotes_look(struct remotes *remotes, const char **device);
/* Has the kernel ask that target for its namespaces. */
void remotes_rescan(const struct remotes *remotes);
/*
 * Ends the connections of URLs whose last user the job was. What must stay gets a warning. With
 * @later a child does so. It keeps @gate open, or another lane might be started first.
 */
void remotes_release(struct remotes *remotes, bool later, int gate, struct error *err);

#endif
