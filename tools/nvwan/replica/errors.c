// SPDX-License-Identifier: GPL-2.0
/* Collects the failures and warnings of all threads, and makes the job's result of them. */
#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "replica/errors.h"

/* A long path keeps this many bytes of each end, so that a message has room for its reason. */
#define PATH_PART 300

static char *describe(const char *path, const char *reason)
{
	size_t length = strlen(path);

	if (length <= 2 * PATH_PART)
		return xasprintf("%s: %s", path, reason);
	return xasprintf("%.*s...%s: %s", PATH_PART, path, path + length - PATH_PART, reason);
}

/* Whether the text of the code would add nothing to a reason. */
static bool says_all(int code)
{
	return !code || code == -EREMOTEIO || code == -EILSEQ;
}

void fetch_error_path(struct fetch *fetch, const char *path, int code, const char *what)
{
	struct fetch_failure *failure;

	fetch->files[FILES_FAILED]++;
	pthread_mutex_lock(&fetch->lock);
	if (fetch->failure_count < FETCH_NAMED_MAX) {
		failure = array_append(&fetch->failures, &fetch->failure_count, sizeof(*failure));
		failure->path = xstrdup(path);
		failure->reason = says_all(code) ? xstrdup(what) :
				  xasprintf("%s: %s", what, strerror(-code));
		failure->code = code ?: -ESTALE;
	}
	pthread_mutex_unlock(&fetch->lock);
}

void fetch_error(struct fetch *fetch, uint32_t entry, int code, const char *what)
{
	char *path;

	if (atomic_fetch_or(&fetch->marks[entry], MARK_HAS_ERROR) & MARK_HAS_ERROR)
		return;
	path = dataset_path(fetch->entries, entry);
	fetch_error_path(fetch, path, code, what);
	free(path);
}

static void abort_for(struct fetch *fetch, uint32_t entry, int code, const char *what)
{
	char *path = dataset_path(fetch->entries, entry), *text = describe(path, what);

	fetch_abort(fetch, code, text);
	free(text);
	free(path);
}

void fetch_fail(struct fetch *fetch, uint32_t entry, int code, const char *what)
{
	bool hopeless = code == -ENOSPC || code == -EDQUOT || code == -EROFS;

	fetch_mark(fetch, entry, MARK_FAILED);
	if (hopeless && strcmp(what, FETCH_UNREADABLE))
		abort_for(fetch, entry, code, what);
	else
		fetch_error(fetch, entry, code, what);
}

void fetch_fail_changing(struct fetch *fetch, uint32_t entry, const char *what)
{
	const unsigned int marks = MARK_FAILED | MARK_HAS_ERROR | MARK_DEFERRED;

	if (!fetch->options.defers)
		fetch_fail(fetch, entry, -EREMOTEIO, what);
	else if (!(atomic_fetch_or(&fetch->marks[entry], marks) & MARK_HAS_ERROR))
		fetch->files[FILES_DEFERRED]++;
}

void fetch_warn_path(struct fetch *fetch, const char *path, const char *what)
{
	char *text = describe(path, what);
	const struct strlist *warnings = &fetch->fatal.warnings;

	pthread_mutex_lock(&fetch->lock);
	if (warnings->count < FETCH_NAMED_MAX)
		error_warn(&fetch->fatal, "%s", text);
	else if (warnings->count == FETCH_NAMED_MAX)
		error_warn(&fetch->fatal, "further warnings are left out");
	pthread_mutex_unlock(&fetch->lock);
	free(text);
}

void fetch_warn(struct fetch *fetch, uint32_t entry, const char *what)
{
	char *path = entry ? dataset_path(fetch->entries, entry) : xstrdup(fetch->dst->name);

	fetch_warn_path(fetch, path, what);
	free(path);
}

void fetch_refuse(struct fetch *fetch, int code, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	pthread_mutex_lock(&fetch->lock);
	if (!fetch->fatal.code) {
		fetch->fatal.code = code;
		vsnprintf(fetch->fatal.message, sizeof(fetch->fatal.message), format, args);
	}
	pthread_mutex_unlock(&fetch->lock);
	va_end(args);
	fetch->stopping = true;
}

void fetch_abort(struct fetch *fetch, int code, const char *what)
{
	struct error err = {};

	error_sys(&err, code, "destination %s: %s", fetch->dst->name, what);
	fetch_refuse(fetch, code, "%s", err.message);
}

bool fetch_is_aborted(struct fetch *fetch)
{
	bool aborted;

	pthread_mutex_lock(&fetch->lock);
	aborted = fetch->fatal.code;
	pthread_mutex_unlock(&fetch->lock);
	return aborted;
}

int fetch_collect_errors(struct fetch *fetch, struct error *err)
{
	unsigned long long failed = fetch->files[FILES_FAILED];

	error_clear(err);
	for (size_t i = 0; i < fetch->fatal.warnings.count; i++)
		error_warn(err, "%s", fetch->fatal.warnings.item[i]);
	for (size_t i = 0; i < fetch->failure_count; i++) {
		char *text = describe(fetch->failures[i].path, fetch->failures[i].reason);

		if (failed > 1 || fetch->stopping)
			error_warn(err, "%s", text);
		if (!i)
			error_set(err, fetch->failures->code, "%s", text);
		free(text);
	}
	if (fetch->fatal.code)
		return error_set(err, fetch->fatal.code, "%s", fetch->fatal.message);
	if (failed > 1)
		error_set(err, err->code, "%llu files failed; the first is %s", failed,
			  err->message);
	return err->code;
}
