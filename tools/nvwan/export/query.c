// SPDX-License-Identifier: GPL-2.0
/* Reads an export's namespaces, hosts and ports back from nvmet's configfs. */
#include <stdlib.h>
#include <sys/sysmacros.h>
#include <uapi/nvwan.h>

#include "export/steps.h"
#include "export/term.h"
#include "nvme/keyring.h"

/* A sync may have been killed before it gave its subsystem the model's name. */
bool export_is_ours(const char *nqn)
{
	if (str_starts(nqn, NVWAN_NQN_SYNC))
		return sysfs_exists(NVMET_SUBSYSTEM, nqn);
	return sysfs_is(NVMET_MODEL, NVMET_SUBSYSTEM "/attr_model", nqn);
}

static void get_namespace(const struct nvmet_namespace *served, struct export_namespace *ns)
{
	dev_t dev = served->st.st_rdev;
	char nguid[FABRIC_UUID_SIZE + 1];

	ns->nsid = strtoul(served->nsid, NULL, 0);
	str_copy(ns->device, served->path, sizeof(ns->device));
	sysfs_read(ns->uuid, sizeof(ns->uuid), NVMET_NAMESPACE "/device_uuid", served->nqn,
		   served->nsid);
	sysfs_read(nguid, sizeof(nguid), NVMET_NAMESPACE "/device_nguid", served->nqn,
		   served->nsid);
	ns->generation = generation_parse(nguid, ns->uuid);
	ns->buffer_id = buffer_id(nguid);
	sysfs_read_u64(&ns->size, BLOCKDEV_DIR "/size", major(dev), minor(dev));
	ns->size *= SYSFS_SECTOR_SIZE;
	ns->has_view = view_get(ns->device, &ns->view);
	ns->read_only = ns->has_view && !ns->view.writable;
}

static bool get_port(const char *nqn, const char *id, struct export_port *port)
{
	if (!sysfs_exists(NVMET_PORT "/subsystems/%s", id, nqn))
		return false;
	sysfs_read(port->transport, sizeof(port->transport), NVMET_PORT "/addr_trtype", id);
	sysfs_read(port->address, sizeof(port->address), NVMET_PORT "/addr_traddr", id);
	sysfs_read_u64(&port->port, NVMET_PORT "/addr_trsvcid", id);
	sysfs_read_u64(&port->inline_size, NVMET_PORT "/param_inline_data_size", id);
	port->tls = export_port_requires_tls(id);
	port->accepts_tls = export_port_accepts_tls(id);
	return true;
}

static void mark_superseded(struct export *export)
{
	struct export_namespace *end = export->namespaces + export->namespace_count;

	for (struct export_namespace *ns = export->namespaces; ns < end; ns++)
		for (struct export_namespace *other = export->namespaces; other < end; other++)
			ns->superseded |= generation_supersedes(&other->generation,
								&ns->generation);
}

void export_get(const char *nqn, struct export *export)
{
	struct nvmet_namespaces all = nvmet_namespaces(nqn);
	struct strlist ports = sysfs_list(NVMET_PORT, "");

	*export = (struct export){
		.allow_any = sysfs_is("1", NVMET_SUBSYSTEM "/attr_allow_any_host", nqn),
		.end = term_get(nqn),
		.hosts = sysfs_list(NVMET_SUBSYSTEM "/allowed_hosts", nqn),
		.namespaces = xzalloc(all.count * sizeof(*export->namespaces)),
		.ports = xzalloc(ports.count * sizeof(*export->ports)),
	};
	sysfs_read(export->serial, sizeof(export->serial), NVMET_SUBSYSTEM "/attr_serial", nqn);
	for (size_t i = 0; i < export->hosts.count; i++) {
		if (export_host_has_secret(export->hosts.item[i]))
			strlist_add(&export->authenticated, export->hosts.item[i]);
		if (keyring_has_granted(export->hosts.item[i], nqn))
			strlist_add(&export->keyed, export->hosts.item[i]);
	}
	for (size_t i = 0; i < all.count; i++)
		if (all.item[i].enabled)
			get_namespace(&all.item[i], &export->namespaces[export->namespace_count++]);
	mark_superseded(export);
	for (size_t i = 0; i < ports.count; i++)
		if (get_port(nqn, ports.item[i], &export->ports[export->port_count]))
			export->port_count++;
	strlist_free(&ports);
	free(all.item);
}

void export_free(struct export *export)
{
	strlist_free(&export->hosts);
	strlist_free(&export->authenticated);
	strlist_free(&export->keyed);
	free(export->namespaces);
	free(export->ports);
}
