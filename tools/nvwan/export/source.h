/* SPDX-License-Identifier: GPL-2.0 */
/* The record of a directory's last export, against which the next one is checked. */
#ifndef EXPORT_SOURCE_H
#define EXPORT_SOURCE_H

#include "export/mounts.h"
#include "nvme/fabric.h"

/* The --exclude and --user options, which hide a part of a directory from its readers. */
struct source_filter {
	struct strlist excludes;
	uint32_t uid, gid;		/* of --user; user 0 hides nothing */
};

/* All zeroes is a directory that was never exported. */
struct source_record {
	char uuid[FABRIC_UUID_SIZE];	/* of the generation */
	struct source_filter filter;
	struct mounts mounts;
};

/*
 * @directory is absolute. The record of a path through a symlink has no mounts. Free the record
 * even after a failure.
 */
int source_load(const char *nqn, const char *directory, struct source_record *record,
		struct error *err);
void source_free(struct source_record *record);
/* These two need nvmet_begin()'s lock. The record is on disk when they return. */
int source_save(const char *nqn, const char *directory, const struct source_record *record,
		struct error *err);
/* Forgets the filters of the directories of @nqn, and keeps their mounts. */
int source_forget_filters(const char *nqn, struct error *err);

/* Refuses @next if it could serve what @last did not. @directory is for the message. */
int source_filter_check(const struct source_filter *last, const struct source_filter *next,
			const char *directory, struct error *err);

#endif
