/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _NVWAN_LOCK_H
#define _NVWAN_LOCK_H

void nvwan_control_lock(void);
void nvwan_control_unlock(void);
void nvwan_control_assert_locked(void);

#endif
