/* SPDX-License-Identifier: GPL-2.0 */
/* Brings a directory up to date with a dataset. An entry is known by its number in the index. */
#ifndef FETCH_FETCH_H
#define FETCH_FETCH_H

#include <pthread.h>
#include <stdatomic.h>

#include "dataset/index.h"
#include "fetch/replica.h"
#include "job/durable.h"
#include "job/job.h"
#include "lib/user.h"

#define FETCH_SHARDS_MAX	65536
/* Failures, and warnings about files, that are named. The rest are counted. */
#define FETCH_NAMED_MAX		1000
#define FETCH_SYSTEMS_MAX	16
/* Descriptors: the least that it needs, and the most that it has a use for. */
#define FETCH_FILES_MIN		192
#define FETCH_FILES_MAX		32768

struct fetch_flow;

struct fetch_options {
	struct strlist include, exclude;
	uint32_t shard, shards;		/* from 0; at least 1 */
	const char *user;		/* or NULL */
	uint64_t max_delete;		/* OPTION_UNSET for no limit */
	bool delete, force, owners, set_id, devices;
};

/* What is known of an entry. */
enum fetch_mark {
	MARK_EXCLUDED	= 1 << 0,
	MARK_INCLUDED	= 1 << 1,	/* it or a directory above it matches, or all does */
	MARK_CHOSEN	= 1 << 2,	/* included, or a directory that leads to what is */
	MARK_MINE	= 1 << 3,	/* this shard's */
	MARK_VISITED	= 1 << 4,	/* a directory in which this shard has work */
	MARK_PRESENT	= 1 << 5,	/* DIR has something of that name */
	MARK_CURRENT	= 1 << 6,	/* and it is up to date */
	MARK_MOUNTED	= 1 << 7,	/* a directory on a mount below DIR */
	MARK_DIRTY	= 1 << 8,	/* a directory whose attributes are to be set */
	MARK_RESUMES	= 1 << 9,
	MARK_WRITTEN	= 1 << 10,	/* this run gave it its name */
	MARK_FAILED	= 1 << 11,	/* it is not delivered */
	MARK_BLAMED	= 1 << 12,	/* it counts as a failure */
	MARK_ALIKE	= 1 << 13,	/* DIR's file has, or had, the right size and time */
	MARK_SUSPECT	= 1 << 14,	/* it is current only once it has been compared */
	MARK_DIFFERS	= 1 << 15,	/* DIR's file was found to differ from the source's */
	MARK_MENDS	= 1 << 16,	/* its mode, owner, ACLs or xattrs are to be set in place */
	MARK_SHARED	= 1 << 17,	/* DIR's file had other names */
	MARK_COPY	= 1 << 18,	/* a hard link at the source, but a copy in DIR */
	MARK_FILLED	= 1 << 19,	/* a directory with more than directories below it */
	MARK_DOUBTFUL	= 1 << 20,	/* a directory whose mount may be missing at the source */
	MARK_OUTDATED	= 1 << 21,	/* the source's file has changed since the export */

	/* These describe the file system that it is on. */
	MARK_FS_FSYNC	= 1 << 22,	/* syncfs() is no barrier there */
	MARK_FS_FOREIGN	= 1 << 23,	/* it may keep neither modes nor inode numbers */
	MARK_FS_FAT	= 1 << 24,	/* it keeps neither, and no ctime */
	MARK_FS		= MARK_FS_FSYNC | MARK_FS_FOREIGN | MARK_FS_FAT,
};

/* An entry's key in the record, and how it was last seen in DIR. */
struct fetch_state {
	uint64_t key, shape, seal;
};

/* A name in DIR that --delete is to remove. */
struct fetch_stranger {
	uint32_t directory;
	uint32_t blocks;	/* the entry that cannot be made while it is there; or 0 */
	bool is_directory;
	char *name;
};

struct fetch_failure {
	char *path, *reason;
	int code;
};

/* A large file that an earlier run began. */
struct fetch_resume {
	uint32_t entry;
	uint64_t flushed;
};

struct fetch_system {
	dev_t dev;
	int fd;
	unsigned int marks;
	struct durable *durable;
};

/* A directory of the source, where that is on this host. */
struct fetch_place {
	uint64_t device, inode;
	uint32_t entry;
};

struct fetch {
	struct job job;
	struct fetch_options options;	/* all but the options are zero to begin with */
	struct endpoint *src, *dst;
	int root;			/* DIR; -1 if a dry run found none */
	struct user user;
	struct dataset_footer footer;
	void *index;
	struct dataset_entry *entries;
	uint32_t *ends;			/* for each entry, the first that is not below it */
	atomic_uint *marks;
	struct fetch_state *states;
	struct replica record;
	char *record_path, *real_path;	/* the record's, and DIR's through no symlink */
	struct strlist withheld;	/* the export's own --exclude patterns */
	atomic_bool *included;		/* for each --include, whether it has matched anything */
	struct fetch_place *places;	/* sorted; none if the source is on another host */
	size_t place_count;
	char *source_path;		/* the exported directory, if it is found on this host */
	int watcher;			/* inotify, for the large temporaries; or -1 */
	int zeroes;			/* a file with what a check sector is to hold */
	bool planned;			/* DIR has been surveyed, and nothing was refused */
	bool over_limit;		/* of --max-delete */
	bool pruned;			/* all that --delete is to remove has been */
	bool widened;			/* this shard has taken on the whole tree */
	uint32_t group;			/* the same for all shards of one fetch */
	uint32_t nonce;			/* this run's alone */
	struct fetch_flow *flow;
	bool cut_off;			/* reads failed while the connection was down */
	bool fed;			/* the flow works for the current attempt */

	atomic_bool stopping;		/* no more work is to be begun */
	atomic_bool changed;		/* something in DIR was */
	atomic_bool masked;		/* a new file may not get the mode that is asked for */
	atomic_ullong files[JOB_FILES];
	atomic_ullong total;		/* bytes */
	atomic_ullong to_delete;	/* names, as the survey has counted them */
	pthread_mutex_t making[16];	/* by entry: one thread at a time makes a directory */

	pthread_mutex_t lock;		/* innermost; for all below */
	struct error fatal;		/* what ends the whole job; and all warnings */
	struct fetch_failure *failures;
	size_t failure_count;
	struct strlist doomed;		/* what a dry run would delete */
	struct fetch_stranger *strangers;
	size_t stranger_count;
	struct fetch_resume *resumes;
	size_t resume_count;

	pthread_mutex_t systems_lock;	/* for adding one */
	struct fetch_system systems[FETCH_SYSTEMS_MAX];
	atomic_uint system_count;	/* those counted may be read without the lock */
};

static inline struct fetch *fetch_of(struct job *job)
{
	return (struct fetch *)job;
}

extern const struct job_kind fetch_job;

int fetch_check_options(const struct fetch *fetch, struct error *err);
int fetch_run(struct fetch *fetch, struct out *out, struct error *err);

/* Reads the index, and makes DIR if it is missing. Close @fetch in either case. */
int fetch_open(struct fetch *fetch, struct error *err);
/* In place of a job: marks and counts what one would do. Ends once @cancel_fd can be read. */
int fetch_dry_run(struct fetch *fetch, int cancel_fd, struct error *err);
/* Once the threads have ended: passes on the warnings, and returns the failure if any. */
int fetch_result(struct fetch *fetch, struct error *err);
void fetch_close(struct fetch *fetch);

/* The steps of fetch_open(). */
int fetch_read_index(struct fetch *fetch, struct error *err);
void fetch_select(struct fetch *fetch);
/* Fails if an --include has matched nothing so far. */
int fetch_check_includes(const struct fetch *fetch, struct error *err);
/* Whether an --include matches @path, which each one that does remembers. */
bool fetch_includes(const struct fetch *fetch, const char *path, bool directory);
/* Makes every chosen entry this shard's, and forgets what was found in DIR. */
void fetch_widen(struct fetch *fetch);
/* Turns a hard link into a file of its own. */
void fetch_unlink_entry(struct fetch *fetch, uint32_t link);

/* Whether this shard has to deliver the entry, and whether it has yet to. */
bool fetch_is_due(const struct fetch *fetch, uint32_t entry);
bool fetch_is_wanted(const struct fetch *fetch, uint32_t entry);
/* Once DIR has been surveyed: counts the work. */
void fetch_tally(struct fetch *fetch);
/* Adds an entry that has turned out not to be up to date. */
void fetch_want_after_all(struct fetch *fetch, uint32_t entry);

/* Gives the thread --user's rights to files, if there is one, and takes them back. */
int fetch_enter(const struct fetch *fetch, struct user *before, struct error *err);
void fetch_leave(const struct fetch *fetch, struct user *before);

static inline bool fetch_has(const struct fetch *fetch, uint32_t entry, unsigned int marks)
{
	return (fetch->marks[entry] & marks) == marks;
}

static inline void fetch_mark(struct fetch *fetch, uint32_t entry, unsigned int marks)
{
	if (!fetch_has(fetch, entry, marks))
		fetch->marks[entry] |= marks;
}

#endif
