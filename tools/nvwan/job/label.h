/* SPDX-License-Identifier: GPL-2.0 */
/* What became of the jobs that one user has given one label, for the metrics. */
#ifndef JOB_LABEL_H
#define JOB_LABEL_H

#include <sys/types.h>

#include "lib/store.h"

/* Times are microseconds since the epoch. */
struct label_state {
	const char *label;		/* NULL or "" for a job without one, which is not noted */
	uid_t uid;
	const char *result, *cause;	/* as in the transfer log; the cause may be "" */
	bool follows;
	/* These are those of the last success, and 0 if there was none. */
	uint64_t succeeded_at;		/* label_note() sets it */
	uint64_t current_at;		/* when the source was as that job has copied it */
	uint64_t deferred;		/* files */
};

struct label_states {
	struct label_state *item;
	size_t count;
	struct json_object *texts;	/* owns the strings */
};

/* A failure to write is ignored, and then shows as a growing lag. */
void label_note(const struct label_state *state);
/* The same for an entry of the transfer log. */
void label_note_entry(struct json_object *entry);

/* Only root sees any. */
struct label_states label_list(void);
void label_list_free(struct label_states *states);

#endif
