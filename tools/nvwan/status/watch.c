// SPDX-License-Identifier: GPL-2.0
/* Runs "nvwan stat --watch", which draws the rates of jobs, paths and hosts once a second. */
#include <langinfo.h>
#include <locale.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "status/graph.h"
#include "status/snapshot.h"
#include "status/status.h"

#define HOME_AND_CLEAR "\033[H\033[J"

struct watch_row {
	char key[32];
	struct graph graph;
};

struct watch_rows {
	struct watch_row *item;
	size_t count;
};

struct watch_screen {
	struct watch_rows before, now;
	size_t room;		/* lines */
	bool utf8;
};

static struct graph graph_before(const struct watch_screen *screen, const char *key)
{
	for (size_t i = 0; i < screen->before.count; i++)
		if (!strcmp(screen->before.item[i].key, key))
			return screen->before.item[i].graph;
	return (struct graph){};
}

/* Frees @name. With @only_if_busy, a graph that is flat is left out. */
static void draw(struct watch_screen *screen, const char *kind, uint32_t id, uint64_t rate,
		 char *name, bool only_if_busy)
{
	static const struct graph flat;
	struct watch_row row;

	snprintf(row.key, sizeof(row.key), "%s %u", kind, id);
	row.graph = graph_before(screen, row.key);
	graph_add(&row.graph, rate);
	if (!only_if_busy || memcmp(&row.graph, &flat, sizeof(flat))) {
		struct watch_row *kept = array_append(&screen->now.item, &screen->now.count,
						      sizeof(row));

		*kept = row;
		if (screen->now.count <= screen->room)
			graph_print(stdout, &row.graph, row.key, name, screen->utf8);
	}
	free(name);
}

static void draw_jobs(struct watch_screen *screen, const struct snapshot *then,
		      const struct snapshot *now)
{
	for (size_t i = 0; i < now->jobs.count; i++) {
		const struct job_view *view = &now->jobs.item[i];
		const struct job_status *job = &view->attempt, *old = snapshot_attempt(then, job);
		const struct job_record *record = &view->record;
		double work = (double)job_work(job) - (old ? job_work(old) : 0);

		draw(screen, "job", record->status.id,
		     job_rate(work, job->elapsed - (old ? old->elapsed : 0)),
		     xasprintf("%s %s %.0f%%", *record->label ? record->label :
			       *record->destination ? record->destination : record->source,
			       job_state_name(&record->status, *record->waiting),
			       100.0 * record->status.written / (record->status.total ?: 1)),
		     false);
	}
}

static double bytes_of(const struct account *account)
{
	return (double)account->op[ACCOUNT_READ].bytes + account->op[ACCOUNT_WRITE].bytes;
}

static void draw_frame(struct watch_screen *screen, const struct snapshot *then,
		       const struct snapshot *now)
{
	draw_jobs(screen, then, now);
	for (size_t i = 0; i < now->paths.count; i++) {
		const struct path *path = &now->paths.item[i];

		draw(screen, "path", path->id, path->rate,
		     xasprintf("%s %s", path->role == NVWAN_ROLE_HOST ? "target" : "host",
			       path->peer), false);
	}
	for (size_t i = 0; i < now->accounts.count; i++) {
		const struct account *account = &now->accounts.item[i];
		double bytes = bytes_of(account) - bytes_of(snapshot_account(then, account->id));

		if (account->role == NVWAN_ROLE_TARGET)
			draw(screen, "host", account->id, job_rate(bytes, now->at - then->at),
			     account->overflow ? xstrdup("overflow") :
			     xasprintf("%s nsid %u", account->hostnqn, account->nsid), true);
	}
}

static int print_frame(struct watch_screen *screen, const struct snapshot *then,
		       const struct snapshot *now, struct error *err)
{
	bool terminal = isatty(STDOUT_FILENO);
	char date[UNITS_TEXT_MAX];
	struct winsize size;

	/* The date, the count of rows left out, and the cursor each take a line. */
	screen->room = !ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) && size.ws_row > 3 ?
		       size.ws_row - 3U : SIZE_MAX;
	printf("%s%.19sZ\n", terminal ? HOME_AND_CLEAR : "",
	       units_format_date(date, realtime_usec()));
	draw_frame(screen, then, now);
	if (screen->now.count > screen->room)
		printf("and %zu more\n", screen->now.count - screen->room);
	if (!screen->now.count)
		puts("no paths and no jobs");
	free(screen->before.item);
	screen->before = screen->now;
	screen->now = (struct watch_rows){};
	return out_flush(err);
}

static int print_json(const struct snapshot *now, enum nvwan_target_state target,
		      struct error *err)
{
	struct out *out = out_new();
	char date[UNITS_TEXT_MAX];

	out_str(out, "at", units_format_date(date, realtime_usec()));
	snapshot_describe(out, now, target);
	return out_stream(out, err);
}

int watch_run(uint64_t frames, enum nvwan_target_state target, struct error *err)
{
	struct watch_screen screen = {};
	struct snapshot then, now;
	int ret = snapshot_take(&then, err);
	uint64_t due = then.at;

	screen.utf8 = setlocale(LC_CTYPE, "") && !strcmp(nl_langinfo(CODESET), "UTF-8");
	for (uint64_t frame = 0; !ret && (!frames || frame < frames); frame++) {
		uint64_t time = monotonic_usec();

		/* If the process was stopped for a while, the missed frames are skipped. */
		due = due + USEC_PER_SEC > time ? due + USEC_PER_SEC : time + USEC_PER_SEC;
		sleep_usec(due - time);
		ret = snapshot_take(&now, err);
		if (!ret && out_json)
			ret = print_json(&now, target, err);
		else if (!ret)
			ret = print_frame(&screen, &then, &now, err);
		snapshot_free(&then);
		then = now;
	}
	snapshot_free(&then);
	free(screen.before.item);
	return ret;
}
