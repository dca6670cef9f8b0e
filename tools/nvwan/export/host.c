// SPDX-License-Identifier: GPL-2.0
/*
 * Allows hosts to connect to an export, and sets their secrets. nvmet keeps one pair of secrets for
 * each host, which all exports share.
 */
#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>

#include "export/steps.h"

#define HOST_KEY "dhchap_key"
#define CTRL_KEY "dhchap_ctrl_key"

bool export_host_has_secret(const char *host)
{
	char secret[SECRET_MAX];
	int ret = sysfs_read(secret, sizeof(secret), NVMET_HOST "/" HOST_KEY, host);

	/*
	 * nvwan closes the file to other users when it sets a secret, so EACCES means it has one.
	 */
	return *secret || ret == -EACCES;
}

static int refuse_if_shared(const char *nqn, const char *host, struct error *err)
{
	struct strlist nqns = sysfs_list(NVMET_SUBSYSTEM, "");
	int ret = 0;

	for (size_t i = 0; !ret && i < nqns.count; i++)
		if (strcmp(nqns.item[i], nqn) &&
		    sysfs_exists(NVMET_SUBSYSTEM "/allowed_hosts/%s", nqns.item[i], host))
			ret = error_set(err, -EEXIST, "host %s uses %s without that secret: %s",
					host, nqns.item[i], "a host has the same for all exports");
	strlist_free(&nqns);
	return ret;
}

static void set_key(struct nvmet_change *change, const char *nqn, const char *host,
		    const char *file, const char *secret)
{
	char dir[PATH_MAX];

	if (change->code || !*secret)
		return;
	snprintf(dir, sizeof(dir), NVMET_HOST, host);
	if (!sysfs_exists("%s/%s", dir, file))
		change->code = error_set(change->err, -EOPNOTSUPP, "%s: this kernel's NVMe %s",
					 SECRET_HOST_OPTION, "target has no DH-HMAC-CHAP");
	else if (!sysfs_is(secret, "%s/%s", dir, file))
		change->code = refuse_if_shared(nqn, host, change->err);
	nvmet_set_secret(change, dir, file, secret);
}

void export_host_allow(struct nvmet_change *change, const char *nqn, const char *host,
		       const struct secrets *secrets)
{
	char dir[PATH_MAX], subsystem[PATH_MAX];

	snprintf(dir, sizeof(dir), NVMET_HOST, host);
	snprintf(subsystem, sizeof(subsystem), NVMET_SUBSYSTEM, nqn);
	nvmet_mkdir(change, "%s", dir);
	set_key(change, nqn, host, HOST_KEY, secrets->host);
	set_key(change, nqn, host, CTRL_KEY, secrets->ctrl);
	nvmet_link(change, dir, subsystem, "allowed_hosts");
}
