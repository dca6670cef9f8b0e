/* SPDX-License-Identifier: GPL-2.0 */
#ifndef EXPORT_EXPORT_H
#define EXPORT_EXPORT_H

#include <limits.h>

#include "dataset/sum.h"
#include "lib/output.h"
#include "nvme/buffer_disk.h"
#include "nvme/generation.h"

struct export_options {
	struct fabric_options fabric;	/* its secrets are those of each of the hosts */
	struct strlist devices;		/* or one directory or file */
	struct strlist hosts;		/* the NQNs that may connect */
	struct strlist keys;		/* files: one for all the hosts, or one for each */
	bool trusted_network;		/* there need be no TLS, and a key is for DH-HMAC-CHAP */
	uint64_t term;			/* microseconds until it ends; or 0 */
	bool allow_any;
	bool writable;
	bool read_only;			/* the default was asked for by name */
	unsigned int relay;		/* for a gateway: VIEW_RELAY_* */
	bool force;			/* allows a device in use, or an unsafe refresh */
	struct strlist excludes;	/* globs, for a directory */
	const char *user;		/* whose rights a directory is read with; NULL: ours */
	enum sum_algorithm checksums;
	uint64_t refresh;		/* microseconds from one walk to the next; or 0 */
	uint64_t buffer, memory;	/* bytes; 0 for no buffer, and for its default memory */
	const char *spill;		/* the buffer's directory; or NULL */
	/* These are for a sync, whose export is leased and leaves no record. */
	bool temporary;
	const struct key *key;		/* in place of the files; or NULL */
	const char *only;		/* the one name in the directory to export; or NULL */
	const char *inbox;		/* a mirror's device, in place of any other; or NULL */
	/* If set, called before the first change. Until then the process may safely be killed. */
	void (*before_change)(void);
};

/* Checks the options, and changes nothing. A relay need not have its devices yet. */
int export_check(const struct export_options *options, struct error *err);
/*
 * Makes the export, or adds what an existing one lacks. A directory that has changed gets a new
 * generation. Either all changes are made or none, and *@made tells which. A directory with
 * unreadable parts is exported without them, which sets *@made and is still a failure.
 */
int export_add(const struct export_options *options, bool *made, struct error *err);
int export_del(const char *nqn, struct error *err);
/* Cuts off those hosts, and revokes their keys. */
int export_revoke(const char *nqn, const struct strlist *hosts, struct error *err);
/* Removes the superseded generations that nobody reads. Returns whether any stay. */
bool export_retire(const char *nqn);
/* Removes the namespaces whose relay has lost its device. The export need not exist. */
int export_drop_lost(const char *nqn, struct error *err);

struct export_namespace {
	uint64_t nsid;
	uint64_t size;		/* bytes */
	char device[PATH_MAX];	/* what nvmet opened */
	char uuid[FABRIC_UUID_SIZE + 1];
	bool read_only;
	bool has_view;		/* the device is a view */
	struct view view;
	uint64_t buffer_id;	/* 0 unless it is a buffer */
	struct generation generation;
	bool superseded;	/* it stays only for its readers */
};

struct export_port {
	char transport[16];
	char address[256];
	uint64_t port;
	uint64_t inline_size;	/* bytes */
	bool tls;		/* required */
	bool accepts_tls;
};

struct export {
	char serial[32];
	bool allow_any;
	struct strlist hosts;
	struct strlist authenticated;	/* the hosts that have a secret */
	struct strlist keyed;		/* those that have a TLS key from --key */
	uint64_t end;			/* microseconds since the epoch; or 0 */
	struct export_namespace *namespaces;
	size_t namespace_count;
	struct export_port *ports;
	size_t port_count;
};

/* Whether nvwan made this subsystem. */
bool export_is_ours(const char *nqn);
void export_get(const char *nqn, struct export *export);
void export_free(struct export *export);

void export_report(struct out *record, const char *nqn);
/* Lists nvwan's exports under @key: all, or only those of gateways. */
int export_report_all(struct out *out, const char *key, bool only_relays, struct error *err);

#endif
