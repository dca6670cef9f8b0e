// SPDX-License-Identifier: GPL-2.0
/* Runs "nvwan monitor", which prints the paths and jobs, and then each netlink event. */
#include <errno.h>
#include <netlink/genl/genl.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "genl/target.h"
#include "status/snapshot.h"
#include "status/status.h"

#define CHECK_MSEC 1000

enum { CORE, COPY, FAMILIES };

struct monitor {
	struct netlink events[FAMILIES];
	ino_t module_inodes[FAMILIES];
	bool stats;
	struct error *err;
};

/* An event is one record, with its kind and time before the thing's own fields. */
static struct out *event_new(const char *kind)
{
	struct out *out = out_new();
	char date[UNITS_TEXT_MAX];

	out_str(out, "event", kind);
	out_str(out, "at", units_format_date(date, realtime_usec()));
	return out;
}

static int print_paths(struct monitor *mon, const char *kind, const struct path_list *paths)
{
	int ret = 0;

	for (size_t i = 0; !ret && i < paths->count; i++) {
		struct out *out = event_new(kind);

		path_describe(out, &paths->item[i]);
		ret = out_stream(out, mon->err);
	}
	return ret;
}

static int print_counters(struct monitor *mon, const struct snapshot *changed)
{
	int ret = 0;

	for (size_t i = 0; !ret && i < changed->accounts.count; i++) {
		struct out *out = event_new("account");

		account_describe(out, &changed->accounts.item[i]);
		ret = out_stream(out, mon->err);
	}
	for (size_t i = 0; !ret && i < changed->totals.count; i++) {
		struct out *out = event_new("totals");

		totals_describe(out, &changed->totals.item[i], NULL);
		ret = out_stream(out, mon->err);
	}
	return ret;
}

static int print_target(struct monitor *mon, enum nvwan_target_state state)
{
	struct out *out = event_new("target");

	out_str(out, "state", target_state_name(state));
	return out_stream(out, mon->err);
}

static int print_job(struct monitor *mon, const struct job_view *view)
{
	struct out *out = event_new("job");

	job_view_describe(out, view);
	return out_stream(out, mon->err);
}

static int print_state(struct monitor *mon)
{
	struct snapshot now;
	int ret = snapshot_take(&now, mon->err) ?:
		  print_target(mon, target_count_hosts(mon->err)) ?:
		  print_paths(mon, "path", &now.paths) ?:
		  (mon->stats ? print_counters(mon, &now) : 0);

	for (size_t i = 0; !ret && i < now.jobs.count; i++)
		ret = print_job(mon, &now.jobs.item[i]);
	snapshot_free(&now);
	return ret ?: out_stream(event_new("ready"), mon->err);
}

static int on_core_event(struct nlmsghdr *message, void *context)
{
	int command = genlmsg_hdr(message)->cmd, ret = 0;
	struct target_status target;
	struct snapshot changed = {};

	if (command == NVWAN_CMD_TARGET_NTF)
		return target_read(message, &target) ?: print_target(context, target.state);
	if (command == NVWAN_CMD_PATH_NTF || command == NVWAN_CMD_PATH_DEL_NTF)
		ret = path_read(message, &changed.paths);
	else if (command == NVWAN_CMD_ACCOUNT_NTF)
		ret = account_read(message, &changed.accounts);
	else if (command == NVWAN_CMD_TOTALS_NTF)
		ret = totals_read(message, &changed.totals);
	ret = ret ?: print_counters(context, &changed) ?:
	      print_paths(context, command == NVWAN_CMD_PATH_NTF ? "path" : "path-gone",
			  &changed.paths);
	snapshot_free(&changed);
	return ret;
}

/* The kernel sees only a fetch's batches, so its counts and result come from the supervisor. */
static int print_fetch(struct monitor *mon, const struct job_status *job, struct job_view *view)
{
	struct job_control control = {};
	struct error ignored = {};
	int ret;

	view->record.status.paused = job->paused;
	if (job->state != NVWAN_COPY_STATE_RUNNING)
		job_control_await_word(&control, job->id, view, &ignored);
	ret = print_job(mon, view);
	job_control_close(&control);
	error_free(&view->record.outcome);
	return ret;
}

/* A job's state comes from the event, and its names from the supervisor's record if that exists. */
static int on_job_event(struct nlmsghdr *message, void *context)
{
	struct job_view view = { .supervised = true };
	struct job_status job;
	int ret = engine_parse(message, &job);

	if (ret)
		return ret;
	job_record_load(job.id, &view.record);
	if (view.record.status.fetches)
		return print_fetch(context, &job, &view);
	error_free(&view.record.outcome);
	view.record.outcome = (struct error){};
	view.record.status = job;
	if (job.error)
		error_sys(&view.record.outcome, job.error, "pair %u failed", job.error_pair + 1);
	return print_job(context, &view);
}

/* A module gets a new sysfs directory at each load, so its inode reveals a reload. */
static ino_t module_inode(const struct netlink *nl)
{
	char *path = xasprintf("/sys/module/%s", nl->name);
	struct stat st;
	ino_t inode = stat(path, &st) ? 0 : st.st_ino;

	free(path);
	return inode;
}

static int subscribe(struct monitor *mon)
{
	struct netlink *core = &mon->events[CORE], *copy = &mon->events[COPY];
	int ret = netlink_open(core, NVWAN_FAMILY_NAME, NVWAN_FAMILY_VERSION, mon->err) ?:
		  netlink_open(copy, NVWAN_COPY_FAMILY_NAME, NVWAN_COPY_FAMILY_VERSION, mon->err);

	for (int i = 0; !ret && i < FAMILIES; i++)
		mon->module_inodes[i] = module_inode(&mon->events[i]);
	return ret ?: netlink_join(copy, NVWAN_COPY_MCGRP_JOBS, mon->err) ?:
	       netlink_join(core, NVWAN_MCGRP_PATHS, mon->err) ?:
	       (mon->stats ? netlink_join(core, NVWAN_MCGRP_STATS, mon->err) : 0);
}

static int take_events(struct monitor *mon, int family)
{
	struct netlink *nl = &mon->events[family];
	netlink_reply_fn *handler = family == CORE ? on_core_event : on_job_event;
	int ret = netlink_events(nl, handler, mon);

	/*
	 * Events were lost. Those still queued are older than a new snapshot, so they come first.
	 */
	if (ret == -ENOBUFS) {
		while (ret == -ENOBUFS)
			ret = netlink_events(nl, handler, mon);
		ret = ret ?: out_stream(event_new("lost"), mon->err) ?: print_state(mon);
	}
	if (!ret && module_inode(nl) != mon->module_inodes[family])
		return error_set(mon->err, -ENODEV, "the %s module was unloaded", nl->name);
	return ret;
}

static int follow(struct monitor *mon)
{
	struct pollfd fds[FAMILIES];
	int ret = subscribe(mon) ?: print_state(mon);

	while (!ret) {
		for (int i = 0; i < FAMILIES; i++)
			fds[i] = (struct pollfd){ .fd = nl_socket_get_fd(mon->events[i].sock),
						  .events = POLLIN };
		poll(fds, FAMILIES, CHECK_MSEC);
		ret = take_events(mon, COPY) ?: take_events(mon, CORE);
	}
	return ret;
}

int monitor_run(bool stats, struct error *err)
{
	struct monitor mon = { .stats = stats, .err = err };
	int ret = follow(&mon);

	for (int i = 0; i < FAMILIES; i++)
		netlink_close(&mon.events[i]);
	return ret;
}
