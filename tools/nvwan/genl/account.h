/* SPDX-License-Identifier: GPL-2.0 */
#ifndef GENL_ACCOUNT_H
#define GENL_ACCOUNT_H

#include <uapi/nvwan.h>

#include "genl/netlink.h"
#include "lib/output.h"

enum account_op { ACCOUNT_READ, ACCOUNT_WRITE, ACCOUNT_OPS };

struct account_counts {
	uint64_t bytes, commands, errors, in_flight;
	uint64_t latency_sum;	/* microseconds */
	uint64_t timed;		/* the commands in the buckets */
	uint64_t latency[NVWAN_LATENCY_BUCKETS];
};

/* One namespace's reads and writes, through one path or for one host. */
struct account {
	uint32_t id;
	enum nvwan_role role;
	enum nvwan_transport transport;
	bool overflow;
	char peer[INET6_ADDRSTRLEN], local[INET6_ADDRSTRLEN];
	char subsysnqn[256], hostnqn[256];
	uint32_t nsid;
	struct account_counts op[ACCOUNT_OPS];
};

struct account_list {
	struct account *item;
	size_t count;
};

/* Leaves out an overflow account that has had no use. Free the item in either case. */
int account_list_get(struct account_list *accounts, struct error *err);
/* Appends the account in a reply or an event to a struct account_list. */
int account_read(struct nlmsghdr *message, void *accounts);

const char *account_op_name(enum account_op op);
void account_describe(struct out *out, const struct account *account);

#endif
