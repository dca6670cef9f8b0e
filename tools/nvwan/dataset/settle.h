/* SPDX-License-Identifier: GPL-2.0 */
#ifndef DATASET_SETTLE_H
#define DATASET_SETTLE_H

#include "dataset/inspect.h"
#include "genl/netlink.h"

/* Whether the loaded module is of the first release, which stays until the next boot. */
bool settle_module_is_old(struct netlink *nl);
/* Opens a socket for one thread's calls of settle_files(), unless the module is too old for it. */
int settle_open(struct netlink *nl, struct error *err);
/*
 * Takes at most NVWAN_DATASET_STATES_MAX inspected entries of the directory @fd, which is the
 * thread's working directory. Afterwards each regular file is either busy, or such that any
 * later change will show. This may wait for the file system's clock.
 */
void settle_files(struct netlink *nl, int fd, struct walk_entry *entries, size_t count);
/* The stamp of a file that has settled. */
uint64_t settle_stamp(const struct walk_entry *file);

#endif
