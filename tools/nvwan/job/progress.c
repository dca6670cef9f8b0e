// SPDX-License-Identifier: GPL-2.0
/* The progress line: bytes, recent rate and time left. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "job/progress.h"
#include "lib/escape.h"

#define MEMORY_USEC	(3.0 * USEC_PER_SEC)
/* A longer estimate means that the copy has stalled. */
#define SECONDS_MAX	(1000 * 3600)
#define ERASE_TO_END	"\033[K"

static uint64_t recent_rate(struct progress *progress, const struct job_status *job)
{
	double usec = job->elapsed - progress->elapsed;
	double keep = MEMORY_USEC / (MEMORY_USEC + usec);

	progress->bytes = progress->bytes * keep + ((double)job_work(job) - progress->work);
	progress->usec = progress->usec * keep + usec;
	progress->work = job_work(job);
	progress->elapsed = job->elapsed;
	return job_rate(progress->bytes, progress->usec);
}

static void describe_rest(char *text, size_t size, uint64_t bytes, uint64_t rate)
{
	unsigned long long seconds = rate >= 8 ? bytes / (rate / 8) + 1 : SECONDS_MAX;

	if (!bytes)
		str_copy(text, "flushing", size);
	else if (seconds >= SECONDS_MAX)
		str_copy(text, "-:--:-- left", size);
	else
		snprintf(text, size, "%llu:%02llu:%02llu left", seconds / 3600, seconds / 60 % 60,
			 seconds % 60);
}

/* A line that wraps cannot be drawn over. */
static int line_width(void)
{
	struct winsize size;

	return !ioctl(STDERR_FILENO, TIOCGWINSZ, &size) && size.ws_col ? size.ws_col - 1 : 79;
}

void progress_show(struct progress *progress, const struct job_status *job, const char *waiting)
{
	char done_text[UNITS_TEXT_MAX], total[UNITS_TEXT_MAX], speed[UNITS_TEXT_MAX];
	/* A fetch compares as it goes. */
	bool verifying = !job->fetches &&
			 (job->verified || (progress->verifies && job->flushed == job->total));
	uint64_t done = verifying ? job->verified : job->written, rate = recent_rate(progress, job);
	char rest[32], files[64] = "", share[64] = "", *line, *shown;

	describe_rest(rest, sizeof(rest), job->total - done, rate);
	if (job->fetches && done == job->total)
		str_copy(rest, "checking", sizeof(rest));
	if (job->fetches)
		snprintf(files, sizeof(files), "%" PRIu64 " of %" PRIu64 " files  ",
			 job->files[FILES_COPIED], job->files[FILES_TOTAL]);
	if (job->streams)
		*rest = '\0';
	else
		snprintf(share, sizeof(share), " of %s (%d%%)",
			 units_format(total, job->total, UNIT_BYTES),
			 job->total ? (int)(100.0 * done / job->total) : 100);
	line = xasprintf("%s%s%s  %s  %s", verifying ? "verified " : files,
			 units_format(done_text, done, UNIT_BYTES), share,
			 *waiting ? "waiting:" : units_format(speed, rate, UNIT_RATE),
			 *waiting ? waiting : job->paused ? "paused" : rest);
	shown = escape_text(line);
	fprintf(stderr, "\r%.*s" ERASE_TO_END, line_width(), shown);
	free(shown);
	free(line);
	progress->shown = true;
}

void progress_erase(const struct progress *progress)
{
	if (progress->shown)
		fputs("\r" ERASE_TO_END, stderr);
}
