// SPDX-License-Identifier: GPL-2.0
/* Checks the options of a sync, and runs one session after another until it is done. */
#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "export/lease.h"
#include "genl/target.h"
#include "lib/caller.h"
#include "lib/channel.h"
#include "lib/file.h"
#include "sync/pump.h"
#include "sync/session.h"

#define HOST_CHARACTERS	"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-+@:%"
#define DEFAULT_RSH	"ssh -T"
/* The result of a dry run names every file. */
#define LINE_MAX_BYTES	(256 << 20)
#define DEFAULT_REFRESH	(60 * USEC_PER_SEC)
#define DELAY_MAX	(8 * USEC_PER_SEC)
/* A far end that is killed takes its export away a little before its link closes. */
#define LOSS_MSEC	1000

/* The operand that is HOST:PATH. */
struct far_end {
	char host[256];
	const char *path;
	bool pulls;
};

struct sync {
	const struct sync_options *options;
	int dialer;
	struct far_end far;
	char *local;			/* absolute, because a detached job leaves its directory */
	struct job_series series;
	struct progress progress;
	bool handed_over;
	uint64_t lost_at;		/* when the last job lost its link; or 0 */
	char waiting[JOB_WAITING_MAX];
};

/* Returns the colon that ends HOST, or NULL for a path of this host. */
static const char *find_colon(const char *operand)
{
	const char *at = operand + strcspn(operand, "[:/");

	if (*at == '[' && (at == operand || at[-1] == '@'))
		at += strcspn(at, "]/");
	at += strcspn(at, ":/");
	return *at == ':' ? at : NULL;
}

static int find_far_end(const struct job_options *job, struct far_end *far, struct error *err)
{
	const char *operand, *colon;
	size_t length = 0;

	if (!job->destination)
		return error_usage(err, "sync needs a source and a directory");
	if (is_url(job->source) || is_url(job->destination))
		return error_usage(err, "sync takes HOST:PATH, and a URL is for 'nvwan fetch'");
	far->pulls = find_colon(job->source);
	if (far->pulls == !!find_colon(job->destination))
		return error_usage(err, "exactly one end must be HOST:PATH%s", far->pulls ?
				   ": put ./ before a path of this host that has a colon" : "");
	operand = far->pulls ? job->source : job->destination;
	colon = find_colon(operand);
	for (const char *at = operand; at < colon && length < sizeof(far->host) - 1; at++)
		if (*at != '[' && *at != ']')
			far->host[length++] = *at;
	far->host[length] = '\0';
	if (!length || *far->host == '-' || far->host[strspn(far->host, HOST_CHARACTERS)] ||
	    length == sizeof(far->host) - 1)
		return error_usage(err, "'%.64s' is not a host's name", far->host);
	/* A relative path starts at the home directory. */
	far->path = colon + 1;
	if (!strcmp(far->path, "~") || str_starts(far->path, "~/"))
		far->path += 1 + strspn(far->path + 1, "/");
	far->path = *far->path ? far->path : ".";
	return *job->source && *job->destination ? 0 : error_usage(err, "a path is empty");
}

int sync_check(const struct sync_options *options, struct error *err)
{
	const struct job_options *job = &options->fetch.job.options;
	const struct transport *transport;
	struct far_end far;

	if (find_far_end(job, &far, err) || fetch_check_options(&options->fetch, err) ||
	    transport_find(job->connect.fabric.transport, &transport, err))
		return err->code;
	if (options->refresh && !job->follow)
		return error_usage(err, "--refresh needs --follow");
	if (transport->rdma && !options->trusted_network)
		return error_usage(err,
				   "RDMA has no TLS: to send clear text, say --trusted-network");
	return 0;
}

void sync_assist(const struct sync_options *options, int socket)
{
	struct error ignored = {};
	struct far_end far;

	if (!find_far_end(&options->fetch.job.options, &far, &ignored))
		pump_dial(socket, options->rsh ?: DEFAULT_RSH, far.host);
}

static int check_host(const struct sync_options *options, struct error *err)
{
	const struct transport *transport;

	if (caller_require_root("sync", err) || caller_begin_transfer(err) ||
	    caller_check_trust(options->trusted_network, err) ||
	    transport_find(options->fetch.job.options.connect.fabric.transport, &transport, err) ||
	    fabric_load(transport->host_module, err))
		return err->code;
	if (options->trusted_network)
		return 0;
	if (!fabric_host_knows("tls"))
		return error_set(err, -EOPNOTSUPP, "this kernel has no TLS for NVMe: %s",
				 "to send clear text, say --trusted-network");
	return tlshd_check(err);
}

static int idle(void *context, struct error *err)
{
	struct sync *sync = context;
	const struct job_options *job = &sync->options->fetch.job.options;

	if (sync->lost_at && job_may_show_progress())
		progress_show(&sync->progress, &sync->series.record.status, sync->waiting);
	return job_series_wait(&sync->series, sync->waiting, job->follow ? 0 : job->deadline, err);
}

/* Sets *@again if another session may get further. */
static int run_session(struct sync *sync, bool *again, struct out *out, struct error *err)
{
	struct session session = {
		.options = sync->options,
		.fetch = sync->options->fetch,
		.path = sync->far.path,
		.series = &sync->series,
	};
	int ends[2], ret;

	*again = false;
	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends))
		return error_sys(err, -errno, "cannot make a socket");
	session.link = (struct link){
		.fd = ends[0], .peer = sync->far.host, .limit = LINE_MAX_BYTES, .idle = idle,
		.context = sync,
	};
	ret = channel_send(sync->dialer, "", 1, &ends[1], 1) ? 0 :
	      error_set(err, -ECANCELED, "the process that runs ssh was killed");
	close(ends[1]);
	sync->series.link = ends[0];
	if (sync->far.pulls)
		session.fetch.job.options.destination = sync->local;
	else
		session.fetch.job.options.source = sync->local;
	session.fetch.job.series = &sync->series;
	session.fetch.job.options.detach &= !sync->lost_at;
	/* After a reboot, DIR may lie on a file system that is not mounted yet. */
	session.fetch.options.must_exist = sync->series.record.status.total ||
					   sync->series.has_cycled;
	session.fetch.options.known = sync->series.has_succeeded;
	session.fetch.options.verified = sync->series.has_succeeded;
	ret = ret ?: (sync->far.pulls ? session_pull : session_push)(&session, out, err);
	sync->handed_over = session.handed_over;
	if (ret && ret != -ECANCELED && session.fetch.job.options.follow &&
	    sync->series.record.status.id)
		*again = true;
	else if (ret && ret != -ECANCELED && ret != -ETIME && ret != -ETIMEDOUT && session.started)
		*again = ret == -ENOLINK || channel_is_closed(ends[0], LOSS_MSEC);
	else if (ret && ret != -ECANCELED && !session.started)
		*again = sync->lost_at && !err->usage;
	if (*again && session.started)
		sync->lost_at = monotonic_usec();
	if (!session.handed_over)
		job_series_disconnect(&sync->series, err);
	session_close(&session);
	sync->series.link = -1;
	return ret;
}

/* Waits longer the longer the outage has lasted. */
static int await_retry(struct sync *sync, struct error *err)
{
	uint64_t now = monotonic_usec(), outage = now - sync->lost_at;
	const struct job_options *job = &sync->options->fetch.job.options;
	uint64_t limit = job->follow ? UINT64_MAX : job->outage_time;
	char text[UNITS_TEXT_MAX];

	if (outage >= limit)
		return error_set(err, err->code, "gave up after %s: %s",
				 units_format(text, limit, UNIT_USEC), err->message);
	snprintf(sync->waiting, sizeof(sync->waiting), "connecting again: %.400s", err->message);
	error_free(err);
	*err = (struct error){};
	while (!idle(sync, err) && monotonic_usec() < now + MIN(outage + USEC_PER_SEC, DELAY_MAX))
		sleep_usec(USEC_PER_SEC / 4);
	return err->code;
}

/* The source computes the checksums that the other options need. */
static void complete_options(struct sync_options *options)
{
	struct fetch *fetch = &options->fetch;

	if (!fetch->options.checksums && fetch->options.manifest)
		fetch->options.checksums = SUM_SHA256;
	if (!fetch->options.checksums && fetch->job.options.verify)
		fetch->options.checksums = SUM_PROOF;
	if (fetch->job.options.follow)
		options->refresh = options->refresh ?: DEFAULT_REFRESH;
}

int sync_run(struct sync_options *options, int socket, struct out *out, struct error *err)
{
	const struct job_options *job = &options->fetch.job.options;
	struct sync sync = { .options = options, .dialer = socket, .series = JOB_SERIES_INIT };
	int ret = find_far_end(job, &sync.far, err) ?: check_host(options, err);
	bool again;

	if (ret)
		return ret;
	sync.local = file_absolute(sync.far.pulls ? job->destination : job->source);
	complete_options(options);
	ret = *sync.local == '/' ? fetch_prepare(&options->fetch, sync.local, err) :
	      error_set(err, -ENOENT, "the working directory no longer exists");
	again = !ret;
	/* A command that the driver sends in this task may meet a closed TLS socket. */
	signal(SIGPIPE, SIG_IGN);
	lease_sweep();
	sync.series.names[0] = job->source;
	sync.series.names[1] = sync.far.pulls ? NULL : job->destination;
	while (again) {
		ret = run_session(&sync, &again, out, err);
		if (ret && ret != -ECANCELED && job->follow && !sync.handed_over)
			job_series_note_trouble(&sync.series, job, err);
		if (!again)
			break;
		out_clear(out);
		ret = await_retry(&sync, err);
		again = !ret;
	}
	progress_erase(&sync.progress);
	fetch_unprepare(&options->fetch);
	free(sync.local);
	if (!sync.handed_over)
		job_series_end(&sync.series, err, !job->detach);
	return ret;
}
