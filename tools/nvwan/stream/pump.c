// SPDX-License-Identifier: GPL-2.0
/* Drives a tap. No payload passes through this program. */
#include <errno.h>
#include <inttypes.h>
#include <poll.h>
#include <semaphore.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/param.h>
#include <unistd.h>

#include "copy/copy.h"
#include "stream/pump.h"

#define STOP_SIGNAL SIGRTMIN

/* The buffer keeps a file's bytes until they are on its drive. */
struct flusher {
	const struct pump *pump;
	pthread_t thread;
	sem_t news;
	atomic_ullong dispensable;	/* once all that is written is flushed */
	atomic_bool ends;
	atomic_int error;
};

int pump_init(struct pump *pump, struct endpoint *file, bool fills, struct error *err)
{
	int tap = engine_new_tap(fills, err);

	if (tap < 0)
		return tap;
	*pump = (struct pump){ .file = file, .tap = tap, .fills = fills };
	if (fills && S_ISFIFO(file->st.st_mode))
		producers_find(&pump->producers, tap, file->fd);
	return 0;
}

/* Returns how many bytes it has moved, or 0 at the end. */
static int move(struct pump *pump, uint64_t most)
{
	struct nvwan_copy_pump request = { pump->file->fd, MIN(most, INT_MAX) };
	struct pollfd ready = { pump->file->fd, pump->fills ? POLLIN : POLLOUT, 0 };

	while (!pump->stops) {
		int moved = ioctl(pump->tap, NVWAN_COPY_TAP_PUMP, &request);

		if (moved >= 0) {
			pump->offset += moved;
			return moved;
		}
		if (errno == EAGAIN)
			poll(&ready, 1, -1);
		else if (errno == EINVAL && S_ISCHR(pump->file->st.st_mode))
			return error_set(&pump->failure, -EINVAL, "%s is a device that %s",
					 pump->file->name, "needs a program: pipe it through cat");
		else if (errno != EINTR)
			return error_sys(&pump->failure, -errno, "cannot %s %s",
					 pump->fills ? "read" : "write", pump->file->name);
	}
	return -ECANCELED;
}

static bool has_changed(const struct endpoint *file)
{
	struct stat now;

	return fstat(file->fd, &now) || now.st_size != file->st.st_size ||
	       memcmp(&now.st_mtim, &file->st.st_mtim, sizeof(now.st_mtim));
}

static int judge_input(struct pump *pump, struct error *err)
{
	const struct endpoint *file = pump->file;

	if (pump->offset > pump->length)
		return error_set(err, -ENOSPC, "%s has more than the %" PRIu64 " bytes that fit",
				 file->name, pump->length);
	if (S_ISREG(file->st.st_mode) && has_changed(file))
		return error_set(err, -EREMOTEIO, "%s has changed while it was read", file->name);
	if (pump->is_exact && pump->offset == pump->length)
		return 0;
	/* That is what a producer leaves that fails at once, as for a mistyped name. */
	if (S_ISFIFO(file->st.st_mode) && !pump->offset && !pump->producers.count)
		return error_set(err, -ENODATA, "%s is empty, and its producer has ended unseen",
				 file->name);
	if (producers_judge(&pump->producers, pump->tap, err))
		return err->code;
	return pump->is_exact ? error_set(err, -ENODATA, "%s has ended before the --length",
					  file->name) : 0;
}

/* What came before a failure is still delivered. */
static void fill(struct pump *pump)
{
	uint64_t end = pump->length + !pump->is_exact;
	int ret = 1;

	/* A pipeline may not have been set up in full at the first look. */
	if (S_ISFIFO(pump->file->st.st_mode))
		producers_find(&pump->producers, pump->tap, pump->file->fd);
	while (ret > 0 && pump->offset < end)
		ret = move(pump, end - pump->offset);
	if (ret == -ECANCELED)
		return;
	pump->is_complete = ret >= 0 && !judge_input(pump, &pump->failure);
	ioctl(pump->tap, NVWAN_COPY_TAP_FINISH, !pump->is_complete);
}

static void *flush(void *context)
{
	struct flusher *flusher = context;
	bool is_last = false;

	while (!is_last && !flusher->error) {
		uint64_t offset;

		sem_wait(&flusher->news);
		while (!sem_trywait(&flusher->news))
			;
		is_last = flusher->ends;
		offset = flusher->dispensable;
		if (fdatasync(flusher->pump->file->fd))
			flusher->error = -errno;
		else
			ioctl(flusher->pump->tap, NVWAN_COPY_TAP_RELEASE, &offset);
	}
	/* The pump may be waiting for bytes that only a release would let come. */
	if (flusher->error)
		ioctl(flusher->pump->tap, NVWAN_COPY_TAP_FINISH, 0);
	return NULL;
}

static int drain_to_file(struct pump *pump)
{
	struct flusher flusher = { .pump = pump };
	int ret;

	sem_init(&flusher.news, 0, 0);
	ret = -pthread_create(&flusher.thread, NULL, flush, &flusher);
	if (ret)
		return error_sys(&pump->failure, ret, "cannot start a thread");
	do {
		ret = flusher.error ?: move(pump, INT_MAX);
		flusher.dispensable = pump->offset -
				      (ret || flusher.error ? MIN(pump->offset, PUMP_OVERLAP) : 0);
		flusher.ends = ret <= 0;
		sem_post(&flusher.news);
	} while (ret > 0);
	pthread_join(flusher.thread, NULL);
	if (flusher.error)
		return error_sys(&pump->failure, flusher.error, "cannot flush %s",
				 pump->file->name);
	return ret || pump->file->renamed ? ret : copy_guard_check_name(pump->file, &pump->failure);
}

static int drain_to_pipe(struct pump *pump)
{
	int ret;

	while ((ret = move(pump, INT_MAX)) > 0)
		ioctl(pump->tap, NVWAN_COPY_TAP_RELEASE, &pump->offset);
	return ret;
}

static void drain(struct pump *pump)
{
	bool is_file = S_ISREG(pump->file->st.st_mode) || endpoint_is_device(pump->file);

	if (is_file ? drain_to_file(pump) : drain_to_pipe(pump))
		return;
	pump->is_complete = true;
	ioctl(pump->tap, NVWAN_COPY_TAP_FINISH, 0);
	/* The consumer need not wait for the last word to the buffer. */
	if (!is_file)
		endpoint_close(pump->file);
}

static void *run(void *context)
{
	struct pump *pump = context;

	(pump->fills ? fill : drain)(pump);
	pump->has_ended = true;
	return NULL;
}

static void interrupt(int number)
{
}

int pump_start(struct pump *pump, struct error *err)
{
	const struct sigaction action = { .sa_handler = interrupt };
	sigset_t set;
	int ret;

	signal(SIGPIPE, SIG_IGN);
	signal(SIGXFSZ, SIG_IGN);
	sigaction(STOP_SIGNAL, &action, NULL);
	sigemptyset(&set);
	sigaddset(&set, STOP_SIGNAL);
	pthread_sigmask(SIG_UNBLOCK, &set, NULL);
	ret = -pthread_create(&pump->thread, NULL, run, pump);
	pump->runs = !ret;
	return ret ? error_sys(err, ret, "cannot start a thread") : 0;
}

/* A signal may come just before the thread begins to wait, so it is sent until one has worked. */
void pump_stop(struct pump *pump)
{
	if (!pump->runs)
		return;
	for (pump->stops = true; !pump->has_ended; sleep_usec(USEC_PER_MSEC))
		pthread_kill(pump->thread, STOP_SIGNAL);
	pthread_join(pump->thread, NULL);
	pump->runs = false;
}

void pump_free(struct pump *pump)
{
	if (!pump->file)
		return;
	pump_stop(pump);
	close(pump->tap);
	free(pump->producers.item);
}

struct nvwan_copy_tap_view pump_look(const struct pump *pump)
{
	struct nvwan_copy_tap_view view = {};

	ioctl(pump->tap, NVWAN_COPY_TAP_LOOK, &view);
	return view;
}
