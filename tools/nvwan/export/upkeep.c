// SPDX-License-Identifier: GPL-2.0
/* The process of a dataset's keeper. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/prctl.h>
#include <syslog.h>
#include <unistd.h>

#include "export/export.h"
#include "export/keeper.h"
#include "lib/child.h"
#include "lib/escape.h"
#include "nvme/nvmet.h"

#define TICK_USEC	(250 * USEC_PER_MSEC)
#define RETIRE_USEC	(2 * USEC_PER_SEC)

/* A process for each walk gives its memory back, and keeps a crash from ending the keeper. */
static void run_refresh(struct keeper *keeper, const char *nqn, keeper_refresh_fn *refresh,
			const void *context)
{
	pid_t child = fork();
	struct error err = {};

	if (child) {
		child_wait(child);
		return;
	}
	if (!refresh(keeper, context, &err) || err.code == -ECANCELED)
		error_clear(&err);
	if (keeper_note_trouble(keeper, err.message))
		syslog(LOG_DAEMON | LOG_WARNING, "refresh of %s: %s", escape_text(nqn),
		       err.code ? escape_text(err.message) : "it works again");
	_exit(EXIT_SUCCESS);
}

static void resign(const struct keeper *keeper)
{
	struct nvmet_change change;
	struct error ignored = {};

	if (nvmet_begin(&change, &ignored))
		return;
	if (!keeper_is_dismissed(keeper))
		keeper_dismiss(&(struct generation){ .series = keeper->series });
	nvmet_end(&change, 0);
}

static void keep(struct keeper *keeper, const char *nqn, keeper_refresh_fn *refresh,
		 const void *context)
{
	uint64_t interval = keeper->state.interval, now = monotonic_usec();
	uint64_t refresh_at = interval ? now + interval : UINT64_MAX, retire_at = now + RETIRE_USEC;

	while (MIN(refresh_at, retire_at) != UINT64_MAX && !keeper_is_dismissed(keeper) &&
	       export_is_ours(nqn)) {
		now = monotonic_usec();
		if (now >= refresh_at) {
			run_refresh(keeper, nqn, refresh, context);
			refresh_at = MAX(now + interval, monotonic_usec() + TICK_USEC);
			retire_at = monotonic_usec() + RETIRE_USEC;
		} else if (now >= retire_at) {
			retire_at = export_retire(nqn) ? now + RETIRE_USEC : UINT64_MAX;
		} else {
			sleep_usec(MIN(refresh_at - now, TICK_USEC));
		}
	}
	resign(keeper);
}

void keeper_start(struct keeper *keeper, const char *nqn, keeper_refresh_fn *refresh,
		  const void *context, struct error *err)
{
	const struct child_setup setup = {
		.unwatched = true, .kept = &keeper->fd, .kept_count = 1,
	};
	pid_t child = child_start(&setup);

	if (!child) {
		prctl(PR_SET_NAME, "nvwan-keeper");
		keep(keeper, nqn, refresh, context);
		_exit(EXIT_SUCCESS);
	}
	if (child < 0)
		keeper_warn(child, err);
	close(keeper->fd);
}
