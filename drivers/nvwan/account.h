/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _NVWAN_ACCOUNT_H
#define _NVWAN_ACCOUNT_H

#include <linux/in6.h>
#include <linux/nvme.h>
#include <linux/percpu.h>
#include <linux/time64.h>
#include <uapi/nvwan.h>

/* Datasets share this NSID, or the generations of one would fill the table. */
#define NVWAN_NSID_DATASETS NVME_NSID_ALL

/*
 * Keys are compared as bytes, so a field that does not apply must be zero, and so must every byte
 * after the end of a name.
 */
struct nvwan_account_key {
	struct in6_addr peer;			/* only on a host */
	struct in6_addr local;			/* only on a host */
	u16 role;
	u16 transport;				/* only on a host */
	u32 nsid;
	char subsysnqn[NVMF_NQN_SIZE + 1];
	char hostnqn[NVMF_NQN_SIZE + 1];	/* only on a target */
};

struct nvwan_counts {
	u64 bytes;
	u64 commands;
	u64 errors;
	u64 latency_us;
	u64 latency[NVWAN_LATENCY_BUCKETS];
};

/*
 * An account counts the commands of one namespace with one peer. It lasts until the module is
 * unloaded.
 */
struct nvwan_account {
	struct hlist_node hashed;
	struct nvwan_counts __percpu *counts;	/* two, indexed by READ and WRITE */
	u32 id;
	bool overflow;
	struct nvwan_account_key key;

	/* Guarded by the control lock. */
	u64 in_flight[2];			/* bytes, set by nvwan_in_flight_update() */
	u64 announced;				/* the count of commands at the last event */
};

/* The next four functions are safe in any context. */

/* Returns the role's overflow account if the table is full or memory is short. */
struct nvwan_account *nvwan_account_get(const struct nvwan_account_key *key, gfp_t gfp);
/* IDs run from 1 without a gap. Returns NULL for an ID beyond the last. */
struct nvwan_account *nvwan_account_by_id(u32 id);
/* Adds the account's counts for @direction, from all CPUs, to @sum. */
void nvwan_account_read(const struct nvwan_account *account, int direction,
			struct nvwan_counts *sum);

/* @latency_ns is 0 where it is not known. */
static __always_inline void nvwan_account_count(struct nvwan_account *account, int direction,
						u64 bytes, bool failed, u64 latency_ns)
{
	struct nvwan_counts __percpu *counts = account->counts + direction;
	u64 latency_us = DIV_ROUND_UP_ULL(latency_ns, NSEC_PER_USEC);
	unsigned int bucket;

	this_cpu_inc(counts->commands);
	if (failed) {
		this_cpu_inc(counts->errors);
		return;
	}
	this_cpu_add(counts->bytes, bytes);
	if (!latency_us)
		return;
	bucket = min(fls64((latency_us - 1) / NVWAN_LATENCY_FIRST), NVWAN_LATENCY_BUCKETS - 1);
	this_cpu_inc(counts->latency[bucket]);
	this_cpu_add(counts->latency_us, latency_us);
}

/*
 * The limit on the accounts of each role, and on the totals of paths. The overflow entries do not
 * count towards it.
 */
unsigned int nvwan_accounts_limit(void);

void nvwan_account_fold_name(char nqn[NVMF_NQN_SIZE + 1]);

int nvwan_accounts_init(void);
void nvwan_accounts_exit(void);

#endif
