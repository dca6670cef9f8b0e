// SPDX-License-Identifier: GPL-2.0
/*
 * Explains why a target refused a connection. The kernel returns EIO for every NVMe status, so the
 * reason is read from the kernel's log.
 */
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "connect/lane.h"
#include "genl/target.h"
#include "lib/sysfs.h"

/* /dev/kmsg fails a read that has no room for a whole record. */
#define RECORD_MAX 8192
#define TARGET_TEXT_MAX (ADDRESS_TEXT_MAX + 16)

enum refusal {
	REFUSAL_UNKNOWN,
	REFUSAL_NQN,
	REFUSAL_HOST,
	REFUSAL_KEY,
	REFUSAL_STALE,
	REFUSAL_SECRET,
	REFUSAL_CTRL_SECRET,
	REFUSAL_CANNOT_AUTHENTICATE,
};

int refusal_open_log(void)
{
	int log = open("/dev/kmsg", O_RDONLY | O_NONBLOCK | O_CLOEXEC);

	if (log >= 0)
		lseek(log, 0, SEEK_END);
	return log;
}

/* @nqn as /dev/kmsg spells it. */
static void escape_like_kmsg(const char *nqn, char text[4 * NQN_MAX + 1])
{
	for (const unsigned char *at = (const unsigned char *)nqn; *at; at++)
		text += sprintf(text, *at >= 0x7f || *at == '\\' ? "\\x%02x" : "%c", *at);
}

static bool next_record(int log, char record[RECORD_MAX])
{
	ssize_t length;

	/* EPIPE means that some records were overwritten. */
	do
		length = read(log, record, RECORD_MAX - 1);
	while (length < 0 && errno == EPIPE);
	record[length > 0 ? length : 0] = '\0';
	return length > 0;
}

static enum refusal read_refusal(int log, const char *nqn)
{
	char record[RECORD_MAX], logged[4 * NQN_MAX + 1], *unknown, *forbidden;
	enum refusal refusal = REFUSAL_UNKNOWN;

	escape_like_kmsg(nqn, logged);
	unknown = xasprintf("Connect Invalid Data Parameter, subsysnqn \"%s\"", logged);
	forbidden = xasprintf("Connect for subsystem %s is not allowed", logged);
	while (next_record(log, record)) {
		if (strstr(record, unknown))
			refusal = REFUSAL_NQN;
		else if (strstr(record, forbidden))
			refusal = REFUSAL_HOST;
		else if (refusal || !strstr(record, "nvme"))
			continue;
		else if (strstr(record, "Connect incompatible format"))
			refusal = REFUSAL_KEY;
		else if (strstr(record, "Connect rejected") && strstr(record, "(stale conn"))
			refusal = REFUSAL_STALE;
		else if (strstr(record, "controller authentication failed") ||
			 strstr(record, "controller did not authenticate"))
			refusal = REFUSAL_CTRL_SECRET;
		else if (strstr(record, "authentication setup failed"))
			refusal = REFUSAL_CANNOT_AUTHENTICATE;
		else if (strstr(record, "authentication"))
			refusal = REFUSAL_SECRET;
	}
	free(forbidden);
	free(unknown);
	return refusal;
}

static const char *target_text(const struct lane *lane, char target[TARGET_TEXT_MAX])
{
	char text[ADDRESS_TEXT_MAX];

	snprintf(target, TARGET_TEXT_MAX, "%s port %u", address_text(&lane->rail->peer, text),
		 address_port(&lane->rail->peer));
	return target;
}

int refusal_no_authentication(struct error *err)
{
	return error_set(err, -EOPNOTSUPP, "%s: this kernel's NVMe host has no DH-HMAC-CHAP",
			 SECRET_HOST_OPTION);
}

static int explain_authentication(enum refusal refusal, const struct lane *lane,
				  const char *target, struct error *err)
{
	if (!*lane->secrets.host)
		return error_set(err, -EACCES, "%s at %s requires authentication: give %s",
				 lane->nqn, target,
				 SECRET_HOST_OPTION " FILE, or --key FILE --no-tls");
	if (refusal == REFUSAL_CANNOT_AUTHENTICATE)
		return refusal_no_authentication(err);
	if (refusal == REFUSAL_CTRL_SECRET)
		return error_set(err, -EACCES, "wrong controller secret: %s at %s %s", lane->nqn,
				 target, "did not prove that it knows it");
	return error_set(err, -EACCES, "wrong secret%s: authentication of host %s failed at %s",
			 *lane->secrets.ctrl ? ", or the target has no controller secret" : "",
			 lane->rail->host.nqn, target);
}

static int explain_code(const struct lane *lane, const char *target, int code, struct error *err)
{
	const struct rail *rail = lane->rail;

	if (rail->tls && code == -ENOKEY)
		return error_set(err, code,
				 "--tls: the .nvme keyring has no key for host %s and %s",
				 rail->host.nqn, lane->nqn);
	if (rail->tls && code == -ESRCH)
		return error_set(err, code, TLSHD_MISSING);
	/* These are what tlshd reports for a peer that broke off, or that it did not accept. */
	if (rail->tls && (code == -ETIMEDOUT || code == -EACCES || code == -EKEYREJECTED))
		return error_set(err, -EACCES,
				 "the TLS handshake with %s failed: it must have this key for host %s and %s, and a tlshd that was started after 'modprobe nvme-keyring'",
				 target, rail->host.nqn, lane->nqn);
	if ((code == -ECONNRESET || code == -EPROTO || code == -EAGAIN) &&
	    (rail->tls || rail->transport->rdma))
		return error_set(err, code, "%s does not answer as an NVMe target: %s", target,
				 strerror(-code));
	if (code == -ECONNRESET || code == -EPROTO || code == -EAGAIN)
		return error_set(err, code,
				 "%s does not answer as an NVMe target, or requires --key or --tls of host %s: %s",
				 target, rail->host.nqn, strerror(-code));
	return error_set(err, code, "cannot connect to %s at %s%s: %s (the kernel's log says more)",
			 lane->nqn, target, rail->tls ? " with TLS" : "", strerror(-code));
}

int refusal_explain(int log, const struct lane *lane, int code, struct error *err)
{
	enum refusal refusal = read_refusal(log, lane->nqn);
	const char *host = lane->rail->host.nqn;
	char target[TARGET_TEXT_MAX];

	target_text(lane, target);
	if (refusal == REFUSAL_NQN)
		return error_set(err, -ENOENT, "unknown NQN: %s does not export %s", target,
				 lane->nqn);
	if (refusal == REFUSAL_HOST)
		return error_set(err, -EACCES, "host %s is not allowed to connect to %s at %s",
				 host, lane->nqn, target);
	if (refusal == REFUSAL_KEY)
		return error_set(err, -EACCES,
				 "%s refuses the key: it is not that of host %s for %s",
				 target, host, lane->nqn);
	if (refusal == REFUSAL_STALE)
		return error_set(err, -EAGAIN, "%s still holds connections from before %s", target,
				 "this host rebooted: try again");
	if (refusal)
		return explain_authentication(refusal, lane, target, err);
	if (code == -EIO && log < 0)
		return error_set(err, code, "%s refused: it lacks %s, or does not allow host %s",
				 target, lane->nqn, host);
	return explain_code(lane, target, code, err);
}

int refusal_check_authenticated(int log, const struct lane *lane, const char *name,
				struct error *err)
{
	char record[RECORD_MAX], target[TARGET_TEXT_MAX], *proof;
	bool proven = false;

	if (!sysfs_exists(CONTROLLER_DIR "/dhchap_secret", name))
		return refusal_no_authentication(err);
	if (log < 0) {
		error_warn(err, "cannot read /dev/kmsg to confirm that the target used the secret");
		return 0;
	}
	proof = xasprintf("nvme %s: qid 0: %sauthenticated", name,
			  *lane->secrets.ctrl ? "controller " : "");
	while (!proven && next_record(log, record))
		proven = strstr(record, proof);
	free(proof);
	if (proven)
		return 0;
	return error_set(err, -EACCES, "%s at %s does not authenticate, so the secret %s",
			 lane->nqn, target_text(lane, target), "would protect nothing");
}
