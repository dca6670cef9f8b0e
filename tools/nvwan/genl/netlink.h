/* SPDX-License-Identifier: GPL-2.0 */
#ifndef GENL_NETLINK_H
#define GENL_NETLINK_H

#include <arpa/inet.h>
#include <netlink/attr.h>
#include <netlink/msg.h>
#include <pthread.h>

#include "lib/error.h"

/* A socket to one generic netlink family. */
struct netlink {
	struct nl_sock *sock;
	const char *name;
	int family;
	int version;
	pthread_mutex_t lock;	/* held from a request to the end of its answer */
};

/* Gets each reply. A negative errno value fails the request. */
typedef int netlink_reply_fn(struct nlmsghdr *reply, void *context);

/* If the family is missing, loads the module of the same name. */
int netlink_open(struct netlink *nl, const char *name, int version, struct error *err);
void netlink_close(struct netlink *nl);

/* Joins a multicast group. Events need a socket of their own, or an overflow loses replies. */
int netlink_join(struct netlink *nl, const char *group, struct error *err);
/* Passes on the events that wait, if any do. -ENOBUFS if some were lost. */
int netlink_events(struct netlink *nl, netlink_reply_fn *event, void *context);

/* @flags is 0 or NLM_F_DUMP. Add attributes with nla_put(). */
struct nl_msg *netlink_message(const struct netlink *nl, int command, int flags);

/*
 * Sends and frees @msg, and waits for the whole answer. @reply may be NULL.
 * On failure the message is "@what: " and the kernel's own words.
 */
int netlink_request(struct netlink *nl, struct nl_msg *msg, netlink_reply_fn *reply,
		    void *context, const char *what, struct error *err);

/* Dumps one of the nvwan family's tables, on a socket made for it. */
int netlink_dump(int command, netlink_reply_fn *reply, void *context, const char *what,
		 struct error *err);

/* Fills attrs[0..max], ignoring attributes newer than this tool. */
int netlink_parse(struct nlmsghdr *reply, struct nlattr **attrs, int max);
/* An unsigned attribute of any width, or 0 if it is absent. */
uint64_t netlink_uint(const struct nlattr *attr);
/* A string attribute, or "" if it is absent. */
void netlink_string(char *text, size_t size, const struct nlattr *attr);
/* An IPv4 or IPv6 address, or "" if it is absent. */
void netlink_address(char text[INET6_ADDRSTRLEN], const struct nlattr *attr);

#endif
