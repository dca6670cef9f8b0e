// SPDX-License-Identifier: GPL-2.0
/* The memory budget. Of what is not reserved, half is for socket limits and half for pools. */
#include <linux/mm.h>
#include <linux/module.h>
#include <linux/sizes.h>
#include <net/tcp.h>

#include "budget.h"
#include <nvwan.h>

#define BUDGET_MIN	((u64)SZ_8M)
#define RAM_SHARE	8

static u64 budget;
static atomic64_t pool_used, reserved;

static u64 ram_bytes(void)
{
	return (u64)totalram_pages() << PAGE_SHIFT;
}

static u64 default_budget(void)
{
	return max(ram_bytes() / RAM_SHARE, BUDGET_MIN);
}

/* Unlike memparse(), refuses a number that overflows. */
static int parse_size(const char *text, u64 *bytes)
{
	static const char suffixes[] = "KMGT";
	size_t digits = strspn(text, "0123456789");
	const char *rest = text + digits;
	const char *suffix = *rest ? strchr(suffixes, toupper(*rest)) : NULL;
	unsigned int shift = 0;
	char number[21];
	u64 value;

	if (suffix) {
		shift = 10 * (suffix - suffixes + 1);
		rest++;
	}
	if (digits >= sizeof(number) || !sysfs_streq(rest, ""))
		return -EINVAL;
	strscpy(number, text, digits + 1);
	if (kstrtou64(number, 10, &value))
		return -EINVAL;
	if (check_shl_overflow(value, shift, bytes))
		return -ERANGE;
	return 0;
}

static int budget_set(const char *text, const struct kernel_param *param)
{
	u64 bytes;

	if (parse_size(text, &bytes) || (bytes && bytes < BUDGET_MIN) || bytes > ram_bytes()) {
		pr_err("memory_budget takes bytes (or K, M, G, T) from 8M to the size of RAM, or 0 for the default\n");
		return -EINVAL;
	}
	WRITE_ONCE(budget, bytes ?: default_budget());
	return 0;
}

static const struct kernel_param_ops budget_ops = {
	.set = budget_set,
	.get = param_get_ullong,
};
module_param_cb(memory_budget, &budget_ops, &budget, 0644);
MODULE_PARM_DESC(memory_budget, "Bytes for socket limits, pools and buffers (default: 1/8 of RAM)");

/* A quarter always stays for the transfers, even if the budget is lowered later. */
static u64 reservable(u64 all)
{
	return all - all / 4;
}

static u64 unreserved(void)
{
	u64 all = READ_ONCE(budget);

	return all - min_t(u64, atomic64_read(&reserved), reservable(all));
}

u64 nvwan_budget_reserved(void)
{
	return atomic64_read(&reserved);
}

bool nvwan_budget_reserve(u64 bytes)
{
	s64 taken = atomic64_read(&reserved);

	do {
		if (taken + bytes > reservable(READ_ONCE(budget)))
			return false;
	} while (!atomic64_try_cmpxchg(&reserved, &taken, taken + bytes));
	return true;
}
EXPORT_SYMBOL_GPL(nvwan_budget_reserve);

void nvwan_budget_unreserve(u64 bytes)
{
	atomic64_sub(bytes, &reserved);
}
EXPORT_SYMBOL_GPL(nvwan_budget_unreserve);

/* The limit stays within tcp_mem's pressure mark, above which TCP shrinks every socket. */
u64 nvwan_budget_socket_limit(void)
{
	return min(unreserved() / 2, (u64)READ_ONCE(tcp_prot.sysctl_mem[1]) << PAGE_SHIFT);
}

u64 nvwan_budget_pool_limit(void)
{
	return unreserved() / 2;
}
EXPORT_SYMBOL_GPL(nvwan_budget_pool_limit);

u64 nvwan_budget_pool_used(void)
{
	return atomic64_read(&pool_used);
}

bool nvwan_budget_charge(size_t bytes)
{
	s64 used = atomic64_read(&pool_used);

	do {
		if (used + bytes > nvwan_budget_pool_limit())
			return false;
	} while (!atomic64_try_cmpxchg(&pool_used, &used, used + bytes));
	return true;
}
EXPORT_SYMBOL_GPL(nvwan_budget_charge);

void nvwan_budget_uncharge(size_t bytes)
{
	atomic64_sub(bytes, &pool_used);
}
EXPORT_SYMBOL_GPL(nvwan_budget_uncharge);

void __init nvwan_budget_init(void)
{
	if (!budget)
		budget = default_budget();
}
