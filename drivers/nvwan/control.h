/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _NVWAN_CONTROL_H
#define _NVWAN_CONTROL_H

void nvwan_control_apply(void);

int nvwan_control_init(void);
void nvwan_control_exit(void);

#endif
