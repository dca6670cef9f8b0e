/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _NVWAN_ACCOUNT_H
#define _NVWAN_ACCOUNT_H

#include <linux/in6.h>
#include <linux/nvme.h>
#include <linux/percpu.h>
#include <uapi/nvwan.h>

/* Compared as bytes: what does not apply is zero, and so is all after a name's end. */
struct nvwan_account_key {
	struct in6_addr peer;			/* on a host */
	struct in6_addr local;			/* likewise */
	u16 role;
	u16 transport;				/* likewise */
	u32 nsid;
	char subsysnqn[NVMF_NQN_SIZE + 1];
	char hostnqn[NVMF_NQN_SIZE + 1];	/* on a target */
};

struct nvwan_counts {
	u64 bytes;
	u64 commands;
	u64 errors;
	u64 latency_us;
	u64 latency[NVWAN_LATENCY_BUCKETS];
};

/* The commands of one namespace with one peer. It lasts until the module is unloaded. */
struct nvwan_account {
	struct hlist_node hashed;
	struct nvwan_counts __percpu *counts;	/* by READ and WRITE */
	u32 id;
	bool overflow;
	struct nvwan_account_key key;

	/* Guarded by the control lock. */
	u64 in_flight[2];			/* bytes, at the last census */
	u64 announced;				/* commands, at the last event */
};

/* These are safe in any context. */

/* Gives the role's overflow account where there is no room or no memory. */
struct nvwan_account *nvwan_account_get(const struct nvwan_account_key *key, gfp_t gfp);
/* IDs run from 1 without a gap. NULL after the last. */
struct nvwan_account *nvwan_account_by_id(u32 id);
/* @latency_ns is 0 where it is not known. */
void nvwan_account_count(struct nvwan_account *account, int direction, u64 bytes, bool failed,
			 u64 latency_ns);
/* Adds to @sum. */
void nvwan_account_read(const struct nvwan_account *account, int direction,
			struct nvwan_counts *sum);

/* The most accounts of each role, and the most totals of paths, besides the overflow. */
unsigned int nvwan_accounts_limit(void);

int nvwan_accounts_init(void);
void nvwan_accounts_exit(void);

#endif
