/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _NVWAN_DIGEST_ERRORS_H
#define _NVWAN_DIGEST_ERRORS_H

int nvwan_digest_errors_init(void);
void nvwan_digest_errors_exit(void);

#endif
