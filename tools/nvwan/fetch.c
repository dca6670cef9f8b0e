// SPDX-License-Identifier: GPL-2.0
/* Opens and checks the two ends of a fetch. */
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/random.h>
#include <unistd.h>
#include <zlib.h>

#include "copy_plan.h"
#include "copy_remote.h"
#include "fetch_flow.h"
#include "fetch_notes.h"
#include "operand.h"

int fetch_enter(const struct fetch *fetch, struct user *before, struct error *err)
{
	return fetch->options.user ? user_enter(&fetch->user, before, err) : 0;
}

void fetch_leave(const struct fetch *fetch, struct user *before)
{
	if (fetch->options.user)
		user_leave(before);
}

static bool others_lock(int fd, off_t start, off_t length)
{
	struct flock lock = { .l_type = F_WRLCK, .l_start = start, .l_len = length };

	return !fcntl(fd, F_OFD_GETLK, &lock) && lock.l_type != F_UNLCK;
}

/*
 * Only the other shards of this fetch may share DIR. A directory takes only read
 * locks, so each run locks its own byte and then looks for those of others. The
 * job keeps the lock until it has drained. A file system without locks lets it pass.
 */
static int claim_root(const struct fetch *fetch, struct error *err)
{
	off_t first = (fetch->group + 1LL) * FETCH_SHARDS_MAX, own = first + fetch->options.shard;
	struct flock lock = { .l_type = F_RDLCK, .l_start = own, .l_len = 1 };

	fcntl(fetch->root, F_OFD_SETLK, &lock);
	if (others_lock(fetch->root, 0, first) || others_lock(fetch->root, own, 1) ||
	    others_lock(fetch->root, first + FETCH_SHARDS_MAX, 0))
		return error_set(err, -EBUSY, "destination %s is in use by another fetch%s",
				 fetch->plan->dst.name, fetch->options.shards == 1 ? "" :
				 ": the same shard, or one of another generation or count");
	return 0;
}

static int open_root(struct fetch *fetch, struct error *err)
{
	struct copy_end *dst = &fetch->plan->dst;
	int flags = O_RDONLY | O_DIRECTORY | O_CLOEXEC;

	dst->fd = operand_open(dst->path, flags, 0);
	if (dst->fd < 0 && errno == ENOENT) {
		if (fetch->options.dry_run)
			return 0;
		if (operand_mkdir(dst->path, 0700) && errno != EEXIST)
			return error_sys(err, -errno, "cannot create %s", dst->name);
		dst->fd = operand_open(dst->path, flags, 0);
	}
	if (dst->fd < 0 || fstat(dst->fd, &dst->st))
		return error_sys(err, -errno, "cannot open destination %s", dst->name);
	fetch->root = dst->fd;
	fetch->systems[fetch->system_count++] = (struct fetch_system){ dst->st.st_dev, dst->fd };
	return fetch->options.dry_run ? 0 : claim_root(fetch, err);
}

static int open_destination(struct fetch *fetch, struct error *err)
{
	struct user before;
	int ret = fetch_enter(fetch, &before, err);

	if (ret)
		return ret;
	ret = open_root(fetch, err);
	fetch_leave(fetch, &before);
	if (!ret)
		copy_remote_place(&fetch->plan->dst);
	return ret;
}

static int check_complete(const struct fetch *fetch, struct error *err)
{
	const char *name = fetch->plan->src.name;

	if (!fetch->footer.incomplete)
		return 0;
	if (fetch->options.delete)
		return error_set(err, -ENODATA,
				 "--delete is refused: the export of %s is incomplete", name);
	error_warn(err, "the export of %s is incomplete: part of its tree was unreadable", name);
	return 0;
}

int fetch_open(struct fetch *fetch, struct copy_plan *plan, struct error *err)
{
	const struct fetch_options *options = &fetch->options;
	int ret;

	fetch->plan = plan;
	fetch->root = -1;
	pthread_mutex_init(&fetch->lock, NULL);
	if (getrandom(&fetch->nonce, sizeof(fetch->nonce), 0) < 0)
		return error_sys(err, -errno, "cannot get a random number");
	ret = (options->user ? user_find(options->user, &fetch->user, err) : 0) ?:
	      copy_open_dataset(&plan->src, err) ?: fetch_read_index(fetch, err) ?:
	      check_complete(fetch, err);
	if (ret)
		return ret;
	fetch->group = crc32(fetch->footer.index_crc, (const void *)&options->shards,
			     sizeof(options->shards));
	fetch_select(fetch);
	return fetch_flow_new(fetch, err) ?: open_destination(fetch, err);
}

int fetch_dry_run(struct fetch *fetch, int cancel_fd, struct error *err)
{
	int ret = fetch_flow_start(fetch, NULL, 0, err);

	while (!ret && !fetch_flow_await(fetch, 100 * USEC_PER_MSEC))
		ret = copy_check_cancel(cancel_fd, err);
	fetch_flow_stop(fetch);
	return ret ?: fetch_verdict(fetch, err);
}

void fetch_close(struct fetch *fetch)
{
	fetch_flow_free(fetch);
	for (size_t i = 0; i < fetch->failure_count; i++) {
		free(fetch->failures[i].path);
		free(fetch->failures[i].reason);
	}
	/* The first is DIR, which the plan owns. */
	while (fetch->system_count > 1)
		close(fetch->systems[--fetch->system_count].fd);
	free(fetch->failures);
	free(fetch->resumes);
	free(fetch->marks);
	free(fetch->ends);
	free(fetch->entries);
	free(fetch->index);
	strlist_free(&fetch->doomed);
	error_free(&fetch->fatal);
	user_free(&fetch->user);
}
