// SPDX-License-Identifier: GPL-2.0
/* Finds, creates and configures the nvmet ports on which exports listen. */
#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <unistd.h>

#include "connect/probe.h"
#include "export/steps.h"

#define PORT_ID_SIZE 16
/* Port IDs start above the low numbers that people and other tools pick. */
#define PORT_ID_FIRST 4420
/* The largest command is 4 MiB: this power of two, in units of 4 KiB. */
#define PORT_MDTS 10
#define SECURITY_TLS "tls1.3"

static bool port_is_enabled(const char *id)
{
	struct strlist subsystems = sysfs_list(NVMET_PORT "/subsystems", id);
	bool enabled = subsystems.count;

	strlist_free(&subsystems);
	return enabled;
}

static bool port_is_at(const char *id, const struct transport *transport,
		       const union address *address)
{
	char text[256];
	uint64_t port;

	return sysfs_is(transport->name, NVMET_PORT "/addr_trtype", id) &&
	       !sysfs_read_u64(&port, NVMET_PORT "/addr_trsvcid", id) &&
	       port == address_port(address) &&
	       !sysfs_read(text, sizeof(text), NVMET_PORT "/addr_traddr", id) &&
	       address_is(address, text);
}

/* Sets @id to the port at @address, or to "". An enabled port is preferred. */
static bool port_find(const struct transport *transport, const union address *address,
		      char id[PORT_ID_SIZE])
{
	struct strlist ids = sysfs_list(NVMET_PORT, "");

	*id = '\0';
	for (size_t i = 0; i < ids.count; i++)
		if (port_is_at(ids.item[i], transport, address) &&
		    (!*id || port_is_enabled(ids.item[i])))
			str_copy(id, ids.item[i], PORT_ID_SIZE);
	strlist_free(&ids);
	return *id;
}

/*
 * Tests whether nvmet could bind the address. For RDMA it tests only the IP address, because RDMA's
 * port numbers are separate from TCP's.
 */
static int try_bind(const struct transport *transport, union address address)
{
	int fd = socket(address.any.sa_family, SOCK_STREAM | SOCK_CLOEXEC, 0), on = 1, ret;

	if (fd < 0)
		return -errno;
	setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &on, sizeof(on));
	if (transport->rdma)
		address.v6.sin6_port = 0;
	ret = bind(fd, &address.any, sizeof(address)) ? -errno : 0;
	close(fd);
	return ret;
}

static int cannot_listen(const union address *address, int code, struct error *err)
{
	char text[ADDRESS_TEXT_MAX], vrf[IF_NAMESIZE];

	address_text(address, text);
	if (code == -EADDRNOTAVAIL && origin_vrf_of(address, vrf))
		return error_set(err, code, "%s is in VRF %s: run this under 'ip vrf exec %s'",
				 text, vrf, vrf);
	if (code == -EADDRNOTAVAIL)
		return error_set(err, code, "%s is not an address of this host", text);
	if (code == -EADDRINUSE)
		return error_set(err, code, "port %u of %s is already in use, %s",
				 address_port(address), text,
				 "by a program or by an export on an overlapping address");
	return error_sys(err, code, "cannot listen on port %u of %s", address_port(address), text);
}

int export_port_resolve(const struct transport *transport, const char *name, uint16_t port,
			union address *address, struct error *err)
{
	struct address_list list;
	char id[PORT_ID_SIZE];
	int ret = address_resolve(name, port, &list, err);

	if (ret)
		return ret;
	for (size_t i = 0; i < list.count; i++) {
		*address = list.item[i];
		ret = try_bind(transport, *address);
		if (ret != -EADDRNOTAVAIL && ret != -EAFNOSUPPORT)
			break;
	}
	if (ret == -EADDRINUSE && port_find(transport, address, id) && port_is_enabled(id))
		return 0;
	if (ret)
		return cannot_listen(address, ret, err);
	return transport->rdma ? probe_rdma_local(address, err) : 0;
}

static void set_number(struct nvmet_change *change, const char *dir, const char *file,
		       uint64_t value)
{
	char text[UNITS_TEXT_MAX];

	nvmet_set(change, dir, file, units_format(text, value, UNIT_COUNT));
}

static void port_create(struct nvmet_change *change, const struct transport *transport,
			const union address *address, char id[PORT_ID_SIZE])
{
	char dir[PATH_MAX], text[ADDRESS_TEXT_MAX];
	unsigned int number = PORT_ID_FIRST;

	do {
		snprintf(id, PORT_ID_SIZE, "%u", number++);
		snprintf(dir, sizeof(dir), NVMET_PORT, id);
	} while (sysfs_exists("%s", dir));
	nvmet_mkdir(change, "%s", dir);
	nvmet_set(change, dir, "addr_trtype", transport->name);
	nvmet_set(change, dir, "addr_adrfam", address->any.sa_family == AF_INET ? "ipv4" : "ipv6");
	nvmet_set(change, dir, "addr_traddr", address_text(address, text));
	set_number(change, dir, "addr_trsvcid", address_port(address));
}

static void port_tune(struct nvmet_change *change, const struct transport *transport,
		      const char *dir)
{
	set_number(change, dir, "param_inline_data_size", transport->inline_size);
	/* Linux 6.1 has no such setting, and always allows the deepest queue. */
	if (sysfs_exists("%s/param_max_queue_size", dir))
		set_number(change, dir, "param_max_queue_size", transport->depth);
	/* Every nvmet-tcp fails a larger command, but only newer ones can tell hosts so. */
	if (sysfs_exists("%s/param_mdts", dir))
		set_number(change, dir, "param_mdts", PORT_MDTS);
}

/*
 * A port's parameters can change only while it is disabled, which would cut its hosts off. So a
 * port that is already enabled gets only a warning.
 */
static void port_warn_untuned(const struct transport *transport, const union address *address,
			      const char *dir, struct error *err)
{
	char where[ADDRESS_TEXT_MAX], has[UNITS_TEXT_MAX], best[UNITS_TEXT_MAX];
	uint64_t value;

	address_text(address, where);
	if (!sysfs_read_u64(&value, "%s/param_inline_data_size", dir) &&
	    value < transport->inline_size)
		error_warn(err, "port %u of %s is already enabled: %s stays %s, not %s, %s",
			   address_port(address), where, "its inline data size",
			   units_format(has, value, UNIT_BYTES),
			   units_format(best, transport->inline_size, UNIT_BYTES),
			   "so larger writes wait one more round trip");
	if (!sysfs_read_u64(&value, "%s/param_max_queue_size", dir) && value < transport->depth)
		error_warn(err, "port %u of %s is already enabled: %s stays %s, not %u",
			   address_port(address), where, "its queue depth",
			   units_format(has, value, UNIT_COUNT), transport->depth);
}

/*
 * The port's attributes do not tell: Linux 6.1 accepts and advertises TLS, yet serves clear text.
 */
bool export_target_has_tls(void)
{
	return sysfs_exists("/sys/module/nvmet_tcp/parameters/tls_handshake_timeout");
}

/* Another tool's port may accept TLS without requiring it. */
bool export_port_accepts_tls(const char *id)
{
	return export_target_has_tls() && sysfs_is(SECURITY_TLS, NVMET_PORT "/addr_tsas", id);
}

bool export_port_at_accepts_tls(const struct transport *transport, const union address *address)
{
	char id[PORT_ID_SIZE];

	return port_find(transport, address, id) && export_port_accepts_tls(id);
}

bool export_port_requires_tls(const char *id)
{
	return export_port_accepts_tls(id) && sysfs_is("required", NVMET_PORT "/addr_treq", id);
}

/* TLS belongs to the port, and so to every export on it. */
static void port_secure(struct nvmet_change *change, const union address *address, const char *id,
			const char *dir)
{
	char text[ADDRESS_TEXT_MAX];

	if (change->code || export_port_requires_tls(id))
		return;
	if (!export_target_has_tls())
		change->code = error_set(change->err, -EOPNOTSUPP, "--tls: this kernel has %s",
					 "no TLS for NVMe (CONFIG_NVME_TARGET_TCP_TLS)");
	else if (port_is_enabled(id))
		change->code = error_set(change->err, -EEXIST, "port %u of %s %s",
					 address_port(address), address_text(address, text),
					 "already serves clear text: take another with -s");
	nvmet_set(change, dir, "addr_tsas", SECURITY_TLS);
	nvmet_set(change, dir, "addr_treq", "required");
}

void export_port_join(struct nvmet_change *change, const struct transport *transport,
		      const union address *address, bool tls, const char *subsystem)
{
	char id[PORT_ID_SIZE], dir[PATH_MAX], text[ADDRESS_TEXT_MAX];

	if (change->code)
		return;
	if (!port_find(transport, address, id))
		port_create(change, transport, address, id);
	snprintf(dir, sizeof(dir), NVMET_PORT, id);
	if (tls)
		port_secure(change, address, id, dir);
	else if (export_port_requires_tls(id))
		error_warn(change->err, "port %u of %s requires TLS, of this export's hosts too",
			   address_port(address), address_text(address, text));
	if (port_is_enabled(id))
		port_warn_untuned(transport, address, dir, change->err);
	else
		port_tune(change, transport, dir);
	if (change->code)
		return;
	nvmet_link(change, subsystem, dir, "subsystems");
	if (change->code)
		cannot_listen(address, change->code, change->err);
}
