/* SPDX-License-Identifier: GPL-2.0 */
#ifndef NVME_FABRIC_H
#define NVME_FABRIC_H

#include "nvme/secret.h"

#define FABRIC_PORT_DEFAULT	4420
/* The length of the longest NQN that Linux's host driver accepts. */
#define NQN_MAX			222
#define NQN_DISCOVERY		"nqn.2014-08.org.nvmexpress.discovery"
#define NQN_UUID		"nqn.2014-08.org.nvmexpress:uuid:"
#define FABRIC_UUID_SIZE	37

struct transport {
	const char *name;
	const char *host_module;
	const char *target_module;
	bool rdma;
	uint64_t command_max;	/* bytes: nvmet fails anything larger; 0 if it says so itself */
	uint64_t inline_size;	/* bytes of a write that go with its command */
	unsigned int depth;	/* the most commands a queue can hold */
};

/* How a subsystem is reached: the same for an export and for a connection to it. */
struct fabric_options {
	const char *transport;		/* NULL: tcp */
	struct strlist addresses;	/* or host names */
	uint64_t port;			/* 0: 4420 */
	const char *nqn;
	struct secret_files secret_files;
	bool tls;
};

/* A NULL @name is TCP. */
int transport_find(const char *name, const struct transport **transport, struct error *err);
/* Refuses digests and TLS on a transport that has neither. */
int transport_check(const struct transport *transport, bool digests, bool tls, struct error *err);

/* Refuses what cannot be one configfs name and one connect option. @what is the option. */
int nqn_check_syntax(const char *what, const char *nqn, struct error *err);
/* Also refuses a character that cannot be seen, with which two NQNs would look the same. */
int nqn_check(const char *what, const char *nqn, struct error *err);
/* Also refuses a missing NQN and the discovery service's. */
int nqn_check_subsystem(const char *nqn, struct error *err);

/* Derives a UUID from three texts. The same texts always give the same UUID. */
void fabric_uuid(const char *purpose, const char *scope, const char *name,
		 char text[FABRIC_UUID_SIZE]);

/* Derives an NQN that starts with @prefix, which is the start of one that holds a UUID. */
void fabric_private_nqn(const char *prefix, const char *scope, const char *name,
			char nqn[NQN_MAX + 1]);

/* The one host that may connect to the export @nqn of a sync. */
void fabric_sync_host(const char *nqn, char host[NQN_MAX + 1]);

/* Loads nvwan, so that it sees the sockets being made, and then @module. */
int fabric_load(const char *module, struct error *err);

#define FABRICS_DEVICE "/dev/nvme-fabrics"

/* Whether the host driver, which must be loaded, takes this option for a new controller. */
bool fabric_host_knows(const char *option);
/* Refuses a caller who may not administer the machine. @what is the command. */
int fabric_require_admin(const char *what, struct error *err);

#endif
