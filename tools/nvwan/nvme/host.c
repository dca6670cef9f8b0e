// SPDX-License-Identifier: GPL-2.0
/* The host NQN and host ID to connect with. */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <uuid.h>

#include "lib/sysfs.h"
#include "nvme/controller.h"
#include "nvme/host.h"

#define HOSTNQN_FILE	"/etc/nvme/hostnqn"
#define HOSTID_FILE	"/etc/nvme/hostid"
#define UUID_NQN	"nqn.2014-08.org.nvmexpress:uuid:"

static bool is_uuid(const char *text)
{
	uuid_t uuid;

	return !uuid_parse(text, uuid) && !uuid_is_null(uuid);
}

/* The kernel's own default changes at each boot, so no target could allow it. */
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
	snprintf(host->nqn, sizeof(host->nqn), UUID_NQN "%s", uuid);
}

/* 6.12 refuses an NQN with a second ID, and an ID with a second NQN. */
static void settle_id(struct host *host)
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

	if (!strcmp(host->nqn, configured))
		sysfs_read(host->id, sizeof(host->id), HOSTID_FILE);
	if (!is_uuid(host->id) && str_starts(host->nqn, UUID_NQN))
		str_copy(host->id, host->nqn + strlen(UUID_NQN), sizeof(host->id));
	settle_id(host);
	return 0;
}
