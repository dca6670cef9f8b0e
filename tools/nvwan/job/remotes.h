/* SPDX-License-Identifier: GPL-2.0 */
#ifndef JOB_REMOTES_H
#define JOB_REMOTES_H

#include "connect/connect.h"
#include "copy/copy.h"

/* The connections that a set uses. All zeroes is none. */
struct copy_remotes {
	struct copy_remote *item;	/* those of its URLs */
	size_t count;
	struct copy_use *uses;		/* one for each NQN, however the set reaches it */
	size_t use_count;
};

/*
 * Gives each URL in @set its device. @options has all that a URL does not say.
 * Gives up between connections once @cancel_fd can be read. Release @remotes in
 * either case, after freeing the set.
 */
int copy_remotes_connect(struct copy_remotes *remotes, struct copy_set *set,
			 const struct connect_options *options, int cancel_fd, struct error *err);
/* Joins the connections under the open set's other ends, and gives them digests if @digests. */
int copy_remotes_join(struct copy_remotes *remotes, const struct copy_set *set, bool digests,
		      struct error *err);
/* Stops being a user of them. copy_remotes_release() does so too. */
void copy_remotes_leave(struct copy_remotes *remotes);
/* Ends the connections of URLs whose last user the set was. What must stay gets a warning. */
void copy_remotes_release(struct copy_remotes *remotes, struct error *err);

/* While an open end is announced, other copies leave its connection alone. */
void copy_remote_announce(const struct copy_end *end);
void copy_remote_withdraw(const struct copy_end *end);

/* Keeps other copies from a destination file, until the job has drained. */
int copy_claim_file(const struct copy_end *end, struct error *err);

/* Notes which namespace an end is or lies on, if any. */
void copy_remote_place(struct copy_end *end);
/* Whether that namespace's disk has been removed since. */
bool copy_end_is_gone(const struct copy_end *end);
/* The path of the NVMe disk or partition with that identity, or NULL. Free it. */
char *copy_remote_find(const char *identity);

#endif
