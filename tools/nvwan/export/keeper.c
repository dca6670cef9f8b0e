// SPDX-License-Identifier: GPL-2.0
/* Appoints and dismisses the keepers of datasets, by their files. */
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "export/keeper.h"
#include "lib/file.h"
#include "lib/store.h"
#include "nvme/nvmet.h"

#define KEEPER_DIR	STORE_RUNTIME "/keepers"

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

void keeper_warn(int code, struct error *err)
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
		keeper_warn(ret, err);
	keeper->fd = MAX(keeper->fd, 0);
}

bool keeper_note_trouble(struct keeper *keeper, const char *trouble)
{
	if (!read_state(keeper->fd, &keeper->state) || !strcmp(keeper->state.trouble, trouble))
		return false;
	str_copy(keeper->state.trouble, trouble, sizeof(keeper->state.trouble));
	write_state(keeper);
	return true;
}
