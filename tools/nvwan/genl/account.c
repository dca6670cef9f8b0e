// SPDX-License-Identifier: GPL-2.0
/* Reads the nvwan module's counters of NVMe commands, and describes them for output. */
#include <errno.h>

#include "genl/account.h"
#include "genl/path.h"

static int read_counts(struct account_counts *counts, struct nlattr *nest)
{
	struct nlattr *attrs[NVWAN_A_COUNTS_MAX + 1];

	if (!nest || nla_parse_nested(attrs, NVWAN_A_COUNTS_MAX, nest, NULL))
		return -EBADMSG;
	counts->bytes = netlink_uint(attrs[NVWAN_A_COUNTS_BYTES]);
	counts->commands = netlink_uint(attrs[NVWAN_A_COUNTS_COMMANDS]);
	counts->errors = netlink_uint(attrs[NVWAN_A_COUNTS_ERRORS]);
	counts->in_flight = netlink_uint(attrs[NVWAN_A_COUNTS_IN_FLIGHT]);
	counts->latency_sum = netlink_uint(attrs[NVWAN_A_COUNTS_LATENCY_SUM]);
	nla_memcpy(counts->latency, attrs[NVWAN_A_COUNTS_LATENCY], sizeof(counts->latency));
	for (int i = 0; i < NVWAN_LATENCY_BUCKETS; i++)
		counts->timed += counts->latency[i];
	return 0;
}

int account_read(struct nlmsghdr *message, void *context)
{
	struct nlattr *attrs[NVWAN_A_ACCOUNT_MAX + 1];
	int ret = netlink_parse(message, attrs, NVWAN_A_ACCOUNT_MAX);
	struct account_list *accounts = context;
	struct account *account;

	if (ret)
		return ret;
	account = array_append(&accounts->item, &accounts->count, sizeof(*account));
	account->id = netlink_uint(attrs[NVWAN_A_ACCOUNT_ID]);
	account->role = netlink_uint(attrs[NVWAN_A_ACCOUNT_ROLE]);
	account->transport = netlink_uint(attrs[NVWAN_A_ACCOUNT_TRANSPORT]);
	account->overflow = attrs[NVWAN_A_ACCOUNT_OVERFLOW];
	account->nsid = netlink_uint(attrs[NVWAN_A_ACCOUNT_NSID]);
	netlink_address(account->peer, attrs[NVWAN_A_ACCOUNT_PEER]);
	netlink_address(account->local, attrs[NVWAN_A_ACCOUNT_LOCAL]);
	netlink_string(account->subsysnqn, sizeof(account->subsysnqn),
		       attrs[NVWAN_A_ACCOUNT_SUBSYSNQN]);
	netlink_string(account->hostnqn, sizeof(account->hostnqn), attrs[NVWAN_A_ACCOUNT_HOSTNQN]);
	ret = read_counts(&account->op[ACCOUNT_READ], attrs[NVWAN_A_ACCOUNT_READ]) ?:
	      read_counts(&account->op[ACCOUNT_WRITE], attrs[NVWAN_A_ACCOUNT_WRITE]);
	if (account->overflow && !account->op[ACCOUNT_READ].commands &&
	    !account->op[ACCOUNT_WRITE].commands)
		accounts->count--;
	return ret;
}

int account_list_get(struct account_list *accounts, struct error *err)
{
	*accounts = (struct account_list){};
	return netlink_dump(NVWAN_CMD_ACCOUNT_GET, account_read, accounts,
			    "cannot read the counters", err);
}

const char *account_op_name(enum account_op op)
{
	return op == ACCOUNT_READ ? "read" : "write";
}

static void describe_counts(struct out *parent, const struct account *account, enum account_op op)
{
	const struct account_counts *counts = &account->op[op];
	struct out *out = out_record(parent, account_op_name(op)), *buckets;

	if (!counts->commands && !counts->in_flight)
		out_json_only(out);
	out_str(out, "op", account_op_name(op));
	out_num(out, "bytes", counts->bytes, UNIT_BYTES);
	out_num(out, "commands", counts->commands, UNIT_COUNT);
	out_nonzero(out, "errors", counts->errors, UNIT_COUNT);
	out_nonzero(out, "in_flight", counts->in_flight, UNIT_BYTES);
	out_nonzero(out, "mean_latency", counts->timed ? counts->latency_sum / counts->timed : 0,
		    UNIT_USEC);
	out_json_only(out_num(out, "latency_sum", counts->latency_sum, UNIT_USEC));
	buckets = out_list(out, "latency_buckets");
	out_json_only(buckets);
	for (int i = 0; i < NVWAN_LATENCY_BUCKETS; i++)
		out_num(buckets, NULL, counts->latency[i], UNIT_COUNT);
}

void account_describe(struct out *out, const struct account *account)
{
	out_str(out, "role", path_role_name(account->role));
	out_bool(out, "overflow", account->overflow);
	if (!account->overflow) {
		out_str(out, "subsysnqn", account->subsysnqn);
		out_num(out, "nsid", account->nsid, UNIT_COUNT);
	}
	if (!account->overflow && account->role == NVWAN_ROLE_TARGET)
		out_str(out, "hostnqn", account->hostnqn);
	if (!account->overflow && account->role == NVWAN_ROLE_HOST)
		out_str(out, "transport", path_transport_name(account->transport));
	if (*account->peer)
		out_str(out, "peer", account->peer);
	if (*account->local)
		out_str(out, "local", account->local);
	describe_counts(out, account, ACCOUNT_READ);
	describe_counts(out, account, ACCOUNT_WRITE);
}
