// SPDX-License-Identifier: GPL-2.0
/* Sends generic netlink requests to nvwan's modules, and receives their replies and events. */
#include <errno.h>
#include <netlink/genl/ctrl.h>
#include <netlink/genl/genl.h>
#include <string.h>
#include <uapi/nvwan.h>

#include "genl/netlink.h"
#include "lib/module.h"

#define EVENT_SIZE_MAX	16384
/* A report on 256 pairs fills libnl's default buffer, and the kernel then drops the ACK. */
#define RECEIVE_BYTES	(1024 * 1024)

struct exchange {
	netlink_reply_fn *reply;
	void *context;
	bool done;
	int code;
	char reason[256];
};

int netlink_open(struct netlink *nl, const char *name, int version, struct error *err)
{
	int on = 1, ret;

	*nl = (struct netlink){ .sock = must(nl_socket_alloc()), .name = name, .version = version };
	pthread_mutex_init(&nl->lock, NULL);
	ret = genl_connect(nl->sock);
	if (ret) {
		ret = error_set(err, -EIO, "cannot open a netlink socket: %s", nl_geterror(ret));
		goto close;
	}
	nl->family = genl_ctrl_resolve(nl->sock, name);
	if (nl->family < 0) {
		ret = module_load(name, err);
		if (ret)
			goto close;
		nl->family = genl_ctrl_resolve(nl->sock, name);
	}
	if (nl->family < 0) {
		ret = error_set(err, -ENOENT,
				"the %s module does not answer in this network namespace", name);
		goto close;
	}
	/* NETLINK_CAP_ACK leaves the request out of an error, so the message follows directly. */
	setsockopt(nl_socket_get_fd(nl->sock), SOL_NETLINK, NETLINK_CAP_ACK, &on, sizeof(on));
	setsockopt(nl_socket_get_fd(nl->sock), SOL_NETLINK, NETLINK_EXT_ACK, &on, sizeof(on));
	nl_socket_disable_auto_ack(nl->sock);
	nl_socket_set_buffer_size(nl->sock, RECEIVE_BYTES, 0);
	return 0;

close:
	netlink_close(nl);
	return ret;
}

void netlink_close(struct netlink *nl)
{
	nl_socket_free(nl->sock);
	nl->sock = NULL;
}

/* The group is looked up on another socket, so that no event can be mistaken for the reply. */
int netlink_join(struct netlink *nl, const char *group, struct error *err)
{
	struct nl_sock *lookup = must(nl_socket_alloc());
	int ret = genl_connect(lookup) ?: genl_ctrl_resolve_grp(lookup, nl->name, group);

	nl_socket_free(lookup);
	if (ret >= 0)
		ret = nl_socket_add_membership(nl->sock, ret);
	if (ret < 0)
		return error_set(err, -EIO, "cannot listen for %s: %s", group, nl_geterror(ret));
	return 0;
}

int netlink_events(struct netlink *nl, netlink_reply_fn *event, void *context)
{
	static struct nlmsghdr buffer[EVENT_SIZE_MAX / sizeof(struct nlmsghdr)];
	struct sockaddr_nl sender;
	socklen_t size = sizeof(sender);
	int length, ret = 0;

	while (!ret && (length = recvfrom(nl_socket_get_fd(nl->sock), buffer, sizeof(buffer),
					  MSG_DONTWAIT, (struct sockaddr *)&sender, &size)) >= 0)
		if (!sender.nl_pid && nlmsg_ok(buffer, length) && buffer->nlmsg_type == nl->family)
			ret = event(buffer, context);
	if (ret)
		return ret;
	return errno == EAGAIN ? 0 : -errno;
}

struct nl_msg *netlink_message(const struct netlink *nl, int command, int flags)
{
	struct nl_msg *msg = must(nlmsg_alloc());

	/* A dump ends with NLMSG_DONE, and anything else with its acknowledgment. */
	must(genlmsg_put(msg, NL_AUTO_PORT, NL_AUTO_SEQ, nl->family, 0,
			 flags & NLM_F_DUMP ? flags : flags | NLM_F_ACK, command, nl->version));
	return msg;
}

/*
 * Handles NLMSG_ERROR and NLMSG_DONE. Both start with an error code, and have @length bytes before
 * the attributes that hold the kernel's message.
 */
static void exchange_finish(struct exchange *exchange, struct nlmsghdr *last, int length)
{
	exchange->done = true;
	if (exchange->code || nlmsg_datalen(last) < length)
		return;
	exchange->code = *(int *)nlmsg_data(last);
	if (last->nlmsg_flags & NLM_F_ACK_TLVS)
		netlink_string(exchange->reason, sizeof(exchange->reason),
			       nlmsg_find_attr(last, length, NLMSGERR_ATTR_MSG));
}

static int exchange_receive(struct netlink *nl, struct exchange *exchange, uint32_t sequence)
{
	struct sockaddr_nl sender;
	unsigned char *buffer = NULL;
	int length = nl_recv(nl->sock, &sender, &buffer, NULL);

	if (length <= 0)
		return length ?: -NLE_MSG_TRUNC;
	for (struct nlmsghdr *msg = (void *)buffer; nlmsg_ok(msg, length);
	     msg = nlmsg_next(msg, &length)) {
		if (sender.nl_pid || msg->nlmsg_seq != sequence)
			continue;
		if (msg->nlmsg_type == NLMSG_ERROR)
			exchange_finish(exchange, msg, sizeof(struct nlmsgerr));
		else if (msg->nlmsg_type == NLMSG_DONE)
			exchange_finish(exchange, msg, sizeof(int));
		else if (exchange->reply && !exchange->code)
			exchange->code = exchange->reply(msg, exchange->context);
	}
	free(buffer);
	return 0;
}

int netlink_request(struct netlink *nl, struct nl_msg *msg, netlink_reply_fn *reply,
		    void *context, const char *what, struct error *err)
{
	struct exchange exchange = { .reply = reply, .context = context };
	int ret;

	pthread_mutex_lock(&nl->lock);
	ret = nl_send_auto(nl->sock, msg);
	while (ret >= 0 && !exchange.done)
		ret = exchange_receive(nl, &exchange, nlmsg_hdr(msg)->nlmsg_seq);
	pthread_mutex_unlock(&nl->lock);
	nlmsg_free(msg);
	if (ret < 0)
		return error_set(err, -EIO, "%s: netlink: %s", what, nl_geterror(ret));
	if (!exchange.code)
		return 0;
	if (*exchange.reason)
		return error_set(err, exchange.code, "%s: %s", what, exchange.reason);
	if (exchange.code == -EPERM)
		return error_set(err, -EPERM, "%s: %s (this needs root privilege)", what,
				 strerror(EPERM));
	return error_sys(err, exchange.code, "%s", what);
}

int netlink_dump(int command, netlink_reply_fn *reply, void *context, const char *what,
		 struct error *err)
{
	struct netlink nl;
	int ret = netlink_open(&nl, NVWAN_FAMILY_NAME, NVWAN_FAMILY_VERSION, err);

	if (ret)
		return ret;
	ret = netlink_request(&nl, netlink_message(&nl, command, NLM_F_DUMP), reply, context, what,
			      err);
	netlink_close(&nl);
	return ret;
}

int netlink_parse(struct nlmsghdr *reply, struct nlattr **attrs, int max)
{
	return genlmsg_parse(reply, 0, attrs, max, NULL) ? -EBADMSG : 0;
}

uint64_t netlink_uint(const struct nlattr *attr)
{
	switch (attr ? nla_len(attr) : 0) {
	case sizeof(uint8_t):
		return nla_get_u8(attr);
	case sizeof(uint16_t):
		return nla_get_u16(attr);
	case sizeof(uint32_t):
		return nla_get_u32(attr);
	case sizeof(uint64_t):
		return nla_get_u64(attr);
	default:
		return 0;
	}
}

void netlink_string(char *text, size_t size, const struct nlattr *attr)
{
	*text = '\0';
	if (attr && nla_len(attr) > 0)
		nla_strlcpy(text, attr, size);
}

void netlink_address(char text[INET6_ADDRSTRLEN], const struct nlattr *attr)
{
	int length = attr ? nla_len(attr) : 0;

	*text = '\0';
	if (length == sizeof(struct in_addr) || length == sizeof(struct in6_addr))
		inet_ntop(length == sizeof(struct in_addr) ? AF_INET : AF_INET6, nla_data(attr),
			  text, INET6_ADDRSTRLEN);
}
