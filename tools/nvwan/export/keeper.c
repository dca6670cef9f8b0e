// SPDX-License-Identifier: GPL-2.0
/* Appoints, runs and dismisses the keepers of datasets. */
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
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
#include "lib/file.h"
#include "lib/store.h"
#include "nvme/nvmet.h"

#define KEEPER_DIR	STORE_RUNTIME "/keepers"
#define TICK_USEC	(250 * USEC_PER_MSEC)
#define RETIRE_USEC	(2 * USEC_PER_SEC)

static const char *path_of(uint64_t series, char path[PATH_MAX])
{
	snprintf(path, PATH_MAX, KEEPER_DIR "/%010" PRIx64, series);
	return path;
}

static bool read_state(int fd, struct keeper_state *state)
{
	bool whole = pread(fd, state, sizeof(*state), 0) == sizeof(*state);

	state->trouble[sizeof(state->trouble) - 1] = '\0';
	return whole;
}

static bool write_state(const struct keeper *keeper)
{
	return pwrite(keeper->fd, &keeper->state, sizeof(keeper->state), 0) > 0;
}

bool keeper_look(const struct generation *generation, struct keeper_state *state)
{
	char path[PATH_MAX];
	int fd = open(path_of(generation->series, path), O_RDONLY | O_CLOEXEC);
	bool runs = fd >= 0 && file_is_locked(fd, 0, 1, F_RDLCK) && read_state(fd, state);

	if (fd >= 0)
		close(fd);
	return runs;
}

void keeper_dismiss(const struct generation *generation)
{
	char path[PATH_MAX];

	unlink(path_of(generation->series, path));
}

bool keeper_is_dismissed(const struct keeper *keeper)
{
	struct stat st;

	return fstat(keeper->fd, &st) || !st.st_nlink;
}

static void warn_no_keeper(int code, struct error *err)
{
	error_warn(err, "cannot start the process that refreshes and retires generations: %s",
		   strerror(-code));
}

void keeper_appoint(struct keeper *keeper, const struct generation *generation, uint64_t interval,
		    bool has_superseded, struct error *err)
{
	struct keeper_state last;
	char path[PATH_MAX];
	int ret;

	if (!interval && keeper_look(generation, &last) && last.interval)
		error_warn(err, "without --refresh, the export is no longer refreshed by itself");
	keeper_dismiss(generation);
	if (!interval && !has_superseded)
		return;
	*keeper = (struct keeper){ .series = generation->series, .state.interval = interval };
	ret = store_make_directory(KEEPER_DIR, 0700);
	keeper->fd = open(path_of(keeper->series, path), O_RDWR | O_CREAT | O_CLOEXEC, 0600);
	if (!ret && (keeper->fd < 0 || !write_state(keeper)))
		ret = -errno;
	ret = ret ?: file_lock_byte(keeper->fd, 0, F_WRLCK, false);
	if (ret)
		warn_no_keeper(ret, err);
	keeper->fd = MAX(keeper->fd, 0);
}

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
	if (read_state(keeper->fd, &keeper->state) && strcmp(keeper->state.trouble, err.message)) {
		syslog(LOG_DAEMON | LOG_WARNING, "refresh of %s: %s", escape_text(nqn),
		       err.code ? escape_text(err.message) : "it works again");
		str_copy(keeper->state.trouble, err.message, sizeof(keeper->state.trouble));
		write_state(keeper);
	}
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
		warn_no_keeper(child, err);
	close(keeper->fd);
}
