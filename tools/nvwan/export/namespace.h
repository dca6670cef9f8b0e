/* SPDX-License-Identifier: GPL-2.0 */
#ifndef EXPORT_NAMESPACE_H
#define EXPORT_NAMESPACE_H

#include "export/drive.h"
#include "export/tree.h"
#include "nvme/nvmet.h"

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

#endif
