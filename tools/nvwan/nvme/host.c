// SPDX-License-Identifier: GPL-2.0
/* Chooses the host NQN and the host ID with which this machine connects. */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <uapi/nvwan.h>
#include <uuid.h>

#include "lib/caller.h"
#include "lib/sysfs.h"
#include "nvme/controller.h"
#include "nvme/host.h"

#define HOSTNQN_FILE	"/etc/nvme/hostnqn"
#define HOSTID_FILE	"/etc/nvme/hostid"

static bool is_uuid(const char *text)
{
	uuid_t uuid;

	return !uuid_parse(text, uuid) && !uuid_is_null(uuid);
}

/*
 * Derives a host NQN that is the same after a reboot. The kernel's default changes at each boot, so
 * a target could not list it among its allowed hosts.
 */
static void derive_nqn(struct host *host)
{
	char uuid[FABRIC_UUID_SIZE + 1], seed[256];

	sysfs_read(uuid, sizeof(uuid), "/sys/class/dmi/id/product_uuid");
	if (!is_uuid(uuid)) {
		sysfs_read(seed, sizeof(seed), "/etc/machine-id");
		if (!*seed)
			sysfs_read(seed, sizeof(seed), "/proc/sys/kernel/hostname");
		fabric_uuid("host NQN", "", seed, uuid);
	}
	snprintf(host->nqn, sizeof(host->nqn), NQN_UUID "%s", uuid);
}

/*
 * Linux 6.12 requires host NQNs and host IDs to pair one to one. So reuse the ID that a controller
 * has for this NQN, and avoid an ID that one has for another NQN.
 */
static void choose_id(struct host *host)
{
	struct controller_list ctrls = controller_list();

	for (size_t i = 0; i < ctrls.count; i++) {
		if (!strcmp(ctrls.item[i].hostnqn, host->nqn)) {
			str_copy(host->id, ctrls.item[i].hostid, sizeof(host->id));
			break;
		}
		if (!strcasecmp(ctrls.item[i].hostid, host->id))
			*host->id = '\0';
	}
	free(ctrls.item);
	if (!is_uuid(host->id))
		fabric_uuid("host ID", "", host->nqn, host->id);
}

/* A user must not pass for the machine, which other exports may allow. */
static void derive_user_nqn(struct host *host)
{
	char *machine = xstrdup(host->nqn), *uid = xasprintf("%u", caller_uid());

	fabric_private_nqn(NVWAN_NQN_USER, machine, uid, host->nqn);
	free(uid);
	free(machine);
}

int host_identify(const char *nqn, struct host *host, struct error *err)
{
	char configured[sizeof(host->nqn)];

	*host = (struct host){};
	sysfs_read(configured, sizeof(configured), HOSTNQN_FILE);
	if (!nqn && *configured && nqn_check(HOSTNQN_FILE, configured, err))
		return error_set(err, -EINVAL, "%s", err->message);
	str_copy(host->nqn, nqn ?: configured, sizeof(host->nqn));
	if (!*host->nqn)
		derive_nqn(host);
	if (!nqn && caller_is_user())
		derive_user_nqn(host);

	if (!strcmp(host->nqn, configured))
		sysfs_read(host->id, sizeof(host->id), HOSTID_FILE);
	if (!is_uuid(host->id) && str_starts(host->nqn, NQN_UUID))
		str_copy(host->id, host->nqn + strlen(NQN_UUID), sizeof(host->id));
	choose_id(host);
	return 0;
}
