/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _NVWAN_ADOPT_H
#define _NVWAN_ADOPT_H

void nvwan_adopt_sockets(void);
void nvwan_restore_sockets(void);

#endif
