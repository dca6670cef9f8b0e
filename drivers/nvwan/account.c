// SPDX-License-Identifier: GPL-2.0
/* The table of accounts. It only grows, so readers need no lock. */
#include <linux/hashtable.h>
#include <linux/jhash.h>
#include <linux/module.h>
#include <linux/random.h>
#include <linux/slab.h>

#include "account.h"

#define ROLES		2
#define LIMIT_MAX	4096

static unsigned int limit = 1024;

static int limit_set(const char *text, const struct kernel_param *param)
{
	return param_set_uint_minmax(text, param, 1, LIMIT_MAX);
}

static const struct kernel_param_ops limit_ops = {
	.set = limit_set,
	.get = param_get_uint,
};
module_param_cb(max_accounts, &limit_ops, &limit, 0644);
MODULE_PARM_DESC(max_accounts, "Entries in each table of counters, from 1 to 4096 (default: 1024)");

/* Guards additions to the table. No other lock is taken under it. */
static DEFINE_SPINLOCK(table_lock);
static DEFINE_HASHTABLE(by_key, 10);
/* The overflow accounts come first, in the order of their roles. */
static struct nvwan_account *by_id[ROLES * (LIMIT_MAX + 1)];
static unsigned int nr_accounts, nr_of_role[ROLES];
static u32 hash_seed;

unsigned int nvwan_accounts_limit(void)
{
	return READ_ONCE(limit);
}

struct nvwan_account *nvwan_account_by_id(u32 id)
{
	/* Pairs with the release in publish(). */
	if (!id || id > smp_load_acquire(&nr_accounts))
		return NULL;
	return by_id[id - 1];
}

static struct nvwan_account *account_new(const struct nvwan_account_key *key, gfp_t gfp)
{
	struct nvwan_account *account = kzalloc(sizeof(*account), gfp);

	if (!account)
		return NULL;
	account->counts = __alloc_percpu_gfp(2 * sizeof(struct nvwan_counts), sizeof(u64), gfp);
	if (!account->counts) {
		kfree(account);
		return NULL;
	}
	account->key = *key;
	return account;
}

static void account_free(struct nvwan_account *account)
{
	free_percpu(account->counts);
	kfree(account);
}

static void publish(struct nvwan_account *account)
{
	by_id[nr_accounts] = account;
	account->id = nr_accounts + 1;
	/* The release ensures that a reader who sees the new count also sees the account. */
	smp_store_release(&nr_accounts, account->id);
}

static struct nvwan_account *find(const struct nvwan_account_key *key, u32 hash)
{
	struct nvwan_account *account;

	rcu_read_lock();
	hash_for_each_possible_rcu(by_key, account, hashed, hash) {
		if (!memcmp(&account->key, key, sizeof(*key)))
			break;
	}
	rcu_read_unlock();
	return account;
}

static bool has_room(enum nvwan_role role)
{
	return READ_ONCE(nr_of_role[role]) < nvwan_accounts_limit();
}

/* Syncs share their accounts, or they would fill the table. */
void nvwan_account_fold_name(char nqn[NVMF_NQN_SIZE + 1])
{
	size_t length = str_has_prefix(nqn, NVWAN_NQN_SYNC);

	if (length)
		memset(nqn + length, 0, NVMF_NQN_SIZE + 1 - length);
}

struct nvwan_account *nvwan_account_get(const struct nvwan_account_key *key, gfp_t gfp)
{
	u32 hash = jhash(key, sizeof(*key), hash_seed);
	struct nvwan_account *account = find(key, hash), *fresh;
	unsigned long flags;

	if (account)
		return account;
	if (!has_room(key->role))
		return by_id[key->role];
	fresh = account_new(key, gfp | __GFP_NOWARN);
	if (!fresh)
		return by_id[key->role];

	spin_lock_irqsave(&table_lock, flags);
	account = find(key, hash);
	if (!account && has_room(key->role)) {
		account = fresh;
		fresh = NULL;
		WRITE_ONCE(nr_of_role[key->role], nr_of_role[key->role] + 1);
		publish(account);
		hash_add_rcu(by_key, &account->hashed, hash);
	}
	spin_unlock_irqrestore(&table_lock, flags);

	if (fresh)
		account_free(fresh);
	return account ?: by_id[key->role];
}

void nvwan_account_read(const struct nvwan_account *account, int direction,
			struct nvwan_counts *sum)
{
	int cpu, i;

	for_each_possible_cpu(cpu) {
		const struct nvwan_counts *counts = per_cpu_ptr(account->counts, cpu) + direction;

		sum->bytes += READ_ONCE(counts->bytes);
		sum->commands += READ_ONCE(counts->commands);
		sum->errors += READ_ONCE(counts->errors);
		sum->latency_us += READ_ONCE(counts->latency_us);
		for (i = 0; i < NVWAN_LATENCY_BUCKETS; i++)
			sum->latency[i] += READ_ONCE(counts->latency[i]);
	}
}

int __init nvwan_accounts_init(void)
{
	struct nvwan_account_key key = {};

	hash_seed = get_random_u32();
	for (key.role = 0; key.role < ROLES; key.role++) {
		struct nvwan_account *account = account_new(&key, GFP_KERNEL);

		if (!account) {
			nvwan_accounts_exit();
			return -ENOMEM;
		}
		account->overflow = true;
		publish(account);
	}
	return 0;
}

/* The caller has stopped everything that counts into an account or reads one. */
void nvwan_accounts_exit(void)
{
	while (nr_accounts)
		account_free(by_id[--nr_accounts]);
}
