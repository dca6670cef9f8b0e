// SPDX-License-Identifier: GPL-2.0
/* Finds the processes that write to a pipe, and those that write to theirs, and judges them. */
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/wait.h>
#include <uapi/nvwan_copy.h>
#include <unistd.h>

#include "lib/file.h"
#include "lib/sysfs.h"
#include "stream/producers.h"

/* Some programs close their output first, and fail after that. */
#define EXIT_TIME	USEC_PER_SEC
/* An ancestor is more likely to be waiting for this process. */
#define ANCESTOR_TIME	(USEC_PER_SEC / 10)
#define ANONYMOUS	"pipe:"

struct producer {
	pid_t pid, parent;
	int index;		/* in the tap */
	char name[32];
	bool is_direct;		/* it has the pipe itself */
	bool is_ancestor;	/* of this process; a shell has the pipe only for a moment */
};

/* A descriptor for writing to a pipe. */
struct writer {
	pid_t pid;
	char *pipe;
};

struct survey {
	const char *ours;
	struct writer *item;
	size_t count;
	pid_t pid;
	int directory;
};

static bool read_link(int directory, const char *name, char target[PATH_MAX])
{
	ssize_t length = readlinkat(directory, name, target, PATH_MAX - 1);

	target[length > 0 ? length : 0] = '\0';
	return length > 0;
}

/* Following a link could wait for a dead file server. The link's own mode shows the access. */
static void visit_descriptor(const char *name, unsigned char type, void *context)
{
	struct survey *survey = context;
	char target[PATH_MAX];
	struct stat st;

	if (read_link(survey->directory, name, target) &&
	    (str_starts(target, ANONYMOUS) || !strcmp(target, survey->ours)) &&
	    !fstatat(survey->directory, name, &st, AT_SYMLINK_NOFOLLOW) && st.st_mode & 0200) {
		struct writer *new = array_append(&survey->item, &survey->count, sizeof(*new));

		*new = (struct writer){ survey->pid, xstrdup(target) };
	}
}

static void visit_process(const char *name, unsigned char type, void *context)
{
	struct survey *survey = context;
	char path[32];

	survey->pid = atoi(name);
	if (survey->pid <= 0 || survey->pid == getpid())
		return;
	snprintf(path, sizeof(path), "/proc/%d/fd", survey->pid);
	survey->directory = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (survey->directory < 0)
		return;
	file_list(survey->directory, BUFSIZ, visit_descriptor, survey);
	close(survey->directory);
}

static pid_t parent_of(pid_t pid)
{
	char text[256], *after_name;

	sysfs_read(text, sizeof(text), "/proc/%d/stat", pid);
	after_name = strrchr(text, ')');
	return after_name && sscanf(after_name, ") %*c %d", &pid) == 1 ? pid : 0;
}

static bool is_ancestor(pid_t pid)
{
	pid_t ancestor = getppid();

	while (ancestor && ancestor != pid)
		ancestor = parent_of(ancestor);
	return ancestor;
}

static const struct producer *find(const struct producers *producers, pid_t pid)
{
	for (size_t i = 0; i < producers->count; i++)
		if (producers->item[i].pid == pid)
			return &producers->item[i];
	return NULL;
}

static void add_writers(struct producers *producers, int tap, const struct survey *survey,
			const char *pipe)
{
	for (size_t i = 0; i < survey->count; i++) {
		struct producer new = { survey->item[i].pid, .is_direct = pipe == survey->ours };

		if (strcmp(survey->item[i].pipe, pipe) || find(producers, new.pid))
			continue;
		new.index = ioctl(tap, NVWAN_COPY_TAP_WATCH, new.pid);
		new.parent = parent_of(new.pid);
		new.is_ancestor = is_ancestor(new.pid);
		if (new.index >= 0)
			memcpy(array_append(&producers->item, &producers->count, sizeof(new)), &new,
			       sizeof(new));
	}
}

void producers_find(struct producers *producers, int tap, int pipe)
{
	char path[FD_PATH_SIZE], ours[PATH_MAX], input[PATH_MAX];
	int proc = open("/proc", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	struct survey survey = { .ours = ours };

	if (read_link(AT_FDCWD, file_fd_path(pipe, path), ours))
		file_list(proc, BUFSIZ, visit_process, &survey);
	close(proc);
	add_writers(producers, tap, &survey, ours);
	for (size_t i = 0; i < producers->count; i++) {
		struct producer *producer = &producers->item[i];
		char name[sizeof(producer->name)];

		if (!sysfs_read(name, sizeof(name), "/proc/%d/comm", producer->pid))
			str_copy(producer->name, name, sizeof(name));
		snprintf(path, sizeof(path), "/proc/%d/fd/0", producer->pid);
		if (!producer->is_ancestor && read_link(AT_FDCWD, path, input))
			add_writers(producers, tap, &survey, input);
	}
	while (survey.count)
		free(survey.item[--survey.count].pipe);
	free(survey.item);
}

/* Only such a one's exit status counts. A script decides for itself what its commands' mean. */
static bool is_last_stage(const struct producers *producers, const struct producer *producer)
{
	const struct producer *parent = find(producers, producer->parent);

	return producer->is_direct && (!parent || !parent->is_direct || parent->is_ancestor);
}

int producers_judge(const struct producers *producers, int tap, struct error *err)
{
	uint64_t start = monotonic_usec();

	for (size_t i = 0; i < producers->count; i++) {
		const struct producer *producer = &producers->item[i];
		bool is_last = is_last_stage(producers, producer);
		uint64_t deadline = start + (producer->is_ancestor ? ANCESTOR_TIME : EXIT_TIME);
		int status;

		while ((status = ioctl(tap, NVWAN_COPY_TAP_WAIT_STATUS, producer->index)) < 0 &&
		       is_last && monotonic_usec() < deadline)
			sleep_usec(USEC_PER_MSEC);
		if (status <= 0)
			continue;
		/* SIGPIPE is how a later stage says that it has had enough. */
		if (WIFSIGNALED(status) && (is_last || WTERMSIG(status) != SIGPIPE))
			return error_set(err, -EINTR, "the producer %s (%d) %s %d", producer->name,
					 producer->pid, "was killed by signal", WTERMSIG(status));
		if (is_last)
			return error_set(err, -EPIPE, "the producer %s (%d) ended with status %d",
					 producer->name, producer->pid, WEXITSTATUS(status));
	}
	return 0;
}
