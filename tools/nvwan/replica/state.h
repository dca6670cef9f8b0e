/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A fetch brings a directory up to date with a dataset. That directory is called DIR throughout,
 * and an entry is known by its number in the dataset's index. Entry 0 is DIR itself.
 */
#ifndef REPLICA_STATE_H
#define REPLICA_STATE_H

#include <pthread.h>
#include <stdatomic.h>

#include "dataset/index.h"
#include "dataset/probe.h"
#include "dataset/sum_cache.h"
#include "job/durable.h"
#include "job/job.h"
#include "lib/user.h"
#include "replica/record.h"

#define FETCH_SHARDS_MAX	65536
/* This many failures, and as many warnings, are listed by name. Further failures are counted. */
#define FETCH_NAMED_MAX		1000
#define FETCH_FS_MAX		16
/* The least number of open files that a fetch needs, and the most that it has a use for. */
#define FETCH_FILES_MIN		192
#define FETCH_FILES_MAX		32768
/* Reads fail a few round trips before a namespace's disk goes. */
#define FETCH_REMOVAL_USEC	(3 * USEC_PER_SEC)

struct fetch_pool;

struct fetch_options {
	struct strlist include, exclude;
	uint32_t shard, shards;		/* from 0; at least 1 */
	const char *user;		/* or NULL */
	uint64_t max_delete;		/* OPTION_UNSET for no limit */
	bool delete, force, owners, set_id, devices;
	const char *files_from;		/* or NULL */
	struct strlist names;		/* from that file, once fetch_prepare() has read it */
	bool names_are_lines;
	const char *manifest;		/* or NULL */
	char *manifest_path;		/* absolute, from fetch_prepare() */
	enum sum_algorithm checksums;	/* for the manifest; SUM_NONE for the source's */
	/* These are for the cycles of --follow. */
	bool defers;			/* a file that is changing waits, and is no failure */
	bool verified;			/* --verify spares the files that are up to date */
	bool known;			/* an earlier cycle has left a record of DIR */
	/* These are for a sync. */
	bool keeps_root;		/* DIR keeps its own attributes */
	bool must_exist;		/* DIR is not to be made */
	struct buffer *manifest_text;	/* takes the manifest in place of a file; or NULL */
	const char *source_directory;	/* its path, should it be on this host; or NULL */
};

/* What is known of an entry. */
enum fetch_mark {
	MARK_EXCLUDED		= 1 << 0,
	MARK_INCLUDED		= 1 << 1,	/* by itself, by a parent, or with no --include */
	MARK_CHOSEN		= 1 << 2,	/* included, or a directory above what is */
	MARK_MINE		= 1 << 3,	/* it belongs to this shard */
	MARK_VISITED		= 1 << 4,	/* a directory in which this shard has work */
	MARK_PRESENT		= 1 << 5,	/* DIR has something of that name */
	MARK_CURRENT		= 1 << 6,	/* what DIR has is up to date */
	MARK_MOUNTED		= 1 << 7,	/* a directory on a mount below DIR */
	MARK_DIRTY		= 1 << 8,	/* a directory whose attributes are to be set */
	MARK_RESUMES		= 1 << 9,	/* it is in fetch->resumes */
	MARK_WRITTEN		= 1 << 10,	/* this run gave it its name */
	MARK_FAILED		= 1 << 11,	/* it is not delivered */
	MARK_HAS_ERROR		= 1 << 12,	/* an error is counted for it */
	MARK_ALIKE		= 1 << 13,	/* DIR's file had the right size and time */
	MARK_SUSPECT		= 1 << 14,	/* it is current only once it has been compared */
	MARK_DIFFERS		= 1 << 15,	/* DIR's file differed from the source's */
	MARK_MENDS		= 1 << 16,	/* its attributes are to be set in place */
	MARK_LINKED		= 1 << 17,	/* DIR's file had other hard links */
	MARK_COPY		= 1 << 18,	/* a hard link at the source, but a copy in DIR */
	MARK_HAS_FILES		= 1 << 19,	/* a directory with a non-directory below it */
	MARK_UNSURE_MOUNT	= 1 << 20,	/* a directory whose mount the source may lack */
	MARK_OUTDATED		= 1 << 21,	/* its temporary is of no use to a later run */

	/* These describe the file system in DIR that the entry is on. */
	MARK_FS_FSYNC		= 1 << 22,	/* syncfs() may not reach the drive */
	MARK_FS_NONPOSIX	= 1 << 23,	/* it may keep neither modes nor inode numbers */
	MARK_FS_FAT		= 1 << 24,	/* it keeps neither, and no ctime */
	MARK_FS			= MARK_FS_FSYNC | MARK_FS_NONPOSIX | MARK_FS_FAT,

	MARK_NAMED		= 1 << 25,	/* by --files-from */
	MARK_DEFERRED		= 1 << 26,	/* it has not failed, but waits for a later cycle */
	MARK_REUSES		= 1 << 27,	/* it is in fetch->donors */
	MARK_UNPROVEN		= 1 << 28,	/* only its checksum can vouch for what it reuses */
	MARK_SUMMED		= 1 << 29,	/* fetch->sums has its checksum */
};

/* An entry's key in the history, and the hashes of how it was last seen in DIR. */
struct fetch_state {
	uint64_t key, stat_hash, ctime_hash;
};

/* A name in DIR that --delete is to remove. */
struct fetch_deletion {
	uint32_t directory;
	uint32_t blocks;	/* the entry that cannot be made while it is there; or 0 */
	bool is_directory;
	char *name;
};

struct fetch_failure {
	char *path, *reason;
	int code;
};

/* A large file whose temporary from an earlier run is continued. */
struct fetch_resume {
	uint32_t entry;
	uint64_t flushed;
};

/* A file in DIR that has all of an entry's contents, or may have their start. */
struct fetch_donor {
	uint64_t entry;
	char *path;		/* below DIR */
	uint64_t key;		/* of that path in the history */
	uint64_t inode, size;
	struct timespec ctime;
	bool exact;		/* the record vouches for it */
	bool elsewhere;		/* it does not have the entry's own name */
	bool moves;		/* --delete would remove it */
};

/* A file in DIR that seems up to date, and has several names. */
struct fetch_linked {
	uint64_t inode_hash;
	uint32_t entry;
};

/* A file system that DIR, or a directory below it, is on. */
struct fetch_filesystem {
	dev_t dev;
	int fd;
	unsigned int marks;
	struct durable *durable;
};

/* A directory of the source. These are known only if the source is on this host. */
struct fetch_source_dir {
	uint64_t device, inode;
	uint32_t entry;
};

/* The state of one run. All but the options are zero to begin with. */
struct fetch {
	struct job job;
	struct fetch_options options;
	struct endpoint *src, *dst;
	char source_uuid[FABRIC_UUID_SIZE];	/* of its generation; it outlasts the ends */
	struct generation taken;		/* the last that its series has begun on */
	int root;			/* DIR; -1 if a dry run found none */
	struct user user;
	struct dataset_footer footer;
	void *index;
	struct dataset_entry *entries;
	uint32_t *ends;			/* for each entry, the first that is not below it */
	atomic_uint *marks;
	struct fetch_state *states;
	struct replica history;
	char *history_path, *real_path;	/* real_path is DIR's, through no symlink */
	struct strlist withheld;	/* the export's own --exclude patterns */
	atomic_bool *included;		/* for each --include, whether it has matched anything */
	struct fetch_source_dir *source_dirs;	/* sorted; none if the source is on another host */
	size_t source_dir_count;
	char *source_path;		/* the exported directory, if it is found on this host */
	int watcher;			/* inotify, for the large temporaries; or -1 */
	int zeroes;			/* a file with what a check sector is to hold */
	bool planned;			/* DIR has been scanned, and nothing was refused */
	bool over_limit;		/* --max-delete was exceeded */
	bool pruned;			/* --delete has removed all that it should */
	bool widened;			/* this shard has taken on the whole tree */
	uint32_t group;			/* the same for all shards of one fetch */
	uint32_t nonce;			/* random, to tell this run's temporaries apart */
	struct fetch_pool *pool;
	bool cut_off;			/* reads failed while the connection was down */
	bool fed;			/* the pool was started for the current attempt */
	struct probe pin;
	uint64_t pinned_at;		/* when the source was last told of this reader */
	struct fetch_donor *donors;	/* by entry */
	size_t donor_count;
	uint64_t to_move;		/* the names in @to_delete that are renamed instead */
	bool withholds_deletions;
	uint8_t *sums;			/* for the manifest, of each entry; or NULL */
	struct sum_cache sum_cache;

	atomic_bool stopping;		/* no more work is to be begun */
	atomic_bool changed;		/* this run changes something in DIR */
	atomic_bool needs_chmod;	/* a umask or an ACL may alter a new file's mode */
	atomic_ullong files[JOB_FILES];
	atomic_ullong total;		/* bytes */
	atomic_ullong to_delete;	/* names, as the scan has counted them */
	atomic_ullong replaced;		/* bytes of storage that outdated files take */
	atomic_ullong checked;		/* bytes that --verify has read for checksums */
	atomic_uint local_work;		/* threads that copy or checksum files in DIR */
	pthread_mutex_t mkdir_locks[16];	/* so that only one thread makes a directory */

	pthread_mutex_t lock;		/* for the fields below; no lock nests in it */
	struct error fatal;		/* what ends the whole job; and all warnings */
	struct fetch_failure *failures;
	size_t failure_count;
	struct strlist would_delete;	/* the paths that a dry run lists */
	struct fetch_deletion *deletions;
	size_t deletion_count;
	struct fetch_resume *resumes;
	size_t resume_count;
	struct replica gone;		/* the keys of what a filtered run has removed */
	struct fetch_linked *linked;
	size_t linked_count;

	pthread_mutex_t fs_lock;	/* for adding a file system */
	struct fetch_filesystem filesystems[FETCH_FS_MAX];
	atomic_uint fs_count;		/* this many may be read without the lock */
};

static inline struct fetch *fetch_of(struct job *job)
{
	return (struct fetch *)job;
}

/* overlap.c: keeps a fetch out of its own source, where that is on this host. */

/* Refuses a DIR that is the source, is in it, or holds it. Call it before DIR is made. */
int overlap_check(struct fetch *fetch, struct error *err);
/* Ends the job, and returns true, if a directory below DIR is the source's, as by a bind mount. */
bool overlap_refuses(struct fetch *fetch, const struct stat *st);

/* These give the thread --user's rights to files, if that was given, and take them back. */
static inline int fetch_user_enter(const struct fetch *fetch, struct user *before,
				   struct error *err)
{
	return fetch->options.user ? user_enter(&fetch->user, before, err) : 0;
}

static inline void fetch_user_leave(const struct fetch *fetch, struct user *before)
{
	if (fetch->options.user)
		user_leave(before);
}

/* Whether the source is a URL that means whichever generation is current. */
static inline bool fetch_takes_any_generation(const struct fetch *fetch)
{
	return *fetch->src->generation.uuid && !fetch->src->url->nsid;
}

/* Whether only what --include or --files-from gives is fetched. */
static inline bool fetch_picks(const struct fetch_options *options)
{
	return options->include.count || options->names.count;
}

static inline bool fetch_is_filtered(const struct fetch_options *options)
{
	return fetch_picks(options) || options->exclude.count;
}

static inline bool fetch_has(const struct fetch *fetch, uint32_t entry, unsigned int marks)
{
	return (fetch->marks[entry] & marks) == marks;
}

/* Whether a directory is to get the attributes that it has at the source. */
static inline bool fetch_shapes(const struct fetch *fetch, uint32_t directory)
{
	return fetch_has(fetch, directory, MARK_CHOSEN) &&
	       (directory || !fetch->options.keeps_root);
}

static inline void fetch_mark(struct fetch *fetch, uint32_t entry, unsigned int marks)
{
	if (!fetch_has(fetch, entry, marks))
		fetch->marks[entry] |= marks;
}

#endif
