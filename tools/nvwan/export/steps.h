/* SPDX-License-Identifier: GPL-2.0 */
#ifndef EXPORT_STEPS_H
#define EXPORT_STEPS_H

#include "export/export.h"
#include "export/tree.h"
#include "lib/address.h"
#include "nvme/blockdev.h"
#include "nvme/nvmet.h"

/* The steps by which an export is made: its namespaces, their views, its hosts and its port. */

/* A block device that is about to be exported. */
struct export_drive {
	const char *given;	/* as the user wrote it */
	char path[PATH_MAX];
	dev_t dev;
	char identity[BLOCKDEV_IDENTITY_MAX];
	bool lasting;		/* the identity outlives a reboot */
	bool zoned;		/* a view cannot pass writes on to a zoned drive */
	char uuid[FABRIC_UUID_SIZE];
	unsigned int nsid;
};

/*
 * Checks that each of the devices may be exported, and fills in all of @drives
 * but the NSIDs. They come sorted by identity, so that the order in which they
 * were given or found never decides an NSID. @before is the export as it is.
 */
int export_drive_check_all(const struct export_options *options, const struct export *before,
			   struct export_drive *drives, struct error *err);

/* Adds the drive's namespace, unless that is already enabled. */
void export_namespace_add_drive(struct nvmet_change *change, const struct export_options *options,
				const struct export_drive *drive);
/* Refuses a refresh that would show what was hidden, or lose what could be read. */
int export_namespace_check_refresh(const char *nqn, const struct export_tree *tree,
				   const struct export *before, struct error *err);
/* Refuses a directory that lacks a mount. A file server can make this wait, so hold no lock. */
int export_namespace_check_mounts(const char *nqn, const struct export_tree *tree,
				  struct error *err);
/* Enables a namespace for the device at @path. Without @nguid, one is derived from @uuid. */
void export_namespace_enable(struct nvmet_change *change, const char *nqn, unsigned int nsid,
			     const char *uuid, const char *nguid, const char *path);

/* buffer.c */

struct export_buffer {
	struct view view;
	uint64_t id, size, memory;
	int node;		/* or -1 */
};

int export_buffer_check_options(const struct export_options *options, struct error *err);
/*
 * Checks that the host has room for it, and fills in @buffer. That gets no ID if the export has
 * this buffer already. @address is the export's first.
 */
int export_buffer_plan(struct export_buffer *buffer, const struct export_options *options,
		       const struct export *before, const union address *address,
		       struct error *err);
void export_buffer_add(struct nvmet_change *change, const struct export_buffer *buffer,
		       unsigned int nsid, const char *uuid);

/* generations.c: @before is the export as it was. */

/* Fills in the generation and the number of the record of a tree that has been walked. */
int generations_choose(const char *nqn, struct export_tree *tree, const struct export *before,
		       struct error *err);
/* Serves that generation. If it is being served already, this only renews its time. */
void generations_add(struct nvmet_change *change, const char *nqn, struct export_tree *tree,
		     unsigned int nsid, const struct export *before);
/*
 * Stores the record and supersedes the earlier generations, unless a step has failed. This cannot
 * be undone.
 */
void generations_commit(struct nvmet_change *change, const char *nqn,
			const struct export_tree *tree, const struct export *before);
/* Removes the superseded generations that nobody reads. Returns whether any stay. */
bool generations_retire(struct nvmet_change *change, const char *nqn);

int export_refuse_foreign(const char *nqn, struct error *err);
/* Does nvmet_end(), and removes the views that are no longer used. */
int export_end_change(struct nvmet_change *change, const char *nqn, int code);

/* Makes a view of @tree, or of the drive if that is NULL, and gives its device. */
int view_add(const struct view *view, const struct export_tree *tree, char path[VIEW_PATH_SIZE],
	     struct error *err);
/* @spill is an open file, or -1. */
int view_add_buffer(const struct export_buffer *buffer, int spill, char path[VIEW_PATH_SIZE],
		    struct error *err);
/* Makes a mirror of an image of @size bytes. Returns its control file, and gives its devices. */
int view_add_mirror(uint64_t size, char image[VIEW_PATH_SIZE], char inbox[VIEW_PATH_SIZE],
		    struct error *err);
/* Removes the views of @nqn that serve no namespace, also any that a killed nvwan left. */
int view_release_unused(const char *nqn, struct error *err);

/* Lets @host connect to @nqn, after giving it those of @secrets that are not "". */
void export_host_allow(struct nvmet_change *change, const char *nqn, const char *host,
		       const struct secrets *secrets);
bool export_host_has_secret(const char *host);

/* Finds the address that @name means on this host, and checks that nvmet can listen there. */
int export_port_resolve(const struct transport *transport, const char *name, uint16_t port,
			union address *address, struct error *err);
/* Links the finished subsystem, whose directory is @subsystem, to the port at @address. */
void export_port_join(struct nvmet_change *change, const struct transport *transport,
		      const union address *address, bool tls, const char *subsystem);
bool export_target_has_tls(void);
bool export_port_requires_tls(const char *id);
bool export_port_accepts_tls(const char *id);
bool export_port_at_accepts_tls(const struct transport *transport, const union address *address);

#endif
