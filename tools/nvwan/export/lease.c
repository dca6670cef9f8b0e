// SPDX-License-Identifier: GPL-2.0
/*
 * Removes exports and connections whose time is up, or whose owner has gone. A lease is a file, of
 * which each owner locks the first byte, and each keeper the second.
 */
#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <uapi/nvwan.h>
#include <unistd.h>

#include "connect/connect.h"
#include "export/lease.h"
#include "export/steps.h"
#include "export/term.h"
#include "lib/channel.h"
#include "lib/child.h"
#include "lib/file.h"
#include "nvme/keyring.h"

#define LEASE_DIR	STORE_RUNTIME "/leases"
#define LEASE_FILE	LEASE_DIR "/%d%s"
#define POLL_MSEC	100
/* A host whose target goes in the middle of a disconnect waits 90 s for its timeouts. */
#define GRACE_USEC	(2 * USEC_PER_SEC)
#define RENEW_USEC	(TERM_LEASE_SECONDS * USEC_PER_SEC / 6)

enum { BYTE_OWNERS, BYTE_KEEPERS };

static void remove_connection(const char *nqn)
{
	struct strlist removed = {};
	struct error ignored = {};

	disconnect_run(nqn, true, &removed, &ignored);
	strlist_free(&removed);
	error_free(&ignored);
}

static void remove_leased(enum lease_kind kind, const char *nqn)
{
	struct error ignored = {};
	char host[NQN_MAX + 1];

	if (kind == LEASE_EXPORT) {
		export_del(nqn, &ignored);
		fabric_sync_host(nqn, host);
		nvmet_release(NVMET_HOST, host);
	}
	if (kind == LEASE_CONNECTION)
		remove_connection(nqn);
	if (kind == LEASE_VIEW)
		view_release_unused(nqn, &ignored);
	error_free(&ignored);
}

/* Each sync has a new NQN, so the lock files of its connection would pile up. */
static void remove_sync_locks(void)
{
	glob_t found = {};

	glob(CONNECTION_DIR "/" NVWAN_NQN_SYNC "*", 0, NULL, &found);
	for (size_t i = 0; i < found.gl_pathc; i++) {
		char *nqn = xstrdup(strrchr(found.gl_pathv[i], '/') + 1);

		*strrchr(nqn, '.') = '\0';
		if (!sysfs_exists(LEASE_FILE, LEASE_CONNECTION, nqn))
			unlink(found.gl_pathv[i]);
		free(nqn);
	}
	globfree(&found);
}

static void end_lease(enum lease_kind kind, const char *nqn)
{
	char *path = xasprintf(LEASE_FILE, kind, nqn);

	remove_leased(kind, nqn);
	unlink(path);
	free(path);
	remove_sync_locks();
}

static void keep(enum lease_kind kind, const char *nqn, int lease, int link)
{
	uint64_t renewed_at = monotonic_usec();
	bool owned = true;

	while (owned) {
		owned = file_is_locked(lease, BYTE_OWNERS, 1, F_WRLCK);
		/* That also frees an owner that waits for I/O. */
		if (channel_is_closed(link, POLL_MSEC)) {
			sleep_usec(kind == LEASE_EXPORT ? GRACE_USEC : 0);
			remove_leased(kind, nqn);
			link = -1;
		}
		if (kind == LEASE_EXPORT && monotonic_usec() > renewed_at + RENEW_USEC) {
			keyring_set_time(nqn, TERM_LEASE_SECONDS);
			renewed_at = monotonic_usec();
		}
	}
	end_lease(kind, nqn);
}

static int open_locked(const char *path, int flags, off_t byte)
{
	int fd = open(path, flags | O_RDWR | O_CLOEXEC, 0600);

	if (fd < 0)
		return -errno;
	file_lock_byte(fd, byte, F_RDLCK, false);
	return fd;
}

/* The file gets its name only once there is a keeper to remove it. */
int lease_take(enum lease_kind kind, const char *nqn, int link, struct error *err)
{
	char *path = xasprintf(LEASE_FILE, kind, nqn), again[FD_PATH_SIZE];
	int owner = store_make_directory(LEASE_DIR, 0700) ?:
		    open_locked(LEASE_DIR, O_TMPFILE, BYTE_OWNERS);
	int keeper = owner < 0 ? owner : open_locked(file_fd_path(owner, again), 0, BYTE_KEEPERS);
	const struct child_setup setup = {
		.unwatched = true, .kept = (int[]){ keeper, link }, .kept_count = 2,
	};
	pid_t child = keeper < 0 ? keeper : child_start(&setup);

	if (!child) {
		prctl(PR_SET_NAME, "nvwan-keeper");
		keep(kind, nqn, keeper, link);
		_exit(EXIT_SUCCESS);
	}
	if (child > 0 && linkat(AT_FDCWD, again, AT_FDCWD, path, AT_SYMLINK_FOLLOW))
		child = -errno;
	free(path);
	if (keeper >= 0)
		close(keeper);
	if (child > 0)
		return owner;
	if (owner >= 0)
		close(owner);
	return error_sys(err, child, "cannot start the process that cleans up");
}

static void end_if_due(const char *nqn)
{
	uint64_t end = term_get(nqn);

	if (end && end <= realtime_usec())
		remove_leased(LEASE_EXPORT, nqn);
}

/* A later term has a keeper of its own. */
void lease_keep_term(const char *nqn, struct error *err)
{
	uint64_t end = term_get(nqn);
	pid_t child = child_start(&(struct child_setup){ .unwatched = true });

	if (child < 0)
		error_warn(err, "cannot start the process that will delete the export");
	if (child)
		return;
	while (end && term_get(nqn) == end) {
		end_if_due(nqn);
		sleep_usec(USEC_PER_SEC / 2);
	}
	_exit(EXIT_SUCCESS);
}

void lease_sweep(void)
{
	struct strlist terms = store_names(TERM_DIR), leases = sysfs_list(LEASE_DIR);

	for (size_t i = 0; i < terms.count; i++)
		end_if_due(terms.item[i]);
	for (size_t i = 0; i < leases.count; i++) {
		char *path = xasprintf(LEASE_DIR "/%s", leases.item[i]);
		int fd = open(path, O_RDWR | O_CLOEXEC);

		if (fd >= 0 && !file_is_locked(fd, 0, 0, F_WRLCK))
			end_lease(*leases.item[i] - '0', leases.item[i] + 1);
		if (fd >= 0)
			close(fd);
		free(path);
	}
	strlist_free(&leases);
	strlist_free(&terms);
}
