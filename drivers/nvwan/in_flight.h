/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _NVWAN_IN_FLIGHT_H
#define _NVWAN_IN_FLIGHT_H

/* Needs the control lock. */
void nvwan_in_flight_update(void);

#endif
