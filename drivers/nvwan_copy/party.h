/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _NVWAN_COPY_PARTY_H
#define _NVWAN_COPY_PARTY_H

#include "job.h"

struct copy_party *copy_party_new(struct copy_pair *pair, const struct nvwan_copy_claim *claim);

/* These need copy_lock. The first takes in the answers, and the second returns when it is due. */
void copy_party_listen(struct copy_party *party, u64 now);
u64 copy_party_speak(struct copy_party *party, u64 now);
/* Whether it has had its last word, and has no I/O left. */
bool copy_party_is_over(const struct copy_party *party);

#endif
