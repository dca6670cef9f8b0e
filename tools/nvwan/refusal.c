// SPDX-License-Identifier: GPL-2.0
/*
 * Why a target refused a connection. The kernel turns every NVMe status into
 * EIO, and tells which it was only in its log.
 */
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "refusal.h"

/* /dev/kmsg fails a read that has no room for a whole record. */
#define RECORD_MAX 8192

enum refusal { REFUSAL_UNKNOWN, REFUSAL_NQN, REFUSAL_HOST, REFUSAL_SECRET };

int refusal_watch(void)
{
	int log = open("/dev/kmsg", O_RDONLY | O_NONBLOCK | O_CLOEXEC);

	if (log >= 0)
		lseek(log, 0, SEEK_END);
	return log;
}

/* @nqn as /dev/kmsg spells it. */
static void spell_as_logged(const char *nqn, char text[4 * NQN_MAX + 1])
{
	for (const unsigned char *at = (const unsigned char *)nqn; *at; at++)
		text += sprintf(text, *at >= 0x7f || *at == '\\' ? "\\x%02x" : "%c", *at);
}

static enum refusal read_refusal(int log, const char *nqn)
{
	char record[RECORD_MAX], logged[4 * NQN_MAX + 1], *unknown, *forbidden;
	enum refusal refusal = REFUSAL_UNKNOWN;
	ssize_t length;

	spell_as_logged(nqn, logged);
	unknown = xasprintf("Connect Invalid Data Parameter, subsysnqn \"%s\"", logged);
	forbidden = xasprintf("Connect for subsystem %s is not allowed", logged);
	/* EPIPE means that some records were overwritten. */
	while ((length = read(log, record, sizeof(record) - 1)) > 0 || (length && errno == EPIPE)) {
		record[length > 0 ? length : 0] = '\0';
		if (strstr(record, unknown))
			refusal = REFUSAL_NQN;
		else if (strstr(record, forbidden))
			refusal = REFUSAL_HOST;
		else if (!refusal && strstr(record, "nvme") && strstr(record, "authentication"))
			refusal = REFUSAL_SECRET;
	}
	free(forbidden);
	free(unknown);
	return refusal;
}

int refusal_explain(int log, const struct lane *lane, int code, struct error *err)
{
	char text[ADDRESS_TEXT_MAX], target[ADDRESS_TEXT_MAX + 16];

	snprintf(target, sizeof(target), "%s port %u", address_text(&lane->rail->peer, text),
		 address_port(&lane->rail->peer));
	switch (read_refusal(log, lane->nqn)) {
	case REFUSAL_NQN:
		return error_set(err, -ENOENT, "unknown NQN: %s does not export %s", target,
				 lane->nqn);
	case REFUSAL_HOST:
		return error_set(err, -EACCES, "host %s is not allowed to connect to %s at %s",
				 lane->rail->host.nqn, lane->nqn, target);
	case REFUSAL_SECRET:
		return error_set(err, -EACCES, "%s at %s requires authentication", lane->nqn,
				 target);
	case REFUSAL_UNKNOWN:
		break;
	}
	if (code == -EIO && log < 0)
		return error_set(err, code, "%s refused: it lacks %s, or does not allow host %s",
				 target, lane->nqn, lane->rail->host.nqn);
	if (code == -ECONNRESET || code == -EPROTO || code == -EAGAIN)
		return error_set(err, code, "%s does not answer as an NVMe target: %s", target,
				 strerror(-code));
	return error_set(err, code, "cannot connect to %s at %s: %s (the kernel's log says more)",
			 lane->nqn, target, strerror(-code));
}
