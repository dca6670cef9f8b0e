/* SPDX-License-Identifier: GPL-2.0 */
#ifndef EXPORT_STEPS_H
#define EXPORT_STEPS_H

#include "export/drive.h"
#include "export/tree.h"
#include "lib/address.h"
#include "nvme/nvmet.h"

/* The steps by which an export is made: its namespaces, their views, its hosts and its port. */

/* Does nothing if the drive's namespace is enabled. */
void export_namespace_drive(struct nvmet_change *change, const struct export_options *options,
			    const struct export_drive *drive);
/* Refuses a refresh that would show what was hidden, or lose what could be read. */
int export_namespace_check(const char *nqn, const struct export_tree *tree,
			   const struct export *before, struct error *err);
/* Refuses a directory that lacks a mount. A file server can make this wait, so hold no lock. */
int export_namespace_check_mounts(const char *nqn, const struct export_tree *tree,
				  struct error *err);
/* Adds the next generation of a directory. @before is the export as it was. */
void export_namespace_tree(struct nvmet_change *change, const char *nqn,
			   const struct export_tree *tree, unsigned int nsid,
			   const struct export *before);
/* Records it and removes the earlier ones, unless a step has failed. This cannot be undone. */
void export_namespace_retire(struct nvmet_change *change, const char *nqn,
			     const struct export_tree *tree, const struct export *before);

/* Makes a view of @tree, or of the drive if that is NULL, and gives its device. */
int view_add(const struct view *view, const struct export_tree *tree, char path[VIEW_PATH_SIZE],
	     struct error *err);
/* Removes the views of @nqn that serve no namespace, also any that a killed nvwan left. */
int views_release(const char *nqn, struct error *err);

/* Lets @host connect to @nqn, after giving it those of @secrets that are not "". */
void export_host_allow(struct nvmet_change *change, const char *nqn, const char *host,
		       const struct secrets *secrets);
bool export_host_has_secret(const char *host);

/* Finds the address that @name means on this host, and checks that nvmet can listen there. */
int export_port_resolve(const struct transport *transport, const char *name, uint16_t port,
			union address *address, struct error *err);
/* Offers the finished subsystem in directory @subsystem there. */
void export_port_join(struct nvmet_change *change, const struct transport *transport,
		      const union address *address, bool tls, const char *subsystem);
bool export_port_requires_tls(const char *id);

#endif
