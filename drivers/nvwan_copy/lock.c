// SPDX-License-Identifier: GPL-2.0
#include "lock.h"

/* Innermost: nothing else of ours is locked under it. */
DEFINE_MUTEX(copy_lock);
