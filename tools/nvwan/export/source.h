/* SPDX-License-Identifier: GPL-2.0 */
/* The record of a directory's last export, against which the next one is checked. */
#ifndef EXPORT_SOURCE_H
#define EXPORT_SOURCE_H

#include "export/mounts.h"
#include "nvme/generation.h"

/* The --exclude and --user options, which hide a part of a directory from its readers. */
struct source_filter {
	struct strlist excludes;
	uint32_t uid, gid;		/* of --user; user 0 hides nothing */
};

/* All zeroes is a directory that was never exported. */
struct source_record {
	char uuid[FABRIC_UUID_SIZE];	/* of the generation that had the filter */
	struct generation generation;
	uint64_t number;		/* of generations since the directory was added */
	struct source_filter filter;
	struct mounts mounts;
};

/* @directory is absolute, and may lead through a symlink. Free the record in either case. */
int source_load(const char *nqn, const char *directory, struct source_record *record,
		struct error *err);
void source_free(struct source_record *record);

/* These two need nvmet_begin()'s lock. The change is on disk when they return. */

/* Stores the record under both paths, and drops that of where @link_path led before. */
int source_save(const char *nqn, const char *path, const char *link_path,
		const struct source_record *record, struct error *err);
/* Forgets the filters and the numbers of the directories of @nqn, and keeps the rest. */
int source_forget_filters(const char *nqn, struct error *err);

/* Refuses @next if it could serve what @last did not. @directory is for the message. */
int source_filter_check(const struct source_filter *last, const struct source_filter *next,
			const char *directory, struct error *err);

#endif
