// SPDX-License-Identifier: GPL-2.0
/* Turns signals into the cancelling of a job. */
#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <sys/signalfd.h>

#include "lib/cancel.h"

/* The signals stay blocked until the exit, so that a late one cannot lose the result. */
int cancel_catch_signals(int *fd, struct error *err)
{
	sigset_t set;

	/* A terminal that closes must not take the job's supervisor along. */
	signal(SIGHUP, SIG_IGN);
	sigemptyset(&set);
	sigaddset(&set, SIGINT);
	sigaddset(&set, SIGTERM);
	sigprocmask(SIG_BLOCK, &set, NULL);
	*fd = signalfd(*fd, &set, SFD_CLOEXEC);
	return *fd < 0 ? error_sys(err, -errno, "cannot catch signals") : 0;
}

int cancel_check(int fd, struct error *err)
{
	struct pollfd cancel = { .fd = fd, .events = POLLIN };

	if (poll(&cancel, 1, 0) > 0)
		return error_set(err, -ECANCELED, "cancelled: nothing was written");
	return 0;
}
