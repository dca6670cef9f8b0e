// SPDX-License-Identifier: GPL-2.0
/*
 * Preloaded into QEMU, which takes all of a guest's timers from CLOCK_MONOTONIC
 * and waits for them in ppoll(). The factor is a u32 in the file that
 * LAB_CLOCK names, and may change at any time.
 */
#define _GNU_SOURCE
#undef _FORTIFY_SOURCE
#include <dlfcn.h>
#include <err.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#define SECOND_NS	1000000000ULL
/* So that a wait which began under a larger factor ends in time. */
#define WAIT_MAX_NS	(SECOND_NS / 20)

static typeof(clock_gettime) *real_clock_gettime;
static typeof(ppoll) *real_ppoll;
static const uint32_t *wanted;

/* The clock has run at 1 / @factor since it showed @slow_ns at @real_ns. */
static struct {
	uint64_t real_ns, slow_ns;
	uint32_t factor;
} epoch = { .factor = 1 };
/* Guards @epoch. The real clock is read under it, so that ours never goes back. */
static pthread_mutex_t epoch_lock = PTHREAD_ADAPTIVE_MUTEX_INITIALIZER_NP;
static pthread_once_t started = PTHREAD_ONCE_INIT;

static void start(void)
{
	const char *path = getenv("LAB_CLOCK");
	int fd = path ? open(path, O_RDONLY | O_CLOEXEC) : -1;

	wanted = mmap(NULL, sizeof(*wanted), PROT_READ, MAP_SHARED, fd, 0);
	if (wanted == MAP_FAILED)
		err(1, "LAB_CLOCK");
	close(fd);
	real_clock_gettime = dlsym(RTLD_NEXT, "clock_gettime");
	real_ppoll = dlsym(RTLD_NEXT, "ppoll");
}

static uint32_t wanted_factor(void)
{
	pthread_once(&started, start);
	return __atomic_load_n(wanted, __ATOMIC_RELAXED) ?: 1;
}

static uint64_t to_ns(const struct timespec *time)
{
	return time->tv_sec * SECOND_NS + time->tv_nsec;
}

static struct timespec from_ns(uint64_t ns)
{
	return (struct timespec){ ns / SECOND_NS, ns % SECOND_NS };
}

int clock_gettime(clockid_t clock, struct timespec *time)
{
	uint32_t factor = wanted_factor();
	uint64_t slow_ns;

	if (clock != CLOCK_MONOTONIC)
		return real_clock_gettime(clock, time);

	pthread_mutex_lock(&epoch_lock);
	real_clock_gettime(clock, time);
	slow_ns = epoch.slow_ns + (to_ns(time) - epoch.real_ns) / epoch.factor;
	if (factor != epoch.factor) {
		epoch.real_ns = to_ns(time);
		epoch.slow_ns = slow_ns;
		epoch.factor = factor;
	}
	pthread_mutex_unlock(&epoch_lock);
	*time = from_ns(slow_ns);
	return 0;
}

int ppoll(struct pollfd *fds, nfds_t count, const struct timespec *timeout, const sigset_t *mask)
{
	uint32_t factor = wanted_factor();
	struct timespec longer;

	if (!timeout || factor == 1)
		return real_ppoll(fds, count, timeout, mask);
	longer = from_ns(to_ns(timeout) < WAIT_MAX_NS / factor ? to_ns(timeout) * factor :
								 WAIT_MAX_NS);
	return real_ppoll(fds, count, &longer, mask);
}

/* What a fortified program calls. */
int __ppoll_chk(struct pollfd *fds, nfds_t count, const struct timespec *timeout,
		const sigset_t *mask, size_t size)
{
	return ppoll(fds, count, timeout, mask);
}
