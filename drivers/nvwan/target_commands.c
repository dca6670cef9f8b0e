// SPDX-License-Identifier: GPL-2.0
/*
 * Counts the commands that nvmet serves, by host, subsystem and namespace.
 *
 * nvmet's structures are private, so the offsets of their members, the layout, come from userspace.
 * The members are only ever read, in a way that cannot fault, and the layout is checked against
 * each request. The one thing that is written is a bit in the completion of a Connect.
 */
#include <linux/hash.h>
#include <linux/sizes.h>
#include <linux/slab.h>
#include <linux/uaccess.h>

#include "request_table.h"
#include "target_commands.h"

#define CACHE_BITS 6
/* The Do Not Retry bit in a completion's status, whose lowest bit is the phase tag. */
#define STATUS_DNR		BIT(15)
#define STATUS_UNKNOWN_NAME	(NVME_SC_CONNECT_INVALID_PARAM << 1 | STATUS_DNR)
/* The result by which a refused Connect blames the subsystem's NQN in its data. */
#define RESULT_SUBSYSNQN	(BIT(16) | offsetof(struct nvmf_connect_data, subsysnqn))

/* How a dataset's NGUID starts, and within how many bytes of a namespace nvmet keeps that. */
#define DATASET_MARK		"nvwantar"
#define NGUID_WITHIN		128

/* An entry in a per-CPU cache, which saves looking up a controller's NQNs for each command. */
struct cached_account {
	const void *ctrl;
	struct nvwan_account *account;
	u32 nsid;
	u32 connects;
};

struct cpu_cache {
	struct cached_account entries[1 << CACHE_BITS];
	struct nvwan_account_key key;
};

enum layout_state { UNTRIED, CONFIRMED, REFUTED };

static u32 layout[NVWAN_FIELDS];
static enum layout_state layout_state;
static struct nvwan_request_table *requests;
static struct cpu_cache __percpu *cpu_caches;
/*
 * Each connect invalidates the caches, because a new controller may have the
 * address of an old one.
 */
static atomic_t connects;

/*
 * Accepts the kernel's half of the address space, without the fixed mappings at its top. A fault in
 * that range is harmless.
 */
static __always_inline bool is_kernel_address(const void *address)
{
	return (unsigned long)address >= PAGE_OFFSET && (long)address < -(long)SZ_2G;
}

/*
 * The peek functions need page faults disabled. They are inline because each command takes a dozen,
 * and a call of copy_from_kernel_nofault() costs far more than its one load.
 */
static __always_inline bool peek_u64(u64 *value, const void *base, size_t offset)
{
	if (!is_kernel_address(base))
		return false;
	__get_kernel_nofault(value, base + offset, u64, fault);
	return true;
fault:
	return false;
}

static __always_inline bool peek_qid(u16 *qid, const void *sq)
{
	if (!is_kernel_address(sq))
		return false;
	__get_kernel_nofault(qid, sq + layout[NVWAN_SQ_QID], u16, fault);
	return true;
fault:
	return false;
}

static __always_inline const void *peek_pointer(const void *base, enum nvwan_field field)
{
	u64 pointer;

	return peek_u64(&pointer, base, layout[field]) ? (const void *)(uintptr_t)pointer : NULL;
}

/* Reads a byte at a time, because the name's allocation may end with its NUL. */
static void peek_name(char name[NVMF_NQN_SIZE + 1], const char *from)
{
	size_t i;

	memset(name, 0, NVMF_NQN_SIZE + 1);
	for (i = 0; i < NVMF_NQN_SIZE && is_kernel_address(from); i++) {
		if (get_kernel_nofault(name[i], from + i) || !name[i])
			break;
	}
	nvwan_account_fold_name(name);
}

static const char *subsysnqn_of(const void *ctrl)
{
	if (layout[NVWAN_CTRL_SUBSYSNQN] != NVWAN_FIELD_ABSENT)
		return ctrl + layout[NVWAN_CTRL_SUBSYSNQN];
	return peek_pointer(peek_pointer(ctrl, NVWAN_CTRL_SUBSYS), NVWAN_SUBSYS_SUBSYSNQN);
}

/* The layout does not have the NGUID, and a miss would cost only accounts. */
static bool is_dataset(const void *ns)
{
	size_t offset;
	u64 word;

	for (offset = 0; offset < NGUID_WITHIN && peek_u64(&word, ns, offset); offset += 8) {
		if (!memcmp(&word, DATASET_MARK, sizeof(word)))
			return true;
	}
	return false;
}

/* The caller has interrupts off, because @key is per-CPU scratch space. */
static noinline struct nvwan_account *look_up(struct nvwan_account_key *key, const void *req,
					      const void *ctrl, u32 nsid)
{
	key->role = NVWAN_ROLE_TARGET;
	key->nsid = is_dataset(peek_pointer(req, NVWAN_REQ_NS)) ? NVWAN_NSID_DATASETS : nsid;
	peek_name(key->subsysnqn, subsysnqn_of(ctrl));
	peek_name(key->hostnqn, ctrl + layout[NVWAN_CTRL_HOSTNQN]);
	return nvwan_account_get(key, GFP_ATOMIC);
}

static __always_inline struct nvwan_account *account_of(const void *req, const void *ctrl, u32 nsid)
{
	struct nvwan_account *account;
	struct cpu_cache *cpu_cache;
	u32 now = atomic_read(&connects);
	unsigned long flags;
	struct cached_account *entry;

	local_irq_save(flags);
	cpu_cache = this_cpu_ptr(cpu_caches);
	entry = &cpu_cache->entries[hash_long((unsigned long)ctrl + nsid, CACHE_BITS)];
	account = entry->account;
	if (unlikely(entry->ctrl != ctrl || entry->nsid != nsid || entry->connects != now)) {
		account = look_up(&cpu_cache->key, req, ctrl, nsid);
		/* The overflow account is not cached, since a shortage of memory may pass. */
		if (!account->overflow)
			*entry = (struct cached_account){ ctrl, account, nsid, now };
	}
	local_irq_restore(flags);
	return account;
}

/* Returns READ, WRITE, or -1 for any other command. The admin queue, 0, has other opcodes. */
static int direction_of(const struct nvme_common_command *cmd, u16 qid)
{
	if (!qid)
		return -1;
	if (cmd->opcode == nvme_cmd_read)
		return READ;
	if (cmd->opcode == nvme_cmd_write)
		return WRITE;
	return -1;
}

/*
 * The length comes from the command, because nvmet sets the request's own only after
 * nvmet_req_init.
 */
static u32 length_of(const struct nvme_common_command *cmd)
{
	const struct nvme_keyed_sgl_desc *keyed = &cmd->dptr.ksgl;

	if (keyed->type >> 4 == NVME_KEY_SGL_FMT_DATA_DESC)
		return keyed->length[0] | keyed->length[1] << 8 | keyed->length[2] << 16;
	return le32_to_cpu(cmd->dptr.sgl.length);
}

/*
 * Returns 0 unless nvmet has found the namespace, because a host could otherwise make up any number
 * of NSIDs.
 */
static __always_inline u32 nsid_of(const void *req, const struct nvme_common_command *cmd,
				   bool succeeded)
{
	return succeeded || peek_pointer(req, NVWAN_REQ_NS) ? le32_to_cpu(cmd->nsid) : 0;
}

static noinline void refute(void)
{
	if (xchg(&layout_state, REFUTED) != REFUTED)
		pr_warn("a request of nvmet contradicts the layout given: hosts are not counted\n");
}

/*
 * After a reboot a port opens with its first export. nvmet then refuses the hosts of the other
 * exports with Do Not Retry, and those hosts remove their devices. Without that bit they go on
 * reconnecting, as they do while the port is closed. The bit can be cleared here because nvmet has
 * not sent the completion yet.
 */
static noinline void let_host_retry(const void *cqe, const struct nvme_completion *completion,
				    u16 command_id)
{
	__le16 status = completion->status & ~cpu_to_le16(STATUS_DNR);
	u64 result;

	if (le16_to_cpu(completion->status) != STATUS_UNKNOWN_NAME ||
	    completion->command_id != command_id || !peek_u64(&result, cqe, 0) ||
	    (u32)le64_to_cpu((__force __le64)result) != RESULT_SUBSYSNQN)
		return;
	__put_kernel_nofault((void *)cqe + offsetof(struct nvme_completion, status),
			     (__force u16 *)&status, u16, fault);
fault:
	return;
}

/* Returns false if the request contradicts the layout. */
static bool note_start(const void *req, const struct nvme_command *cmd)
{
	const void *sq = peek_pointer(req, NVWAN_REQ_SQ), *ctrl;
	int direction;
	u16 qid;

	if (peek_pointer(req, NVWAN_REQ_CMD) != cmd)
		return false;
	if (READ_ONCE(layout_state) == UNTRIED)
		cmpxchg(&layout_state, UNTRIED, CONFIRMED);
	if (!peek_qid(&qid, sq))
		return false;

	direction = direction_of(&cmd->common, qid);
	if (direction < 0)
		return true;
	ctrl = peek_pointer(sq, NVWAN_SQ_CTRL);
	if (ctrl)
		nvwan_request_table_add(requests, req,
					account_of(req, ctrl, nsid_of(req, &cmd->common, false)),
					direction, length_of(&cmd->common));
	return true;
}

/*
 * Returns false if the request contradicts the layout. A request that nvmet refuses at once comes
 * here without having passed note_start().
 */
static bool note_end(const void *req)
{
	const void *sq = peek_pointer(req, NVWAN_REQ_SQ), *ctrl;
	struct nvwan_account *account = NULL;
	/*
	 * Only the first word of the command is read, and only the second word
	 * of the completion.
	 */
	union {
		struct nvme_command cmd;
		u64 word;
	} command;
	union {
		struct nvme_completion cqe;
		u64 words[2];
	} completion;
	u64 latency_ns, length;
	int direction;
	bool failed;
	u16 qid;

	if (!peek_u64(&command.word, peek_pointer(req, NVWAN_REQ_CMD), 0) ||
	    !peek_u64(&completion.words[1], peek_pointer(req, NVWAN_REQ_CQE), sizeof(u64)) ||
	    !peek_qid(&qid, sq) ||
	    !peek_u64(&length, req, layout[NVWAN_REQ_TRANSFER_LEN]))
		return false;

	if (nvme_is_fabrics(&command.cmd) &&
	    command.cmd.fabrics.fctype == nvme_fabrics_type_connect) {
		atomic_inc(&connects);
		let_host_retry(peek_pointer(req, NVWAN_REQ_CQE), &completion.cqe,
			       command.cmd.common.command_id);
	}
	direction = direction_of(&command.cmd.common, qid);
	if (direction < 0)
		return true;
	latency_ns = nvwan_request_table_remove(requests, req, &account);
	ctrl = peek_pointer(sq, NVWAN_SQ_CTRL);
	if (!ctrl)
		return true;
	if (le16_to_cpu(completion.cqe.sq_id) != qid ||
	    completion.cqe.command_id != command.cmd.common.command_id)
		return false;

	/* The lowest bit is the phase tag. */
	failed = le16_to_cpu(completion.cqe.status) >> 1;
	/*
	 * The account from the start cannot be used in three cases. A failed request may never have
	 * started, and may have found the entry of a dropped request at the same address. A
	 * passthru command starts with no namespace. And the overflow account has no namespace
	 * either.
	 */
	if (failed || !account || !account->key.nsid)
		account = account_of(req, ctrl, nsid_of(req, &command.cmd.common, !failed));
	nvwan_account_count(account, direction, length, failed, latency_ns);
	return true;
}

void nvwan_target_on_req_init(void *data, struct nvmet_req *req, struct nvme_command *cmd)
{
	pagefault_disable();
	if (READ_ONCE(layout_state) != REFUTED && !note_start(req, cmd))
		refute();
	pagefault_enable();
}

void nvwan_target_on_req_complete(void *data, struct nvmet_req *req)
{
	pagefault_disable();
	if (READ_ONCE(layout_state) == CONFIRMED && !note_end(req))
		refute();
	pagefault_enable();
}

bool nvwan_target_layout_is_whole(const u32 offsets[NVWAN_FIELDS])
{
	unsigned long absent = 0;
	int i;

	for (i = 0; i < NVWAN_FIELDS; i++)
		__assign_bit(i, &absent, offsets[i] == NVWAN_FIELD_ABSENT);
	return absent == BIT(NVWAN_CTRL_SUBSYSNQN) ||
	       absent == (BIT(NVWAN_CTRL_SUBSYS) | BIT(NVWAN_SUBSYS_SUBSYSNQN));
}

int nvwan_target_commands_start(const u32 offsets[NVWAN_FIELDS])
{
	memcpy(layout, offsets, sizeof(layout));
	layout_state = UNTRIED;
	requests = nvwan_request_table_new();
	cpu_caches = alloc_percpu(struct cpu_cache);
	if (requests && cpu_caches)
		return 0;
	nvwan_target_commands_stop();
	return -ENOMEM;
}

void nvwan_target_commands_stop(void)
{
	free_percpu(cpu_caches);
	kvfree(requests);
}

bool nvwan_target_commands_refuted(void)
{
	return READ_ONCE(layout_state) == REFUTED;
}

void nvwan_target_commands_count_in_flight(void)
{
	nvwan_request_table_count_in_flight(requests);
}
