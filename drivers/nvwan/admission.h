/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _NVWAN_ADMISSION_H
#define _NVWAN_ADMISSION_H

#include <linux/nvme.h>

/* The members of nvmet-tcp's structures that are read, in the order of the netlink attributes. */
enum nvwan_tcp_field {
	NVWAN_TCP_CMD_REQ,
	NVWAN_TCP_CMD_QUEUE,
	NVWAN_TCP_REQ_SQ,
	NVWAN_TCP_QUEUE_SQ,
	NVWAN_TCP_QUEUE_SOCK,
	NVWAN_TCP_QUEUE_KEY,
	NVWAN_TCP_FIELDS
};

struct nvmet_req;

void nvwan_admission_set_layout(const u32 offsets[NVWAN_TCP_FIELDS]);
/* Whether a layout has been set since nvmet-tcp was last loaded. */
bool nvwan_admission_has_layout(void);
/* A probe for nvmet_req_init. It needs a layout. */
void nvwan_admission_on_req_init(void *data, struct nvmet_req *req, struct nvme_command *cmd);

int nvwan_admission_init(void);
void nvwan_admission_exit(void);

#endif
