/* SPDX-License-Identifier: GPL-2.0 */
#ifndef EXPORT_PORT_H
#define EXPORT_PORT_H

#include "lib/address.h"
#include "nvme/fabric.h"
#include "nvme/nvmet.h"

/* Finds the address that @name means on this host, and checks that nvmet can listen there. */
int export_port_resolve(const struct transport *transport, const char *name, uint16_t port,
			union address *address, struct error *err);
/* Offers the finished subsystem in directory @subsystem there. */
void export_port_join(struct nvmet_change *change, const struct transport *transport,
		      const union address *address, bool tls, const char *subsystem);
bool export_port_requires_tls(const char *id);

#endif
