// SPDX-License-Identifier: GPL-2.0
/*
 * Refuses a fetch that cannot fit. It counts only what is certain: each old file makes room for its
 * new one, a donor may share its blocks, and the file system's own needs are left out.
 */
#include <errno.h>
#include <stdlib.h>
#include <sys/fsuid.h>
#include <sys/param.h>
#include <sys/statvfs.h>

#include "replica/donors.h"
#include "replica/errors.h"
#include "replica/filesystem.h"
#include "replica/select.h"

struct space {
	uint64_t bytes, inodes;
};

static uint64_t bytes_for(const struct fetch *fetch, uint32_t file)
{
	struct dataset_cursor spans = dataset_spans(&fetch->entries[file]);
	struct dataset_span span;
	uint64_t bytes = 0;

	if (fetch_has(fetch, file, MARK_RESUMES))
		return 0;
	while (dataset_next_span(&spans, &span))
		bytes += span.length;
	if (fetch_has(fetch, file, MARK_REUSES) && donor_of(fetch, file)->elsewhere)
		bytes -= MIN(bytes, donor_of(fetch, file)->size);
	return bytes;
}

static struct space needed(const struct fetch *fetch)
{
	struct space space = {};

	for (uint32_t i = 1; i < fetch->footer.entries; i++) {
		int type = fetch->entries[i].type;

		if (!fetch_is_wanted(fetch, i) || type == DATASET_HARDLINK)
			continue;
		space.bytes += type == DATASET_FILE ? bytes_for(fetch, i) : 0;
		space.inodes += !(fetch->marks[i] & (MARK_PRESENT | MARK_RESUMES | MARK_REUSES));
	}
	space.bytes -= MIN(space.bytes, fetch->replaced);
	return space;
}

/* A file system that gives no total has no limit that it knows of. */
static struct space available(const struct fetch *fetch)
{
	bool root = !setfsuid(-1);
	struct space space = {};

	for (unsigned int i = 0; i < fetch->fs_count; i++) {
		struct statvfs st = {};

		fstatvfs(fetch->filesystems[i].fd, &st);
		space.bytes += st.f_blocks ? (root ? st.f_bfree : st.f_bavail) * st.f_frsize :
					     UINT64_MAX / FETCH_FS_MAX;
		space.inodes += st.f_files ? st.f_ffree : UINT64_MAX / FETCH_FS_MAX;
	}
	return space;
}

void space_check(struct fetch *fetch)
{
	char need[UNITS_TEXT_MAX], have[UNITS_TEXT_MAX];
	struct space wanted, left;
	bool bytes;
	char *text;

	if (!fetch->fs_count || fetch->options.force)
		return;
	wanted = needed(fetch);
	left = available(fetch);
	bytes = wanted.bytes > left.bytes;
	if (!bytes && wanted.inodes <= left.inodes)
		return;
	units_format(need, bytes ? wanted.bytes : wanted.inodes, bytes ? UNIT_BYTES : UNIT_COUNT);
	units_format(have, bytes ? left.bytes : left.inodes, bytes ? UNIT_BYTES : UNIT_COUNT);
	text = xasprintf("the fetch needs %s%s, and it has %s free; --force tries anyway", need,
			 bytes ? "" : " inodes", have);
	if (fetch->job.options.dry_run)
		fetch_warn(fetch, 0, text);
	else
		fetch_abort(fetch, -ENOSPC, text);
	free(text);
}
