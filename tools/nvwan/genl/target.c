// SPDX-License-Identifier: GPL-2.0
/*
 * Reads the layout of nvmet's private structures from the kernel's BTF, and sends it to the nvwan
 * module, which needs it to count a target's commands by host and to tie keys to names.
 */
#include <bpf/btf.h>
#include <bpf/libbpf.h>
#include <errno.h>
#include <netlink/genl/ctrl.h>
#include <stdlib.h>
#include <string.h>

#include "genl/target.h"
#include "lib/sysfs.h"

#define BTF_KERNEL	"/sys/kernel/btf/vmlinux"
#define BTF_MODULE	"/sys/kernel/btf/%s"
#define NQN_FIELD	256
#define ANY_SIZE	0

static const struct nvmet_field {
	int attribute;
	const char *structure, *member;
	size_t size;
	const char *points_to;
} fields[] = {
	{ NVWAN_A_TARGET_REQ_CMD, "nvmet_req", "cmd", sizeof(void *), "nvme_command" },
	{ NVWAN_A_TARGET_REQ_CQE, "nvmet_req", "cqe", sizeof(void *), "nvme_completion" },
	{ NVWAN_A_TARGET_REQ_SQ, "nvmet_req", "sq", sizeof(void *), "nvmet_sq" },
	{ NVWAN_A_TARGET_REQ_NS, "nvmet_req", "ns", sizeof(void *), "nvmet_ns" },
	{ NVWAN_A_TARGET_REQ_TRANSFER_LEN, "nvmet_req", "transfer_len", sizeof(size_t), NULL },
	{ NVWAN_A_TARGET_SQ_CTRL, "nvmet_sq", "ctrl", sizeof(void *), "nvmet_ctrl" },
	{ NVWAN_A_TARGET_SQ_QID, "nvmet_sq", "qid", sizeof(uint16_t), NULL },
	{ NVWAN_A_TARGET_CTRL_HOSTNQN, "nvmet_ctrl", "hostnqn", NQN_FIELD, NULL },
};

/* Some kernels keep a copy of the subsystem's name in each controller. */
static const struct nvmet_field name_in_controller = {
	NVWAN_A_TARGET_CTRL_SUBSYSNQN, "nvmet_ctrl", "subsysnqn", NQN_FIELD, NULL
};

static const struct nvmet_field name_in_subsystem[] = {
	{ NVWAN_A_TARGET_CTRL_SUBSYS, "nvmet_ctrl", "subsys", sizeof(void *), "nvmet_subsys" },
	{ NVWAN_A_TARGET_SUBSYS_SUBSYSNQN, "nvmet_subsys", "subsysnqn", sizeof(void *), "char" },
};

static const struct nvmet_field tcp_fields[] = {
	{ NVWAN_A_ADMISSION_CMD_REQ, "nvmet_tcp_cmd", "req", ANY_SIZE, NULL },
	{ NVWAN_A_ADMISSION_CMD_QUEUE, "nvmet_tcp_cmd", "queue", sizeof(void *),
	  "nvmet_tcp_queue" },
	{ NVWAN_A_ADMISSION_REQ_SQ, "nvmet_req", "sq", sizeof(void *), "nvmet_sq" },
	{ NVWAN_A_ADMISSION_QUEUE_SQ, "nvmet_tcp_queue", "nvme_sq", ANY_SIZE, NULL },
	{ NVWAN_A_ADMISSION_QUEUE_SOCK, "nvmet_tcp_queue", "sock", sizeof(void *), "socket" },
	{ NVWAN_A_ADMISSION_QUEUE_KEY, "nvmet_tcp_queue", "tls_pskid", sizeof(int32_t), NULL },
};

int target_read(struct nlmsghdr *message, void *context)
{
	struct nlattr *attrs[NVWAN_A_TARGET_MAX + 1];
	int ret = netlink_parse(message, attrs, NVWAN_A_TARGET_MAX);
	struct target_status *status = context;

	if (!ret) {
		status->state = netlink_uint(attrs[NVWAN_A_TARGET_STATE]);
		status->generation = netlink_uint(attrs[NVWAN_A_TARGET_GENERATION]);
	}
	return ret;
}

const char *target_state_name(enum nvwan_target_state state)
{
	static const char *const names[] = {
		[NVWAN_TARGET_ABSENT] = "absent",
		[NVWAN_TARGET_UNTRACED] = "untraced",
		[NVWAN_TARGET_WAITING] = "waiting",
		[NVWAN_TARGET_COUNTING] = "counting",
		[NVWAN_TARGET_REFUTED] = "refuted",
	};

	return state < ARRAY_SIZE(names) ? names[state] : "unknown";
}

static bool has_type(const struct btf *btf, uint32_t id, const struct nvmet_field *field)
{
	const struct btf_type *type = btf__type_by_id(btf, id);

	if (!type || (field->size && btf__resolve_size(btf, id) != (int64_t)field->size))
		return false;
	if (!field->points_to)
		return !btf_is_ptr(type);
	type = btf_is_ptr(type) ? btf__type_by_id(btf, btf__resolve_type(btf, type->type)) : NULL;
	return type && !strcmp(btf__name_by_offset(btf, type->name_off) ?: "", field->points_to);
}

static int put_offset(struct nl_msg *msg, const struct btf *btf, const struct nvmet_field *field,
		      struct error *err)
{
	int id = btf__find_by_name_kind(btf, field->structure, BTF_KIND_STRUCT);
	const struct btf_type *type = id > 0 ? btf__type_by_id(btf, id) : NULL;

	for (int i = 0; type && i < btf_vlen(type); i++) {
		const struct btf_member *member = btf_members(type) + i;

		if (!strcmp(btf__name_by_offset(btf, member->name_off) ?: "", field->member) &&
		    !btf_member_bitfield_size(type, i) && has_type(btf, member->type, field))
			return nla_put_u32(msg, field->attribute,
					   btf_member_bit_offset(type, i) / 8) ?
			       error_sys(err, -ENOMEM, "cannot give nvmet's layout") : 0;
	}
	return error_set(err, -EPROTO, "this kernel's BTF has no %s.%s of the expected type",
			 field->structure, field->member);
}

static int put_name_offsets(struct nl_msg *msg, const struct btf *btf, struct error *err)
{
	if (!put_offset(msg, btf, &name_in_controller, err))
		return 0;
	error_clear(err);
	return put_offset(msg, btf, &name_in_subsystem[0], err) ?:
	       put_offset(msg, btf, &name_in_subsystem[1], err);
}

static int put_nvmet_offsets(struct nl_msg *msg, const struct btf *btf, struct error *err)
{
	for (size_t i = 0; i < ARRAY_SIZE(fields); i++)
		if (put_offset(msg, btf, &fields[i], err))
			return err->code;
	return put_name_offsets(msg, btf, err);
}

static int put_tcp_offsets(struct nl_msg *msg, const struct btf *btf, struct error *err)
{
	for (size_t i = 0; i < ARRAY_SIZE(tcp_fields); i++)
		if (put_offset(msg, btf, &tcp_fields[i], err))
			return err->code;
	return 0;
}

/* Frees @msg if it fails. */
static int put_layout(struct nl_msg *msg, const char *name,
		      int (*put)(struct nl_msg *, const struct btf *, struct error *),
		      struct error *err)
{
	bool is_module = sysfs_exists("/sys/module/%s/initstate", name);
	char *path = xasprintf(BTF_MODULE, name);
	struct btf *kernel, *module = NULL;
	int ret;

	libbpf_set_print(NULL);
	kernel = btf__parse_raw(BTF_KERNEL);
	if (kernel && is_module)
		module = btf__parse_raw_split(path, kernel);
	if (!kernel || (is_module && !module))
		ret = error_sys(err, -(errno ?: EINVAL), "cannot read nvmet's BTF from %s",
				kernel ? path : BTF_KERNEL);
	else
		ret = put(msg, module ?: kernel, err);
	btf__free(module);
	btf__free(kernel);
	free(path);
	if (ret)
		nlmsg_free(msg);
	return ret;
}

static int get_status(struct netlink *nl, struct target_status *status, struct error *err)
{
	return netlink_request(nl, netlink_message(nl, NVWAN_CMD_TARGET_GET, 0), target_read,
			       status, "cannot ask about nvmet", err);
}

/* The generation is read before the BTF, so the module notices a reload in between. */
static int send_layout(struct netlink *nl, struct target_status *status, struct error *err)
{
	struct nl_msg *msg = netlink_message(nl, NVWAN_CMD_TARGET_SET, 0);
	int ret;

	nla_put_u32(msg, NVWAN_A_TARGET_GENERATION, status->generation);
	if (put_layout(msg, "nvmet", put_nvmet_offsets, err))
		return err->code;
	ret = netlink_request(nl, msg, NULL, NULL, "cannot give nvmet's layout", err);
	return ret && ret != -EALREADY ? ret : get_status(nl, status, err);
}

enum nvwan_target_state target_count_hosts(struct error *err)
{
	struct target_status status = { .state = NVWAN_TARGET_ABSENT };
	struct error cause = {};
	struct netlink nl;
	int ret;

	if (!sysfs_exists("/sys/module/nvmet") && !sysfs_exists(NVMET_ROOT))
		return status.state;
	ret = netlink_open(&nl, NVWAN_FAMILY_NAME, NVWAN_FAMILY_VERSION, &cause) ?:
	      get_status(&nl, &status, &cause);
	if (!ret && status.state == NVWAN_TARGET_WAITING)
		ret = send_layout(&nl, &status, &cause);
	netlink_close(&nl);

	if (!ret && status.state == NVWAN_TARGET_REFUTED)
		ret = error_set(&cause, -EPROTO, "nvmet's requests contradict the layout given");
	if (!ret && status.state != NVWAN_TARGET_COUNTING)
		ret = error_set(&cause, -EOPNOTSUPP, "nvmet has no tracepoints");
	if (ret)
		error_warn(err, "the target is counted by TCP peer only, not by host: %s",
			   cause.message);
	error_free(&cause);
	return status.state;
}

/* The BTF is slow to read, so the module is first asked whether it needs that. */
static int request_admission(struct netlink *nl, struct error *err)
{
	static const char what[] = "the nvwan module refuses";
	struct nl_msg *msg = netlink_message(nl, NVWAN_CMD_ADMISSION_SET, 0);
	int ret = netlink_request(nl, msg, NULL, NULL, what, err);

	if (ret != -ENODATA)
		return ret;
	error_clear(err);
	msg = netlink_message(nl, NVWAN_CMD_ADMISSION_SET, 0);
	return put_layout(msg, "nvmet_tcp", put_tcp_offsets, err) ?:
	       netlink_request(nl, msg, NULL, NULL, what, err);
}

int target_tie_keys(struct error *err)
{
	struct netlink nl;
	int ret = netlink_open(&nl, NVWAN_FAMILY_NAME, NVWAN_FAMILY_VERSION, err) ?:
		  request_admission(&nl, err);

	netlink_close(&nl);
	if (!ret)
		return 0;
	return error_set(err, ret, "any key would open any export over TLS: %s%s", err->message,
			 ret == -EOPNOTSUPP ? "; load the new modules" : "");
}

/* Only a clear no counts, because a connect does not need the module. */
int tlshd_check(struct error *err)
{
	struct error ignored = {};
	struct netlink nl;
	struct nl_msg *msg;
	int group, ret = netlink_open(&nl, NVWAN_FAMILY_NAME, NVWAN_FAMILY_VERSION, &ignored);

	group = ret ? ret : genl_ctrl_resolve_grp(nl.sock, "handshake", "tlshd");
	if (group > 0) {
		msg = netlink_message(&nl, NVWAN_CMD_LISTENERS_GET, 0);
		nla_put_u32(msg, NVWAN_A_LISTENERS_GROUP, group);
		ret = netlink_request(&nl, msg, NULL, NULL, "", &ignored);
	}
	netlink_close(&nl);
	error_free(&ignored);
	return ret == -ESRCH ? error_set(err, ret, TLSHD_MISSING) : 0;
}
