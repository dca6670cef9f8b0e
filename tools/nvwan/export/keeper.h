/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A dataset's keeper is a process that refreshes it, and removes its superseded generations once
 * nobody reads them. It has a file, which it keeps locked, and it ends when that is removed.
 */
#ifndef EXPORT_KEEPER_H
#define EXPORT_KEEPER_H

#include "nvme/generation.h"

/* The contents of the file. */
struct keeper_state {
	uint64_t interval;	/* microseconds; 0 if it does not refresh */
	char trouble[1024];	/* why the last refresh has failed; or "" */
};

struct keeper {
	int fd;			/* 0 if there is to be none */
	uint64_t series;
	struct keeper_state state;
};

typedef int keeper_refresh_fn(const struct keeper *keeper, const void *context, struct error *err);

/* These three need nvmet_begin()'s lock. Any generation stands for its dataset. */

/* Dismisses the present keeper, and makes the file of the next if that will have work. */
void keeper_appoint(struct keeper *keeper, const struct generation *generation, uint64_t interval,
		    bool has_superseded, struct error *err);
void keeper_dismiss(const struct generation *generation);
bool keeper_is_dismissed(const struct keeper *keeper);

/* Stores why the last refresh has failed, or "". Returns whether that is news. */
bool keeper_note_trouble(struct keeper *keeper, const char *trouble);
/* Warns that there will be no keeper. */
void keeper_warn(int code, struct error *err);

/* upkeep.c: starts the process. A failure is only a warning. */
void keeper_start(struct keeper *keeper, const char *nqn, keeper_refresh_fn *refresh,
		  const void *context, struct error *err);
/* Returns whether the dataset has a keeper that runs. */
bool keeper_look(const struct generation *generation, struct keeper_state *state);

#endif
