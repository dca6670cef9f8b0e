// SPDX-License-Identifier: GPL-2.0
/*
 * Ties each TLS connection of nvmet-tcp to the host and the subsystem that its key is named for.
 * nvmet itself accepts any names from whoever has any key.
 *
 * The names are in a Connect's data, which nvmet reads after the command. So the command is first
 * given a format that nvmet refuses, and gets its own back only once the right names have come
 * through the socket. Whatever else happens, the Connect fails. From then on, the socket can be
 * read only while its key is valid.
 */
#include <linux/inet.h>
#include <linux/key-type.h>
#include <linux/module.h>
#include <linux/nvme-tcp.h>
#include <linux/slab.h>
#include <linux/uaccess.h>
#include <net/tcp.h>

#include "admission.h"

#define FORMAT_REFUSED cpu_to_le16(U16_MAX)

static u32 layout[NVWAN_TCP_FIELDS];
static bool has_layout;

#ifdef CONFIG_NVME_TARGET_TCP_TLS

#include <net/handshake.h>
#include <net/tls_prot.h>

/* It belongs to one socket, which nvmet-tcp reads from one work item. */
struct admission {
	struct proto_ops ops;	/* the socket's; they hold this module until it is released */
	const struct proto_ops *stock;
	struct rcu_head rcu;
	struct key *key;
	struct nvmf_connect_command *connect;	/* the one whose data is due; or NULL */
	__le16 format;				/* as the host sent it */
	size_t received;
	struct nvmf_connect_data data;
	bool carries_io;
	time64_t since;
	char peer[INET6_ADDRSTRLEN];
};

static struct admission *admission_of(const struct socket *sock)
{
	return container_of(sock->ops, struct admission, ops);
}

/* Returns what follows the first word of @text, if that word is @word. */
static const char *after_word(const char *text, const char *word)
{
	size_t length = text ? strcspn(text, " ") : 0;

	if (!length || length != strlen(word) || memcmp(text, word, length))
		return NULL;
	return text + length + !!text[length];
}

/* A key's description is its kind, the host's NQN, the subsystem's NQN and perhaps a digest. */
static bool key_opens(const struct key *key, const struct nvmf_connect_data *data)
{
	const char *names = strchr(key->description, ' ');
	const char *subsystem = names ? after_word(names + 1, data->hostnqn) : NULL;

	return subsystem && (after_word(subsystem, data->subsysnqn) ||
			     !strcmp(data->subsysnqn, NVME_DISC_SUBSYS_NAME));
}

static void judge_connect(struct admission *admission)
{
	struct nvmf_connect_data *data = &admission->data;
	struct nvmf_connect_command *connect = admission->connect;

	admission->connect = NULL;
	data->hostnqn[sizeof(data->hostnqn) - 1] = '\0';
	data->subsysnqn[sizeof(data->subsysnqn) - 1] = '\0';
	if (!key_opens(admission->key, data)) {
		pr_warn_ratelimited("%s was refused as %*pE for %*pE: its key is %s\n",
				    admission->peer, (int)strlen(data->hostnqn), data->hostnqn,
				    (int)strlen(data->subsysnqn), data->subsysnqn,
				    admission->key->description);
		return;
	}
	connect->recfmt = admission->format;
	admission->carries_io = connect->qid;
	if (!connect->qid)
		pr_info("%s has connected as %s to %s\n", admission->peer, data->hostnqn,
			data->subsysnqn);
}

/* The bytes pass through a buffer of this module, so those that are judged are nvmet's too. */
static int read_connect_data(struct socket *sock, struct msghdr *msg, size_t size, int flags)
{
	struct admission *admission = admission_of(sock);
	struct kvec rest = { (void *)&admission->data + admission->received, size };
	const struct cmsghdr *control = msg->msg_control;
	struct iov_iter pages = msg->msg_iter;
	int ret, type;

	iov_iter_kvec(&msg->msg_iter, ITER_DEST, &rest, 1, size);
	ret = admission->stock->recvmsg(sock, msg, size, flags);
	msg->msg_iter = pages;
	if (ret <= 0)
		return ret;
	if (copy_to_iter(rest.iov_base, ret, &msg->msg_iter) != ret)
		return -EFAULT;
	admission->received += ret;
	/* nvmet-tcp discards a record that is not data. */
	type = control ? tls_get_record_type(sock->sk, control) : 0;
	if (type && type != TLS_RECORD_TYPE_DATA)
		admission->connect = NULL;
	else if (admission->received == sizeof(admission->data))
		judge_connect(admission);
	return ret;
}

static int admission_recvmsg(struct socket *sock, struct msghdr *msg, size_t size, int flags)
{
	struct admission *admission = admission_of(sock);

	/* nvmet-tcp would wait for ever for a command that lacks only its digest. */
	if (size > NVME_TCP_DIGEST_LENGTH && key_validate(admission->key))
		return -ECONNRESET;
	if (!iov_iter_is_bvec(&msg->msg_iter) ||
	    size != sizeof(admission->data) - admission->received)
		admission->connect = NULL;
	if (admission->connect)
		return read_connect_data(sock, msg, size, flags);
	return admission->stock->recvmsg(sock, msg, size, flags);
}

static int admission_release(struct socket *sock)
{
	struct admission *admission = admission_of(sock);
	const struct proto_ops *stock = admission->stock;
	struct module *owner = stock->owner;
	const struct tcp_sock *tp = tcp_sk(sock->sk);
	int ret;

	if (admission->carries_io)
		pr_info("%s as %s got %llu bytes from %s and sent %llu, in %lld s\n",
			admission->peer, admission->data.hostnqn, tp->bytes_acked,
			admission->data.subsysnqn, tp->bytes_received,
			ktime_get_seconds() - admission->since);
	WRITE_ONCE(sock->ops, stock);
	key_put(admission->key);
	kfree_rcu(admission, rcu);
	ret = stock->release(sock);
	module_put(owner);
	return ret;
}

static void name_peer(const struct sock *sk, char peer[INET6_ADDRSTRLEN])
{
	snprintf(peer, INET6_ADDRSTRLEN, "%pI4", &sk->sk_daddr);
#if IS_ENABLED(CONFIG_IPV6)
	if (sk->sk_family == AF_INET6)
		snprintf(peer, INET6_ADDRSTRLEN, "%pI6c", &sk->sk_v6_daddr);
#endif
}

static struct admission *admission_install(struct socket *sock, key_serial_t serial)
{
	struct admission *admission = kzalloc(sizeof(*admission), GFP_ATOMIC);
	struct key *key = key_lookup(serial);

	if (!admission || IS_ERR(key) || strcmp(key->type->name, "psk") ||
	    !try_module_get(THIS_MODULE)) {
		if (!IS_ERR(key))
			key_put(key);
		kfree(admission);
		return NULL;
	}
	admission->key = key;
	admission->since = ktime_get_seconds();
	name_peer(sock->sk, admission->peer);
	admission->stock = sock->ops;
	admission->ops = *sock->ops;
	admission->ops.owner = THIS_MODULE;
	admission->ops.recvmsg = admission_recvmsg;
	admission->ops.release = admission_release;
	/* The release publishes the operations only after they are filled in. */
	smp_store_release(&sock->ops, &admission->ops);
	return admission;
}

static void *peek(const void *address)
{
	void *pointer;

	return copy_from_kernel_nofault(&pointer, address, sizeof(pointer)) ? NULL : pointer;
}

/*
 * Returns NULL for a request of another transport. The socket's callbacks would not tell, because
 * nvmet-tcp takes them back while it still reads.
 */
static struct socket *socket_of(const void *req, key_serial_t *serial)
{
	const void *queue = peek(req - layout[NVWAN_TCP_CMD_REQ] + layout[NVWAN_TCP_CMD_QUEUE]);
	struct socket *sock;
	struct sock *sk;

	if (!queue || peek(req + layout[NVWAN_TCP_REQ_SQ]) != queue + layout[NVWAN_TCP_QUEUE_SQ])
		return NULL;
	sock = peek(queue + layout[NVWAN_TCP_QUEUE_SOCK]);
	sk = sock ? peek(&sock->sk) : NULL;
	if (!sk || peek(&sk->sk_socket) != sock)
		return NULL;
	if (copy_from_kernel_nofault(serial, queue + layout[NVWAN_TCP_QUEUE_KEY], sizeof(*serial)))
		*serial = 0;
	return sock;
}

static bool data_follows(const struct nvme_sgl_desc *sgl)
{
	return sgl->type == (NVME_SGL_FMT_DATA_DESC << 4 | NVME_SGL_FMT_OFFSET) &&
	       le32_to_cpu(sgl->length) == sizeof(struct nvmf_connect_data);
}

void nvwan_admission_on_req_init(void *data, struct nvmet_req *req, struct nvme_command *cmd)
{
	struct admission *admission;
	key_serial_t serial;
	struct socket *sock;
	__le16 format;

	if (likely(!nvme_is_fabrics(cmd)) || cmd->fabrics.fctype != nvme_fabrics_type_connect)
		return;
	sock = socket_of(req, &serial);
	if (!sock || !inet_csk(sock->sk)->icsk_ulp_ops)
		return;
	format = cmd->connect.recfmt;
	cmd->connect.recfmt = FORMAT_REFUSED;
	if (sock->ops->recvmsg == admission_recvmsg)
		admission = admission_of(sock);
	else
		admission = admission_install(sock, serial);
	if (!admission)
		return;
	admission->connect = data_follows(&cmd->connect.dptr.sgl) ? &cmd->connect : NULL;
	admission->format = format;
	admission->received = 0;
	admission->carries_io = false;
}

#else

void nvwan_admission_on_req_init(void *data, struct nvmet_req *req, struct nvme_command *cmd)
{
}

#endif

void nvwan_admission_set_layout(const u32 offsets[NVWAN_TCP_FIELDS])
{
	memcpy(layout, offsets, sizeof(layout));
	WRITE_ONCE(has_layout, true);
}

bool nvwan_admission_has_layout(void)
{
	return READ_ONCE(has_layout);
}

/* The old layout stays in use until the next one comes. Each use of it is checked. */
static int on_module(struct notifier_block *block, unsigned long event, void *data)
{
	const struct module *module = data;

	if (event == MODULE_STATE_GOING && !strcmp(module->name, "nvmet_tcp"))
		WRITE_ONCE(has_layout, false);
	return NOTIFY_DONE;
}

static struct notifier_block notifier = { .notifier_call = on_module };

int __init nvwan_admission_init(void)
{
	return register_module_notifier(&notifier);
}

void nvwan_admission_exit(void)
{
	unregister_module_notifier(&notifier);
}
