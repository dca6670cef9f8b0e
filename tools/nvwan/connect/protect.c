// SPDX-License-Identifier: GPL-2.0
/* Makes an existing connection safe for a job: one target behind all rails, and digests. */
#include <errno.h>

#include "connect/connect.h"
#include "connect/lane.h"

static int protect_locked(const char *nqn, bool digests, struct error *err)
{
	struct connection conn;
	bool was_saved;
	int ret = connection_load_or_start(nqn, &conn, err);

	was_saved = conn.rail_count;
	ret = ret ?: connection_adopt_controllers(&conn, err) ?:
	      same_target_check_rails(&conn, err) ?: same_target_confirm(&conn, err);
	if (!ret && digests)
		ret = digest_enforce(&conn, err);
	return ret || !was_saved ? ret : connection_save(&conn, err);
}

int connect_protect(const char *nqn, bool digests, struct error *err)
{
	struct error ignored = {};
	struct connection conn;
	int lock, ret;

	digests = digests && digest_is_unconfirmed(nqn);
	/* nvme-cli accepts NQNs that nvwan refuses, and those have no connection file. */
	if (nqn_check_syntax("the connection's name", nqn, &ignored))
		return digests ? error_set(err, -EINVAL, "%s; --no-digest uses it as it is",
					   ignored.message) : 0;
	if (connection_load_or_start(nqn, &conn, &ignored))
		conn.rail_count = 0;
	digests &= !digest_was_declined(&conn);
	if (digests && digest_check_replaceable(nqn, err))
		return err->code;
	/* Comparing the targets takes admin commands, so other users skip it. */
	if (!digests &&
	    (connection_adopt_controllers(&conn, &ignored) || !same_target_is_unconfirmed(&conn) ||
	     fabric_require_admin("that", &ignored)))
		return 0;
	lock = connection_lock(nqn, err);
	if (lock < 0)
		return lock;
	ret = protect_locked(nqn, digests, err);
	connection_unlock(lock);
	return ret;
}
