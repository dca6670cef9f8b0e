/* SPDX-License-Identifier: GPL-2.0 */
#ifndef GENL_TARGET_H
#define GENL_TARGET_H

#include <uapi/nvwan.h>

#include "genl/netlink.h"

struct target_status {
	enum nvwan_target_state state;
	uint32_t generation;
};

/*
 * Makes the module count what nvmet serves to each host, if nvmet is loaded. If that is not
 * possible, it adds a warning with the cause. Returns the resulting state.
 */
enum nvwan_target_state target_count_hosts(struct error *err);

/* Has the module let each TLS key open only what it is named for. nvmet-tcp is loaded. */
int target_tie_keys(struct error *err);

#define TLSHD_MISSING "tlshd is not running: install ktls-utils, and 'systemctl enable --now tlshd'"
/* Fails if nothing would answer the kernel's request for a TLS handshake. */
int tlshd_check(struct error *err);

/* Fills a struct target_status from a reply or an event. */
int target_read(struct nlmsghdr *message, void *status);
const char *target_state_name(enum nvwan_target_state state);

#endif
