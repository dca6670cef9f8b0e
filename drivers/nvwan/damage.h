/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _NVWAN_DAMAGE_H
#define _NVWAN_DAMAGE_H

int nvwan_damage_init(void);
void nvwan_damage_exit(void);

#endif
