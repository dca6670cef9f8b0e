// SPDX-License-Identifier: GPL-2.0
/*
 * What host and target have in common: the transports, the rules for NQNs, the UUIDs that are
 * derived from names, and the modules and privilege that both need.
 */
#include <errno.h>
#include <linux/capability.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <uapi/nvwan.h>
#include <unistd.h>
#include <uuid.h>

#include "lib/escape.h"
#include "lib/module.h"
#include "lib/sysfs.h"
#include "nvme/fabric.h"

static const struct transport transports[] = {
	{
		.name = "tcp",
		.host_module = "nvme_tcp",
		.target_module = "nvmet_tcp",
		.command_max = 4 << 20,
		.inline_size = 4 << 20,
		.depth = 1024,
	},
	{
		.name = "rdma",
		.host_module = "nvme_rdma",
		.target_module = "nvmet_rdma",
		.rdma = true,
		.inline_size = 16 << 10,
		.depth = 128,
	},
};

int transport_find(const char *name, const struct transport **transport, struct error *err)
{
	for (size_t i = 0; i < ARRAY_SIZE(transports); i++) {
		*transport = &transports[i];
		if (!name || !strcmp(name, transports[i].name))
			return 0;
	}
	*transport = NULL;
	return error_usage(err, "transport '%s' is not supported: use tcp or rdma", name);
}

int transport_check(const struct transport *transport, bool digests, bool tls, struct error *err)
{
	if (transport->rdma && (digests || tls))
		return error_usage(err, "RDMA has no %s: only TCP does", tls ? "TLS" : "digests");
	return 0;
}

int nqn_check_syntax(const char *what, const char *nqn, struct error *err)
{
	if (!*nqn)
		return error_usage(err, "%s: the NQN is empty", what);
	if (strlen(nqn) > NQN_MAX)
		return error_usage(err, "%s: an NQN is 1 to %d bytes long", what, NQN_MAX);
	for (const unsigned char *at = (const unsigned char *)nqn; *at; at++)
		if (*at <= ' ' || *at == 0x7f || *at == ',' || *at == '/' || *nqn == '.')
			return error_usage(err, "%s: '%s' is not a valid NQN: %s", what, nqn,
					   "no comma, slash, space, control or leading dot");
	return 0;
}

int nqn_check(const char *what, const char *nqn, struct error *err)
{
	uint32_t point;
	const char *at = escape_find_invisible(nqn, &point);

	if (at && strlen(nqn) <= NQN_MAX)
		return error_usage(err, "%s: '%s' is not a valid NQN: %s U+%04X after '%.*s'", what,
				   nqn, "it has the invisible character", point, (int)(at - nqn),
				   nqn);
	return nqn_check_syntax(what, nqn, err);
}

int nqn_check_subsystem(const char *nqn, struct error *err)
{
	if (!nqn)
		return error_usage(err, "-n NQN is required");
	if (!strcmp(nqn, NQN_DISCOVERY))
		return error_usage(err, "-n: %s is the discovery service, which has no devices",
				   nqn);
	return nqn_check("-n", nqn, err);
}

void fabric_uuid(const char *purpose, const char *scope, const char *name,
		 char text[FABRIC_UUID_SIZE])
{
	/* Hosts identify namespaces by these UUIDs, so the derivation must never change. */
	static const uuid_t space = {
		0x7c, 0x1e, 0x5b, 0x0a, 0x93, 0x64, 0x4f, 0x2d,
		0xb8, 0x57, 0x6e, 0xc1, 0x0d, 0x3a, 0xf2, 0x49,
	};
	char *input = xasprintf("%s\n%s\n%s", purpose, scope, name);
	uuid_t uuid;

	uuid_generate_sha1(uuid, space, input, strlen(input));
	uuid_unparse_lower(uuid, text);
	free(input);
}

void fabric_private_nqn(const char *prefix, const char *scope, const char *name,
			char nqn[NQN_MAX + 1])
{
	fabric_uuid("NQN", scope, name, stpcpy(nqn, NQN_UUID));
	memcpy(nqn, prefix, strlen(prefix));
}

void fabric_sync_host(const char *nqn, char host[NQN_MAX + 1])
{
	fabric_private_nqn(NVWAN_NQN_SYNC, "host", nqn, host);
}

int fabric_load(const char *module, struct error *err)
{
	if (module_load(NVWAN_FAMILY_NAME, err)) {
		error_warn(err, "%s: long paths will be as slow as with the stock stack",
			   err->message);
		error_clear(err);
	}
	return module_load(module, err);
}

/*
 * Before a write, the device lists the options that this kernel knows. It is read only once,
 * because a read waits for every connect on the host, and one into a dead link takes minutes.
 */
bool fabric_host_knows(const char *option)
{
	static char known[1024];
	char words[sizeof(known)], *rest = words, *word;

	if (!*known)
		sysfs_read(known, sizeof(known), FABRICS_DEVICE);
	str_copy(words, known, sizeof(words));
	while ((word = strsep(&rest, ",=")))
		if (!strcmp(word, option))
			return true;
	return false;
}

int fabric_require_admin(const char *what, struct error *err)
{
	struct __user_cap_header_struct header = { .version = _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3] = {};

	if (!syscall(SYS_capget, &header, sets) &&
	    sets[CAP_TO_INDEX(CAP_SYS_ADMIN)].effective & CAP_TO_MASK(CAP_SYS_ADMIN))
		return 0;
	return error_set(err, -EPERM, "permission denied: %s needs root privilege", what);
}
