// SPDX-License-Identifier: GPL-2.0
/* Opens and checks the source and DIR before any work begins, and frees a fetch afterwards. */
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/inotify.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <unistd.h>
#include <zlib.h>

#include "fetch/fetch.h"
#include "fetch/pool.h"
#include "lib/caller.h"
#include "replica/delete.h"
#include "replica/donors.h"
#include "replica/filesystem.h"
#include "replica/history.h"
#include "replica/manifest.h"
#include "replica/select.h"
#include "replica/shards.h"

/*
 * Locks DIR, which only the other shards of this fetch may share. A directory takes only read
 * locks, so each run locks its own byte and then looks for those of others. The job keeps the lock
 * until it has drained. On a file system without locks, the claim always succeeds.
 */
static int claim_root(const struct fetch *fetch, struct error *err)
{
	off_t first = (fetch->group + 1LL) * FETCH_SHARDS_MAX, own = first + fetch->options.shard;

	file_lock_byte(fetch->root, own, F_RDLCK, false);
	if (tree_is_claimed(fetch->root, 0, first) || tree_is_claimed(fetch->root, own, 1) ||
	    tree_is_claimed(fetch->root, first + FETCH_SHARDS_MAX, 0))
		return error_set(err, -EBUSY, "destination %s is in use by another fetch%s",
				 fetch->dst->name, fetch->options.shards == 1 ? "" :
				 ": the same shard, or one of another generation, count or filter");
	return 0;
}

static int open_root(struct fetch *fetch, struct error *err)
{
	struct endpoint *dst = fetch->dst;
	int flags = O_RDONLY | O_DIRECTORY | O_CLOEXEC, ret;
	bool missing;

	dst->fd = operand_open(dst->path, flags, 0);
	missing = dst->fd < 0 && errno == ENOENT && !fetch->options.must_exist;
	/* With --delete, an --include may be meant for what only DIR still has. */
	if ((missing || !fetch->options.delete || fetch->options.shards > 1) &&
	    fetch_check_includes(fetch, err))
		return err->code;
	if (missing) {
		if (fetch->job.options.dry_run)
			return 0;
		if (operand_mkdir(dst->path, fetch->options.keeps_root ? 0777 : 0700) &&
		    errno != EEXIST)
			return error_sys(err, -errno, "cannot create %s", dst->name);
		dst->fd = operand_open(dst->path, flags, 0);
	}
	if (dst->fd < 0 || fstat(dst->fd, &dst->st))
		return error_sys(err, -errno, "cannot open destination %s", dst->name);
	/* Who may only read DIR must not lock it, nor change its record. */
	if (!fetch->job.options.dry_run && !caller_owns(dst->st.st_uid) &&
	    faccessat(dst->fd, ".", W_OK, AT_EACCESS))
		return error_sys(err, -errno, "cannot write to destination %s", dst->name);
	fetch->root = dst->fd;
	ret = fs_add(fetch, 0, dst->fd, dst->st.st_dev);
	if (!ret && missing)
		ret = fs_flush_root_name(fetch);
	if (ret)
		return error_sys(err, ret, "cannot open destination %s", dst->name);
	return fetch->job.options.dry_run ? 0 : claim_root(fetch, err);
}

static int open_destination(struct fetch *fetch, struct error *err)
{
	struct user before;
	int ret = fetch_user_enter(fetch, &before, err);

	if (ret)
		return ret;
	ret = open_root(fetch, err);
	fetch_user_leave(fetch, &before);
	if (!ret)
		endpoint_find_namespace(fetch->dst);
	return ret;
}

/*
 * The device's name may have passed to another generation before it was opened. And while a host
 * has lost one generation and not yet found the next, an old one looks like the current one.
 */
static int check_generation(struct fetch *fetch, struct error *err)
{
	const struct endpoint *src = fetch->src;

	if (!fetch_takes_any_generation(fetch))
		return 0;
	if (generation_is_at(&src->generation, src->path) &&
	    !(fetch->footer.superseded && generation_supersedes(&fetch->taken, &src->generation))) {
		fetch->taken = src->generation;
		return 0;
	}
	fetch->job.interrupted = true;
	return error_set(err, -EREMOTEIO, "the current generation of %s is gone", src->name);
}

static int check_complete(const struct fetch *fetch, struct error *err)
{
	const char *name = fetch->src->name;

	if (!fetch->footer.incomplete)
		return 0;
	if (fetch->options.delete)
		return error_set(err, -ENODATA,
				 "--delete is refused: the export of %s is incomplete", name);
	error_warn(err, "the export of %s is incomplete: part of its tree was unreadable", name);
	return 0;
}

static uint32_t hash_globs(uint32_t crc, const struct strlist *globs, const char *kind)
{
	for (size_t i = 0; i < globs->count; i++)
		crc = crc32(crc32(crc, (const void *)kind, 1), (const void *)globs->item[i],
			    strlen(globs->item[i]) + 1);
	return crc;
}

/* Shards are of one group if they have the same index, number of shards and filters. */
static uint32_t group_of(const struct fetch *fetch)
{
	const struct fetch_options *options = &fetch->options;
	uint32_t crc = crc32(fetch->footer.index_crc, (const void *)&options->shards,
			     sizeof(options->shards));

	crc = hash_globs(crc, &options->names, "=");
	return hash_globs(hash_globs(crc, &options->include, "+"), &options->exclude, "-");
}

/* A hard link that an earlier run had to deliver as a copy stays a copy. */
static void restore_link_copies(struct fetch *fetch)
{
	for (uint32_t i = 1; i < fetch->footer.entries; i++)
		if (fetch->entries[i].type == DATASET_HARDLINK && fetch_is_due(fetch, i) &&
		    history_is_copy(fetch, i))
			fetch_link_to_copy(fetch, i);
}

void fetch_init(struct fetch *fetch)
{
	fetch->root = -1;
	fetch->watcher = -1;
	fetch->zeroes = -1;
	pthread_mutex_init(&fetch->lock, NULL);
	pthread_mutex_init(&fetch->fs_lock, NULL);
	for (size_t i = 0; i < ARRAY_SIZE(fetch->mkdir_locks); i++)
		pthread_mutex_init(&fetch->mkdir_locks[i], NULL);
}

int fetch_open(struct fetch *fetch, struct error *err)
{
	const struct fetch_options *options = &fetch->options;
	int ret;

	fetch->watcher = inotify_init1(IN_CLOEXEC);
	fetch->zeroes = memfd_create("zeroes", MFD_CLOEXEC);
	if (fetch->zeroes < 0 || ftruncate(fetch->zeroes, DATASET_SECTOR))
		return error_sys(err, -errno, "cannot make a file in memory");
	if (getrandom(&fetch->nonce, sizeof(fetch->nonce), 0) < 0)
		return error_sys(err, -errno, "cannot get a random number");
	ret = (options->user ? caller_find_user(options->user, &fetch->user, err) : 0) ?:
	      fetch_read_index(fetch, err) ?: check_generation(fetch, err) ?:
	      check_complete(fetch, err);
	if (ret)
		return ret;
	fetch->options.keeps_root |= fetch->footer.one_file;
	if (options->keeps_root && options->delete)
		return error_set(err, -ENOTDIR,
				 "--delete needs a directory, and the source is a file");
	fetch->group = group_of(fetch);
	fetch->withheld = dataset_excludes(&fetch->footer, fetch->index);
	ret = fetch_select(fetch, err) ?: shards_check(fetch, err) ?: overlap_check(fetch, err) ?:
	      fetch_pool_new(fetch, err) ?: open_destination(fetch, err) ?:
	      history_open(fetch, err);
	if (ret)
		return ret;
	if (options->known && !fetch->history.exists)
		return error_set(err, -ENOMEDIUM, "destination %s is now another directory: %s",
				 fetch->dst->name, "mount its file system again, or start anew");
	manifest_open(fetch);
	restore_link_copies(fetch);
	return extraneous_check_mounts(fetch, err);
}

void fetch_close(struct fetch *fetch)
{
	fetch_pool_free(fetch);
	probe_end(&fetch->pin);
	for (size_t i = 0; i < fetch->failure_count; i++) {
		free(fetch->failures[i].path);
		free(fetch->failures[i].reason);
	}
	if (fetch->zeroes >= 0)
		close(fetch->zeroes);
	if (fetch->watcher >= 0)
		close(fetch->watcher);
	extraneous_clear(fetch);
	fs_close_all(fetch);
	history_close(fetch);
	manifest_close(fetch);
	donors_free(fetch);
	free(fetch->linked);
	free(fetch->source_dirs);
	free(fetch->source_path);
	free(fetch->included);
	free(fetch->failures);
	free(fetch->resumes);
	free(fetch->marks);
	free(fetch->ends);
	free(fetch->entries);
	free(fetch->index);
	strlist_free(&fetch->withheld);
	strlist_free(&fetch->would_delete);
	error_free(&fetch->fatal);
	user_free(&fetch->user);
}
