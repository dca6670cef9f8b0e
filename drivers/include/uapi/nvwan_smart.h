/* SPDX-License-Identifier: GPL-2.0 WITH Linux-syscall-note */
/*
 * What the SMART log of a drive that nvwan exports says. A read of the first sector
 * writes out what the drive's host has cached, and brings the log up to date.
 *
 * The reads and the data units are those of the drive itself, with discards counted
 * as writes. The count of write commands holds the fields below instead.
 */
#ifndef _UAPI_NVWAN_SMART_H
#define _UAPI_NVWAN_SMART_H

#include <linux/const.h>

/* The sectors that have changed, exactly. It starts at a random number, and wraps. */
#define NVWAN_SMART_SECTORS	((1ULL << 40) - 1)
/* Starts at a random number, and moves when the drive was written past the export. */
#define NVWAN_SMART_EPOCH	(((1ULL << 20) - 1) << 40)
#define NVWAN_SMART_READ_ONLY	_BITULL(60)
/* At its own host the drive is mounted for writing, or otherwise claimed. */
#define NVWAN_SMART_IN_USE	_BITULL(61)
/* Always set. No real count of commands comes so far. */
#define NVWAN_SMART_VALID	_BITULL(62)

#endif
