/* SPDX-License-Identifier: GPL-2.0 */
#ifndef LAB_BOOT_H
#define LAB_BOOT_H

/* Makes the guest usable and returns its control port. Exits on failure. */
int boot(void);

#endif
