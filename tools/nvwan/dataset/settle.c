// SPDX-License-Identifier: GPL-2.0
/*
 * Makes sure that any later change of a file will show in its times. That holds once the file
 * system's clock has moved past the ctime and the file then has no writer, because each later
 * writer sets a new time. Such a file has settled.
 */
#include <errno.h>
#include <fcntl.h>
#include <linux/fs.h>
#include <signal.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "dataset/inspect.h"

#define NSEC_PER_USEC	1000
/* A file that changes during each of this many waits counts as busy. */
#define WAITS_MAX	2
/* How far a file server's clock may be from ours, in seconds, and its longest jiffy. */
#define SKEW_MAX	5
#define JIFFY_MAX_NS	20000000
/* An attribute holds less than 64 KiB. */
#define NAMES_BYTES	32768

/* The files of one request. */
struct state_request {
	struct walk_entry **files;
	size_t count;
};

/* Sends an empty INSPECT, which a current module finds invalid and an old one does not know. */
bool settle_module_is_old(struct netlink *nl)
{
	struct error answer = {};
	int ret = netlink_request(nl, netlink_message(nl, NVWAN_DATASET_CMD_INSPECT, 0), NULL, NULL,
				  "cannot look for writers", &answer);

	error_free(&answer);
	return ret == -EOPNOTSUPP;
}

int settle_open(struct netlink *nl, struct error *err)
{
	int ret = netlink_open(nl, NVWAN_DATASET_FAMILY_NAME, NVWAN_DATASET_FAMILY_VERSION, err);

	if (!ret && settle_module_is_old(nl))
		netlink_close(nl);
	return ret;
}

/*
 * Stands in for INSPECT after an upgrade, when the old module stays until the next boot. A file
 * system that gives out inode generations also has lasting times, and refuses a read lease while a
 * file has a writer.
 */
static void ask_without_module(struct walk_entry *file)
{
	int fd = open(file->name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
	union {
		long room;
		uint32_t value;
	} generation = {};

	file->unguarded = true;
	/* A writer that breaks the lease raises a signal, and SIGURG is ignored by default. */
	file->unsure = fd < 0 || ioctl(fd, FS_IOC_GETVERSION, &generation) ||
		       fcntl(fd, F_SETSIG, SIGURG);
	if (!file->unsure && fcntl(fd, F_SETLEASE, F_RDLCK)) {
		file->flags = errno == EAGAIN ? NVWAN_DATASET_BUSY : 0;
		file->unsure = true;
	}
	file->generation = generation.value;
	if (fd >= 0)
		close(fd);
}

static int take_states(struct nlmsghdr *reply, void *context)
{
	struct nlattr *attrs[NVWAN_DATASET_A_MAX + 1], **states = &attrs[NVWAN_DATASET_A_STATES];
	const struct state_request *request = context;
	struct nvwan_dataset_state state;

	if (netlink_parse(reply, attrs, NVWAN_DATASET_A_MAX) || !*states ||
	    (size_t)nla_len(*states) != request->count * sizeof(state))
		return -EBADMSG;
	for (size_t i = 0; i < request->count; i++) {
		struct walk_entry *file = request->files[i];

		memcpy(&state, (char *)nla_data(*states) + i * sizeof(state), sizeof(state));
		file->generation = state.generation;
		file->version = state.version;
		file->flags = state.flags;
		file->error = state.error;
		/* The file has gone. Another look tells whether something has taken its name. */
		if (state.error == ESTALE) {
			inspect_again(file);
			file->flags = NVWAN_DATASET_BUSY;
		}
	}
	return 0;
}

/* Asks about as many of the files as fit in one request, and returns how many that were. */
static size_t ask_states(struct netlink *nl, int fd, struct walk_entry **files, size_t count)
{
	struct nl_msg *msg = netlink_message(nl, NVWAN_DATASET_CMD_INSPECT, 0);
	struct state_request request = { .files = files };
	char names[NAMES_BYTES + PATH_MAX], *end = names;
	struct error err = {};

	while (request.count < count && end - names < NAMES_BYTES)
		end = (char *)memccpy(end, files[request.count++]->name, '\0', PATH_MAX) ?: end;
	nlmsg_expand(msg, end - names + PATH_MAX);
	nla_put_u32(msg, NVWAN_DATASET_A_SOURCE_FD, fd);
	nla_put(msg, NVWAN_DATASET_A_FILES, end - names, names);
	if (netlink_request(nl, msg, take_states, &request, "", &err))
		for (size_t i = 0; i < request.count; i++)
			files[i]->error = EIO;
	return request.count;
}

/* File systems take their times from this clock. */
static int64_t coarse_now(void)
{
	struct timespec now;

	clock_gettime(CLOCK_REALTIME_COARSE, &now);
	return now.tv_sec * NSEC_PER_SEC + now.tv_nsec;
}

/*
 * Gives the time from which a write will change the file's ctime, or 0 if there is no need to wait.
 * The ctime's trailing zeroes bound the clock's tick. A file server's clock may differ from ours,
 * so there the wait is a full tick from @now.
 */
static int64_t settles_at(const struct walk_entry *file, int64_t now, bool waited_out)
{
	int64_t seconds = now / NSEC_PER_SEC, tick = 1;

	if (file->error || file->flags & (NVWAN_DATASET_BUSY | NVWAN_DATASET_HASHED) ||
	    file->ctime < seconds - SKEW_MAX || file->ctime > seconds + SKEW_MAX || waited_out)
		return 0;
	while (tick < NSEC_PER_SEC && !(file->ctime_ns % (10 * tick)))
		tick *= 10;
	if (file->flags & NVWAN_DATASET_REMOTE)
		return now + tick + JIFFY_MAX_NS;
	return file->ctime * NSEC_PER_SEC + file->ctime_ns + tick;
}

/* The monotonic clock bounds the wait, in case the other one is set back. */
static void wait_until(int64_t until, int64_t now)
{
	uint64_t latest = monotonic_usec() + (until - now + 2 * JIFFY_MAX_NS) / NSEC_PER_USEC;

	while ((now = coarse_now()) < until && monotonic_usec() < latest)
		sleep_usec(MIN(until - now, JIFFY_MAX_NS) / NSEC_PER_USEC + USEC_PER_MSEC);
}

void settle_files(struct netlink *nl, int fd, struct walk_entry *entries, size_t count)
{
	struct walk_entry *files[NVWAN_DATASET_STATES_MAX];
	bool unchanged[NVWAN_DATASET_STATES_MAX] = {};
	size_t left = 0;

	for (size_t i = 0; i < count; i++)
		if (!entries[i].error && S_ISREG(entries[i].mode))
			files[left++] = &entries[i];
	for (int waits = 0; left; waits++) {
		int64_t now = coarse_now(), until = now;
		size_t young = 0;

		for (size_t asked = 0; asked < left;)
			if (nl->sock)
				asked += ask_states(nl, fd, files + asked, left - asked);
			else
				ask_without_module(files[asked++]);
		for (size_t i = 0; i < left; i++) {
			int64_t at = settles_at(files[i], now, unchanged[files[i] - entries]);

			if (at > now && waits == WAITS_MAX) {
				files[i]->flags |= NVWAN_DATASET_BUSY;
			} else if (at > now) {
				files[young++] = files[i];
				until = MAX(until, at);
			}
		}
		wait_until(until, now);
		left = 0;
		for (size_t i = 0; i < young; i++) {
			unchanged[files[i] - entries] = inspect_again(files[i]);
			if (!files[i]->error)
				files[left++] = files[i];
		}
	}
}

uint64_t settle_stamp(const struct walk_entry *file)
{
	const uint64_t identity[] = {
		file->inode, file->generation, file->version, file->size,
		file->ctime, file->ctime_ns, file->mtime, file->mtime_ns,
	};
	uint64_t hash = file->size;

	if (file->flags & NVWAN_DATASET_BUSY || file->unsure)
		return 0;
	if (!(file->flags & NVWAN_DATASET_HASHED))
		return nvwan_dataset_hash(identity, sizeof(identity)) ?: 1;
	for (size_t i = 0; file->extras && i < file->extras->hash_count; i++)
		hash = nvwan_dataset_mix(hash, file->extras->hashes[i]);
	return hash ?: 1;
}
