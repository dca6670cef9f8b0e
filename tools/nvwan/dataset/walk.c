// SPDX-License-Identifier: GPL-2.0
/* Walks an exported tree with several threads, which share its directories in batches. */
#include <errno.h>
#include <pthread.h>
#include <sched.h>
#include <stdlib.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

#include "dataset/walk.h"

/* More threads than CPUs, because most of a cold walk is waiting. */
#define THREADS_PER_CPU	2
#define THREADS_MIN	4
#define THREADS_MAX	32
/* Entries that a thread takes at a time, so that a large directory is shared too. */
#define BATCH		NVWAN_DATASET_STATES_MAX
/* From this size on, reading a file for its checksums is a task that any thread may take. */
#define READ_APART	(4 << 20)

struct walk_read {
	struct walk_directory *directory;
	struct walk_entry *file;
};

struct walker {
	struct walk *walk;
	pthread_t thread;
	struct netlink nl;
	struct list_position position;
	int broken;		/* why this thread can do nothing: a negative errno value, or 0 */
};

struct walk {
	int root;
	const struct excludes *excludes;
	struct checksums *checksums;
	struct walker threads[THREADS_MAX];
	size_t thread_count;

	/* For what follows, and each directory's next, taken, workers and done. */
	pthread_mutex_t lock;
	pthread_cond_t work, awaited_done;
	struct walk_directory *stack;	/* those with work that no thread has taken */
	struct walk_read *reads;	/* likewise; each counts among its directory's workers */
	size_t read_count;
	const struct walk_directory *awaited;
	bool stopping;
};

static struct walk_directory *directory_new(const struct walk_directory *parent,
					    const struct walk_entry *entry)
{
	struct walk_directory *directory = xzalloc(sizeof(*directory));

	directory->parent = parent;
	directory->inode = entry->inode;
	directory->device = entry->device;
	directory->path = parent ? xasprintf("%s%s/", parent->path, entry->name) : xstrdup("");
	directory->depth = parent ? parent->depth + 1 : 0;
	return directory;
}

static void push(struct walk *walk, struct walk_directory *directory)
{
	directory->next = walk->stack;
	walk->stack = directory;
	pthread_cond_signal(&walk->work);
}

/* Under the lock. Leaves the rest of the directory to other threads. */
static size_t take_batch(struct walk *walk, struct walk_directory *directory, size_t *end)
{
	size_t first = directory->taken;

	*end = MIN(first + BATCH, directory->count);
	directory->taken = *end;
	if (*end < directory->count)
		push(walk, directory);
	return first;
}

static void sum_file(struct walk *walk, struct walk_directory *directory, struct walk_entry *file)
{
	struct walk_read *read;

	if (!checksum_plan(walk->checksums, file))
		return;
	if (file->size < READ_APART) {
		checksum_read(walk->checksums, file);
		return;
	}
	pthread_mutex_lock(&walk->lock);
	read = array_append(&walk->reads, &walk->read_count, sizeof(*read));
	*read = (struct walk_read){ directory, file };
	directory->workers++;
	pthread_cond_signal(&walk->work);
	pthread_mutex_unlock(&walk->lock);
}

/* The index refuses what is too deep, so there is no need to go on below that. */
static void inspect_batch(struct walker *walker, struct walk_directory *parent,
			  struct walk_entry *entries, size_t count)
{
	for (struct walk_entry *entry = entries; entry < entries + count; entry++) {
		inspect_entry(entry);
		if (!entry->error && S_ISDIR(entry->mode) && parent->depth < DATASET_DEPTH_MAX)
			entry->directory = directory_new(parent, entry);
	}
	settle_files(&walker->nl, walker->position.fd, entries, count);
	for (struct walk_entry *entry = entries; entry < entries + count; entry++) {
		if (!entry->error && S_ISREG(entry->mode))
			inspect_contents(entry);
		if (!entry->error && S_ISREG(entry->mode))
			sum_file(walker->walk, parent, entry);
	}
}

/* Under the lock. The first subdirectory ends up on top. */
static void end_batch(struct walk *walk, struct walk_directory *directory, size_t first, size_t end)
{
	while (end-- > first)
		if (directory->entries[end].directory)
			push(walk, directory->entries[end].directory);
	if (--directory->workers || directory->taken < directory->count)
		return;
	directory->done = true;
	if (walk->awaited == directory)
		pthread_cond_signal(&walk->awaited_done);
}

/* Under the lock, which it drops meanwhile. */
static void work_on(struct walker *walker, struct walk_directory *directory)
{
	struct walk *walk = walker->walk;
	bool listed = directory->listed;
	size_t first = 0, end = 0;
	int fd;

	directory->workers++;
	if (listed)
		first = take_batch(walk, directory, &end);
	pthread_mutex_unlock(&walk->lock);

	fd = walker->broken ?: list_enter(walk->root, directory, &walker->position);
	if (!listed) {
		if (fd < 0)
			directory->error = -fd;
		else
			list_names(fd, walk->excludes, directory);
		pthread_mutex_lock(&walk->lock);
		directory->listed = true;
		first = take_batch(walk, directory, &end);
		pthread_mutex_unlock(&walk->lock);
	}
	if (fd >= 0)
		inspect_batch(walker, directory, directory->entries + first, end - first);
	for (size_t i = first; fd < 0 && i < end; i++)
		directory->entries[i].error = -fd;

	pthread_mutex_lock(&walk->lock);
	end_batch(walk, directory, first, end);
}

/* Under the lock, which it drops meanwhile. */
static void read_file(struct walker *walker, struct walk_read read)
{
	struct walk *walk = walker->walk;
	int fd;

	pthread_mutex_unlock(&walk->lock);
	fd = walker->broken ?: list_enter(walk->root, read.directory, &walker->position);
	if (fd < 0)
		read.file->error = -fd;
	else
		checksum_read(walk->checksums, read.file);
	pthread_mutex_lock(&walk->lock);
	end_batch(walk, read.directory, 0, 0);
}

/* The calls for xattrs take no directory, so each thread has a working directory of its own. */
static void *work(void *context)
{
	struct walker *walker = context;
	struct walk *walk = walker->walk;

	walker->broken = unshare(CLONE_FS) ? -errno : 0;
	pthread_mutex_lock(&walk->lock);
	while (!walk->stopping) {
		struct walk_directory *directory = walk->stack;

		if (walk->read_count) {
			read_file(walker, walk->reads[--walk->read_count]);
		} else if (directory) {
			walk->stack = directory->next;
			work_on(walker, directory);
		} else {
			pthread_cond_wait(&walk->work, &walk->lock);
		}
	}
	pthread_mutex_unlock(&walk->lock);
	list_leave(&walker->position);
	netlink_close(&walker->nl);
	return NULL;
}

static int start_thread(struct walk *walk, struct error *err)
{
	struct walker *walker = &walk->threads[walk->thread_count];
	int ret = settle_open(&walker->nl, err);

	if (ret)
		return ret;
	walker->walk = walk;
	ret = pthread_create(&walker->thread, NULL, work, walker);
	if (ret) {
		netlink_close(&walker->nl);
		return error_sys(err, -ret, "cannot start a thread");
	}
	walk->thread_count++;
	return 0;
}

int walk_start(int root, const struct excludes *excludes, struct checksums *checksums,
	       struct walk_entry *top, struct walk **started, struct error *err)
{
	size_t wanted = THREADS_PER_CPU * MAX(sysconf(_SC_NPROCESSORS_ONLN), 1);
	struct walk *walk = xzalloc(sizeof(*walk));
	int ret = 0;

	*top = (struct walk_entry){ .name = "" };
	inspect_directory(root, top);
	top->directory = directory_new(NULL, top);
	*walk = (struct walk){
		.root = root,
		.excludes = excludes,
		.checksums = checksums,
		.lock = PTHREAD_MUTEX_INITIALIZER,
		.work = PTHREAD_COND_INITIALIZER,
		.awaited_done = PTHREAD_COND_INITIALIZER,
		.stack = top->directory,
	};
	wanted = MIN(MAX(wanted, THREADS_MIN), THREADS_MAX);
	while (!ret && walk->thread_count < wanted)
		ret = start_thread(walk, err);
	if (!walk->thread_count) {
		walk_entry_free(top);
		free(walk);
		return ret;
	}
	error_clear(err);
	*started = walk;
	return 0;
}

void walk_wait(struct walk *walk, struct walk_directory *directory)
{
	pthread_mutex_lock(&walk->lock);
	walk->awaited = directory;
	while (!directory->done)
		pthread_cond_wait(&walk->awaited_done, &walk->lock);
	walk->awaited = NULL;
	pthread_mutex_unlock(&walk->lock);
}

void walk_stop(struct walk *walk)
{
	pthread_mutex_lock(&walk->lock);
	walk->stopping = true;
	pthread_cond_broadcast(&walk->work);
	pthread_mutex_unlock(&walk->lock);
	for (size_t i = 0; i < walk->thread_count; i++)
		pthread_join(walk->threads[i].thread, NULL);
	free(walk->reads);
	free(walk);
}

void walk_entry_free(struct walk_entry *entry)
{
	struct walk_directory *directory = entry->directory;

	inspect_free(entry);
	if (!directory)
		return;
	for (size_t i = 0; i < directory->count; i++)
		walk_entry_free(&directory->entries[i]);
	free(directory->entries);
	free(directory->names);
	free(directory->path);
	free(directory);
	entry->directory = NULL;
}
