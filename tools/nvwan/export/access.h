/* SPDX-License-Identifier: GPL-2.0 */
#ifndef EXPORT_ACCESS_H
#define EXPORT_ACCESS_H

#include "export/steps.h"

/* Who may connect to an export, and how they prove it. All but the options start as zeroes. */
struct export_access {
	const struct export_options *options;
	struct secrets secrets;
	struct key *keys;	/* one for each of the hosts; or NULL */
	bool requires_tls;
	bool accepts_tls;	/* on some port, which may be another tool's */
	struct strlist granted;
};

/* Checks the options, and changes nothing. */
int access_check_options(const struct export_options *options, struct error *err);
/* Reads the files, and makes those of keys that are missing. */
int access_read(struct export_access *access, struct error *err);
/* Checks that the kernel will enforce it. @before is the export as it is. */
int access_plan(struct export_access *access, const struct export *before,
		const struct transport *transport, const union address *addresses,
		struct error *err);
/* Lets the hosts in. */
void access_apply(struct export_access *access, struct nvmet_change *change);
/* Call it last, under the lock: revokes the keys that were replaced, or after a failure the new. */
void access_conclude(struct export_access *access, struct nvmet_change *change);
void access_free(struct export_access *access);

#endif
