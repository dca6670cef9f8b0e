// SPDX-License-Identifier: GPL-2.0
/* nvwan: sizes NVMe over Fabrics for long paths. This file starts and stops the parts. */
#include <linux/module.h>
#include <net/genetlink.h>

#include "account.h"
#include "admission.h"
#include "budget.h"
#include "control.h"
#include "defaults.h"
#include "digest_errors.h"
#include "disk.h"
#include "events.h"
#include "handshake.h"
#include "host_commands.h"
#include "netlink.h"
#include "profile.h"
#include "readahead.h"
#include "sender.h"
#include "sysfs.h"
#include "target.h"
#include "totals.h"

/* Each part may use those before it. They stop in reverse. */
static const struct {
	int (*init)(void);
	void (*exit)(void);
} parts[] __refconst = {
	{ nvwan_accounts_init, nvwan_accounts_exit },
	{ nvwan_totals_init, nvwan_totals_exit },
	{ nvwan_admission_init, nvwan_admission_exit },
	{ nvwan_target_init, nvwan_target_exit },
	{ nvwan_sysfs_init, nvwan_sysfs_exit },
	{ nvwan_senders_init, nvwan_senders_exit },
	{ nvwan_control_init, nvwan_control_exit },
	{ nvwan_handshake_init, nvwan_handshake_exit },
	{ nvwan_digest_errors_init, nvwan_digest_errors_exit },
	{ nvwan_host_commands_init, nvwan_host_commands_exit },
	{ nvwan_disks_init, nvwan_disks_exit },
	{ nvwan_readahead_init, nvwan_readahead_exit },
	{ nvwan_sysfs_defaults_init, nvwan_sysfs_defaults_exit },
	{ nvwan_netlink_init, nvwan_netlink_exit },
	{ nvwan_events_init, nvwan_events_exit },
};

static void stop_parts(size_t started)
{
	while (started--)
		parts[started].exit();
	nvwan_profiles_exit();
	nvwan_defaults_exit();
}

static int __init nvwan_init(void)
{
	size_t i;
	int err;

	nvwan_budget_init();
	for (i = 0; i < ARRAY_SIZE(parts); i++) {
		err = parts[i].init();
		if (err) {
			stop_parts(i);
			return err;
		}
	}
	return 0;
}

static void __exit nvwan_exit(void)
{
	stop_parts(ARRAY_SIZE(parts));
}

module_init(nvwan_init);
module_exit(nvwan_exit);

MODULE_DESCRIPTION("NVMe over Fabrics windows for long paths");
MODULE_LICENSE("GPL");
MODULE_VERSION(NVWAN_VERSION);
MODULE_ALIAS_GENL_FAMILY(NVWAN_FAMILY_NAME);
