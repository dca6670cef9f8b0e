// SPDX-License-Identifier: GPL-2.0
/*
 * A follower's job has a record whose name is derived from its command line, and its supervisor
 * holds that record. So the service needs no state to know which jobs run, and which no longer
 * belong to a section.
 */
#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "job/control.h"
#include "job/series.h"
#include "nvme/fabric.h"
#include "serve/followers.h"
#include "serve/run.h"

/* It spells "foll". */
#define NAME_PREFIX	"666f6c6c"
#define DELAY_MAX	(15 * USEC_PER_SEC)
/* A follower that fails in this way has logged that, and should not fill the log. */
#define REFUSED_DELAY_MAX (300 * USEC_PER_SEC)

struct follower {
	struct follower *next;
	struct spec spec;
	char name[JOB_NAME_SIZE];
	int hold;
	bool wanted, starting, runs;
	uint64_t retry_at, delay;
	char trouble[1024];
};

/* This guards the list and its items. A follower's spec and name do not change. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct follower *followers;
static bool may_have_strays;

/* The operand that is on this host, or NULL unless it is an absolute path. */
static const char *local_path(const struct spec *spec)
{
	const char *source = spec_value(spec, "source"), *destination = spec_name(spec);

	return *destination == '/' ? destination : *source == '/' ? source : NULL;
}

int followers_complete(struct spec *spec, struct error *err)
{
	if (spec_require_keys(spec, err))
		return err->code;
	if (!local_path(spec))
		return error_usage(err, "the path on this host must be absolute");
	if (!spec_value(spec, "follow") && spec_add_setting(spec, "follow", "yes", spec->line, err))
		return error_usage(err, "a [%s] always follows its source", spec->kind->name);
	return 0;
}

static void name_of(const struct spec *spec, char name[JOB_NAME_SIZE])
{
	struct strlist words = spec_command_line(spec, SPEC_ADD);
	char before[FABRIC_UUID_SIZE] = "";

	for (size_t i = 0; i < words.count; i++) {
		fabric_uuid("follower", before, words.item[i], name);
		str_copy(before, name, sizeof(before));
	}
	memcpy(name, NAME_PREFIX, strlen(NAME_PREFIX));
	strlist_free(&words);
}

static struct follower **find(const char *name)
{
	struct follower **link = &followers;

	while (*link && strcmp((*link)->name, name))
		link = &(*link)->next;
	return link;
}

void followers_configure(const struct config *config)
{
	pthread_mutex_lock(&lock);
	for (struct follower *follower = followers; follower; follower = follower->next)
		follower->wanted = false;
	for (const struct spec *at = config->specs; at < config->specs + config->count; at++) {
		char name[JOB_NAME_SIZE];
		struct follower **link;

		if (!kind_is_job(at->kind))
			continue;
		name_of(at, name);
		link = find(name);
		if (!*link) {
			*link = xzalloc(sizeof(**link));
			spec_copy(&(*link)->spec, at);
			str_copy((*link)->name, name, JOB_NAME_SIZE);
		}
		(*link)->wanted = true;
		(*link)->retry_at = 0;
		(*link)->delay = 0;
	}
	may_have_strays = true;
	pthread_mutex_unlock(&lock);
}

/* A destination that is missing may lie on a file system that is not mounted yet. */
static int start(const struct follower *follower, struct error *err)
{
	const char *path = local_path(&follower->spec);
	struct run command = { .record = follower->name, .hold = follower->hold };

	if (access(path, F_OK))
		return error_sys(err, -errno, "cannot find %s", path);
	command.words = spec_command_line(&follower->spec, SPEC_ADD);
	run_command(&command, err);
	strlist_free(&command.words);
	free(command.output);
	return err->code;
}

static void *start_thread(void *context)
{
	struct follower *follower = context;
	struct error err = {};
	int ret = start(follower, &err);

	close(follower->hold);
	pthread_mutex_lock(&lock);
	if (!ret || strcmp(follower->trouble, err.message))
		serve_log("%s to %s: %s", follower->spec.kind->name, spec_name(&follower->spec),
			  ret ? err.message : "started");
	str_copy(follower->trouble, err.message, sizeof(follower->trouble));
	follower->delay = !ret ? 0 : MIN(MAX(2 * follower->delay, USEC_PER_SEC),
					 job_series_is_outage(ret) ? DELAY_MAX : REFUSED_DELAY_MAX);
	follower->retry_at = monotonic_usec() + follower->delay;
	follower->starting = false;
	follower->runs = !ret;
	pthread_mutex_unlock(&lock);
	error_free(&err);
	return NULL;
}

static void keep_running(struct follower *follower)
{
	pthread_t thread;

	follower->hold = job_record_hold(follower->name);
	follower->runs = follower->hold == -EBUSY;
	if (follower->hold < 0)
		return;
	follower->starting = !pthread_create(&thread, NULL, start_thread, follower);
	if (follower->starting)
		pthread_detach(thread);
	else
		close(follower->hold);
}

/* Only the main thread changes the list, so it needs no lock to read that. */
static void cancel_strays(void)
{
	struct job_control control = {};
	struct error ignored = {};
	struct job_views views;

	may_have_strays = job_control_running(&control, &views, &ignored);
	for (size_t i = 0; i < views.count; i++) {
		const struct job_record *record = &views.item[i].record;

		if (!str_starts(record->name, NAME_PREFIX) || *find(record->name))
			continue;
		job_record_set_command(record->status.id, JOB_CANCEL);
		serve_log("the job that follows to %s: cancelled", record->destination);
	}
	job_views_free(&views);
	job_control_close(&control);
	error_free(&ignored);
}

void followers_tick(void)
{
	pthread_mutex_lock(&lock);
	for (struct follower **link = &followers, *follower; (follower = *link);) {
		if (!follower->starting && !follower->wanted) {
			*link = follower->next;
			spec_free(&follower->spec);
			free(follower);
			may_have_strays = true;
			continue;
		}
		if (!follower->starting && monotonic_usec() >= follower->retry_at)
			keep_running(follower);
		link = &follower->next;
	}
	pthread_mutex_unlock(&lock);
	if (may_have_strays)
		cancel_strays();
}

void followers_describe(struct out *out)
{
	struct out *list = out_list(out, "followers");

	pthread_mutex_lock(&lock);
	for (const struct follower *follower = followers; follower; follower = follower->next) {
		struct out *entry = out_record(list, NULL);

		out_str(entry, "kind", follower->spec.kind->name);
		out_str(entry, "destination", spec_name(&follower->spec));
		out_bool(entry, "running", follower->runs);
		if (*follower->trouble)
			out_str(entry, "trouble", follower->trouble);
	}
	pthread_mutex_unlock(&lock);
}
