// SPDX-License-Identifier: GPL-2.0
#include "lock.h"

/* No other lock of nvwan is taken under this one. */
DEFINE_MUTEX(copy_lock);
