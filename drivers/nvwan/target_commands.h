/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _NVWAN_TARGET_COMMANDS_H
#define _NVWAN_TARGET_COMMANDS_H

#include <linux/nvme.h>

/* The members of nvmet's structures that are read, in the order of the netlink attributes. */
enum nvwan_field {
	NVWAN_REQ_CMD,
	NVWAN_REQ_CQE,
	NVWAN_REQ_SQ,
	NVWAN_REQ_NS,
	NVWAN_REQ_TRANSFER_LEN,
	NVWAN_SQ_CTRL,
	NVWAN_SQ_QID,
	NVWAN_CTRL_SUBSYSNQN,
	NVWAN_CTRL_HOSTNQN,
	NVWAN_CTRL_SUBSYS,
	NVWAN_SUBSYS_SUBSYSNQN,
	NVWAN_FIELDS
};

#define NVWAN_FIELD_ABSENT U32_MAX

/* The subsystem's name may be in the controller, or behind two pointers. All else is needed. */
bool nvwan_target_layout_is_whole(const u32 offsets[NVWAN_FIELDS]);

struct nvmet_req;

/* The probes for nvmet's two tracepoints. They may run only between the start and the stop. */
void nvwan_target_on_req_init(void *data, struct nvmet_req *req, struct nvme_command *cmd);
void nvwan_target_on_req_complete(void *data, struct nvmet_req *req);

/* The caller serializes the functions below. These two need the probes to be detached. */
int nvwan_target_commands_start(const u32 offsets[NVWAN_FIELDS]);
void nvwan_target_commands_stop(void);

/* Whether a request has shown the layout to be wrong. */
bool nvwan_target_commands_refuted(void);
/* Adds the running requests to the accounts' bytes in flight. It also needs the control lock. */
void nvwan_target_commands_count_in_flight(void);

#endif
