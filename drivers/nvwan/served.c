// SPDX-License-Identifier: GPL-2.0
/*
 * Counts the commands that nvmet serves, by host, subsystem and namespace.
 *
 * nvmet's structures are private, so their offsets come from userspace. They are
 * only ever read, in a way that cannot fault, and are checked against each
 * request.
 */
#include <linux/hash.h>
#include <linux/slab.h>
#include <linux/uaccess.h>

#include "served.h"
#include "stopwatch.h"

#define MEMO_BITS 6

/* Saves looking up the names of a controller for each command. */
struct memo {
	const void *ctrl;
	struct nvwan_account *account;
	u32 nsid;
	u32 epoch;
};

struct scratch {
	struct memo memos[1 << MEMO_BITS];
	struct nvwan_account_key key;
};

enum verdict { UNTRIED, CONFIRMED, REFUTED };

static u32 layout[NVWAN_FIELDS];
static enum verdict verdict;
static struct nvwan_stopwatch *stopwatch;
static struct scratch __percpu *scratches;
/* Counts connects, because a new controller may have the address of an old one. */
static atomic_t epoch;

static bool peek(void *value, size_t size, const void *base, enum nvwan_field field)
{
	return base && !copy_from_kernel_nofault(value, base + layout[field], size);
}

static const void *follow(const void *base, enum nvwan_field field)
{
	const void *pointer;

	return peek(&pointer, sizeof(pointer), base, field) ? pointer : NULL;
}

static void peek_name(char name[NVMF_NQN_SIZE + 1], const void *ctrl, enum nvwan_field field)
{
	size_t length = peek(name, NVMF_NQN_SIZE, ctrl, field) ? strnlen(name, NVMF_NQN_SIZE) : 0;

	memset(name + length, 0, NVMF_NQN_SIZE + 1 - length);
}

static struct nvwan_account *account_of(const void *ctrl, u32 nsid)
{
	struct nvwan_account *account;
	struct scratch *scratch;
	u32 now = atomic_read(&epoch);
	unsigned long flags;
	struct memo *memo;

	local_irq_save(flags);
	scratch = this_cpu_ptr(scratches);
	memo = &scratch->memos[hash_long((unsigned long)ctrl + nsid, MEMO_BITS)];
	account = memo->account;
	if (memo->ctrl != ctrl || memo->nsid != nsid || memo->epoch != now) {
		scratch->key.role = NVWAN_ROLE_TARGET;
		scratch->key.nsid = nsid;
		peek_name(scratch->key.subsysnqn, ctrl, NVWAN_CTRL_SUBSYSNQN);
		peek_name(scratch->key.hostnqn, ctrl, NVWAN_CTRL_HOSTNQN);
		account = nvwan_account_get(&scratch->key, GFP_ATOMIC);
		/* A shortage of memory passes, so the overflow account is not remembered. */
		if (!account->overflow)
			*memo = (struct memo){ ctrl, account, nsid, now };
	}
	local_irq_restore(flags);
	return account;
}

/* READ, WRITE, or negative for any other command. An admin queue has other opcodes. */
static int direction_of(const struct nvme_common_command *cmd, u16 qid)
{
	if (qid && cmd->opcode == nvme_cmd_read)
		return READ;
	return qid && cmd->opcode == nvme_cmd_write ? WRITE : -1;
}

/* nvmet fills in the request's own length only after the start. */
static u32 length_of(const struct nvme_common_command *cmd)
{
	const struct nvme_keyed_sgl_desc *keyed = &cmd->dptr.ksgl;

	if (keyed->type >> 4 == NVME_KEY_SGL_FMT_DATA_DESC)
		return keyed->length[0] | keyed->length[1] << 8 | keyed->length[2] << 16;
	return le32_to_cpu(cmd->dptr.sgl.length);
}

/* Until nvmet has found the namespace, its number is one that a host could make up at will. */
static u32 nsid_of(const void *req, const struct nvme_common_command *cmd, bool succeeded)
{
	return succeeded || follow(req, NVWAN_REQ_NS) ? le32_to_cpu(cmd->nsid) : 0;
}

static bool check(bool holds)
{
	if (!holds && xchg(&verdict, REFUTED) != REFUTED)
		pr_warn("a request of nvmet contradicts the layout given: hosts are not counted\n");
	return holds;
}

void nvwan_served_init(void *data, struct nvmet_req *req, struct nvme_command *cmd)
{
	const void *sq, *ctrl;
	int direction;
	u16 qid = 0;

	if (READ_ONCE(verdict) == REFUTED || !check(follow(req, NVWAN_REQ_CMD) == cmd))
		return;
	if (READ_ONCE(verdict) == UNTRIED)
		cmpxchg(&verdict, UNTRIED, CONFIRMED);

	sq = follow(req, NVWAN_REQ_SQ);
	if (!check(peek(&qid, sizeof(qid), sq, NVWAN_SQ_QID)))
		return;
	direction = direction_of(&cmd->common, qid);
	ctrl = direction < 0 ? NULL : follow(sq, NVWAN_SQ_CTRL);
	if (ctrl)
		nvwan_stopwatch_start(stopwatch, req,
				      account_of(ctrl, nsid_of(req, &cmd->common, false)),
				      direction, length_of(&cmd->common));
}

static bool fetch(void *value, size_t size, const void *req, enum nvwan_field field)
{
	const void *pointer = follow(req, field);

	return pointer && !copy_from_kernel_nofault(value, pointer, size);
}

/* A request that nvmet refuses at once completes without a start. */
void nvwan_served_complete(void *data, struct nvmet_req *req)
{
	struct nvme_completion cqe;
	struct nvme_command cmd;
	const void *sq, *ctrl;
	u64 latency_ns;
	size_t length;
	int direction;
	bool failed;
	u16 qid;

	if (READ_ONCE(verdict) != CONFIRMED)
		return;
	sq = follow(req, NVWAN_REQ_SQ);
	if (!check(fetch(&cmd, offsetofend(struct nvme_common_command, nsid), req, NVWAN_REQ_CMD) &&
		   fetch(&cqe, sizeof(cqe), req, NVWAN_REQ_CQE) &&
		   peek(&qid, sizeof(qid), sq, NVWAN_SQ_QID) &&
		   peek(&length, sizeof(length), req, NVWAN_REQ_TRANSFER_LEN)))
		return;

	if (nvme_is_fabrics(&cmd) && cmd.fabrics.fctype == nvme_fabrics_type_connect)
		atomic_inc(&epoch);
	direction = direction_of(&cmd.common, qid);
	if (direction < 0)
		return;
	latency_ns = nvwan_stopwatch_stop(stopwatch, req);
	ctrl = follow(sq, NVWAN_SQ_CTRL);
	if (!ctrl || !check(le16_to_cpu(cqe.sq_id) == qid &&
			    cqe.command_id == cmd.common.command_id))
		return;

	/* The lowest bit is the phase tag. */
	failed = le16_to_cpu(cqe.status) >> 1;
	nvwan_account_count(account_of(ctrl, nsid_of(req, &cmd.common, !failed)), direction, length,
			    failed, latency_ns);
}

int nvwan_served_start(const u32 offsets[NVWAN_FIELDS])
{
	memcpy(layout, offsets, sizeof(layout));
	verdict = UNTRIED;
	stopwatch = nvwan_stopwatch_new();
	scratches = alloc_percpu(struct scratch);
	if (stopwatch && scratches)
		return 0;
	nvwan_served_stop();
	return -ENOMEM;
}

void nvwan_served_stop(void)
{
	free_percpu(scratches);
	kvfree(stopwatch);
}

bool nvwan_served_refuted(void)
{
	return READ_ONCE(verdict) == REFUTED;
}

void nvwan_served_census(void)
{
	nvwan_stopwatch_census(stopwatch);
}
