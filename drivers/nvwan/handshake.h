/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _NVWAN_HANDSHAKE_H
#define _NVWAN_HANDSHAKE_H

int nvwan_handshake_init(void);
void nvwan_handshake_exit(void);

#endif
