/* SPDX-License-Identifier: GPL-2.0 */
#ifndef NVME_REMOTE_H
#define NVME_REMOTE_H

#include "nvme/controller.h"

/*
 * A job locks this byte of each remote device that it uses, so that other jobs do not remove the
 * connection. The offset spells "nvwan" in ASCII, which no other program is likely to lock.
 */
#define REMOTE_JOB_BYTE 0x6e7677616eLL

/* Finds a fabrics controller of the disk that @dev is part of. False for a local one. */
bool remote_controller(dev_t dev, struct controller *ctrl);
/* 0 if @dev is no part of a namespace. */
uint32_t remote_nsid(dev_t dev);
/* Whether the target says that it no longer has the namespace. */
bool remote_is_withdrawn(dev_t dev);

#endif
