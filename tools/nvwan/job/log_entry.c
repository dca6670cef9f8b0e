// SPDX-License-Identifier: GPL-2.0
/* What the transfer log says of one job, and the forms in which it is printed. */
#include <ctype.h>
#include <inttypes.h>
#include <limits.h>
#include <pwd.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>
#include <uuid.h>

#include "job/log.h"
#include "lib/escape.h"
#include "lib/store.h"

/* FTP's replies for a transfer that is complete, and for one that was aborted. */
#define FTP_COMPLETE	226
#define FTP_ABORTED	426
/* The engine's largest I/O. */
#define BLOCK_BYTES	(1024 * 1024)

void transfer_entry_text(struct json_object *entry, const char *key, const char *text)
{
	char *valid = escape_invalid(text);

	if (*valid)
		store_put_text(entry, key, valid);
	free(valid);
}

struct json_object *transfer_entry_new(const struct job_status *job)
{
	struct json_object *entry = must(json_object_new_object());
	const struct passwd *user = getpwuid(job->uid);
	char text[HOST_NAME_MAX + 1] = "";
	uuid_t uuid;

	store_put_number(entry, "version", TRANSFER_VERSION);
	gethostname(text, sizeof(text) - 1);
	transfer_entry_text(entry, "host", text);
	uuid_generate_random(uuid);
	uuid_unparse_lower(uuid, text);
	store_put_text(entry, "uuid", text);
	store_put_number(entry, "id", job->id);
	store_put_number(entry, "uid", job->uid);
	transfer_entry_text(entry, "user", user ? user->pw_name : "");
	store_put_text(entry, "started", units_format_date(text, job->started));
	if (job->fetches || job->streams)
		store_put_text(entry, "kind", job->fetches ? "fetch" : "stream");
	store_put_number(entry, "lanes", 0);
	store_put_number(entry, "retries", 0);
	return entry;
}

void transfer_entry_update(struct json_object *entry, const struct job_status *job, uint64_t ended)
{
	char text[UNITS_TEXT_MAX];

	store_put_text(entry, "ended", units_format_date(text, ended));
	json_object_object_add(entry, "time_seconds", store_seconds(job->elapsed));
	for (const struct job_count *count = job_counts; count->key; count++) {
		snprintf(text, sizeof(text), "%s_bytes", count->key);
		store_put_number(entry, text, *job_count(job, count));
	}
	for (int i = 0; job->fetches && i < JOB_FILES; i++)
		store_put_number(entry, job_files_keys[i], job->files[i]);
	store_put_number(entry, "rate_bps", job_mean_rate(job));
	if (!job->indexed_at)
		return;
	store_put_text(entry, "indexed", units_format_date(text, job->indexed_at));
	json_object_object_add(entry, "index_age_seconds",
			       store_seconds(ended - MIN(ended, job->indexed_at)));
}

void transfer_entry_conclude(struct json_object *entry, const char *result, int code,
			     const char *error)
{
	store_put_text(entry, "result", result);
	if (code)
		store_put_text(entry, "cause", error_cause(code));
	transfer_entry_text(entry, "error", error);
}

static void describe_time(struct out *out, struct json_object *entry, const char *name,
			  const char *key)
{
	struct json_object *value = json_object_object_get(entry, key);
	double seconds = json_object_get_double(value);

	if (value)
		out_num(out, name, seconds > 0 && seconds < UINT32_MAX ? seconds * USEC_PER_SEC : 0,
			UNIT_USEC);
}

static void describe_text(struct out *out, struct json_object *entry, const char *key)
{
	if (*store_text(entry, key))
		out_str(out, key, store_text(entry, key));
}

void transfer_entry_describe(struct out *out, struct json_object *entry)
{
	static const char *const names[] = {
		"user", "login", "label", "source", "destination", "list", "peer", "cause", "error",
	};

	describe_text(out, entry, "ended");
	describe_text(out, entry, "result");
	out_nonzero(out, "files", store_number(entry, job_files_keys[FILES_COPIED]), UNIT_COUNT);
	out_nonzero(out, "deleted", store_number(entry, job_files_keys[FILES_DELETED]), UNIT_COUNT);
	out_num(out, "copied", store_number(entry, "copied_bytes"), UNIT_BYTES);
	describe_time(out, entry, "time", "time_seconds");
	out_num(out, "rate", store_number(entry, "rate_bps"), UNIT_RATE);
	describe_time(out, entry, "index_age", "index_age_seconds");
	out_nonzero(out, "lanes", store_number(entry, "lanes"), UNIT_COUNT);
	out_nonzero(out, "retries", store_number(entry, "retries"), UNIT_COUNT);
	out_nonzero(out, "digest_errors", store_number(entry, "digest_errors"), UNIT_COUNT);
	out_nonzero(out, "lanes_dropped", store_number(entry, "lanes_dropped"), UNIT_COUNT);
	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		describe_text(out, entry, names[i]);
}

static void print_word(FILE *file, const char *before, const char *text, const char *otherwise)
{
	char *word = escape_word(*text ? text : otherwise);

	fprintf(file, "%s%s", before, word);
	free(word);
}

/* GridFTP's dates are ours with no separators. */
static void print_date(FILE *file, const char *before, const char *date)
{
	fputs(before, file);
	for (; *date; date++)
		if (isdigit((unsigned char)*date) || *date == '.')
			fputc(*date, file);
}

/* As a server sees it: FILE is this host's end, and STOR means that it was written. */
void transfer_entry_print_gridftp(FILE *file, struct json_object *entry)
{
	bool sent = !strcmp(store_text(entry, "direction"), "push");
	uint64_t copied = store_number(entry, "copied_bytes");
	uint64_t spared = store_number(entry, "resumed_bytes") + store_number(entry, "holes_bytes");

	print_date(file, "DATE=", store_text(entry, "ended"));
	print_word(file, " HOST=", store_text(entry, "host"), "localhost");
	print_date(file, " PROG=nvwan NL.EVNT=FTP_INFO START=", store_text(entry, "started"));
	print_word(file, " USER=", store_text(entry, "user"), store_text(entry, "uid"));
	print_word(file, " FILE=", store_text(entry, sent ? "source" : "destination"), "-");
	fprintf(file, " BUFFER=%" PRIu64 " BLOCK=%d NBYTES=%" PRIu64 " VOLUME=/ STREAMS=%" PRIu64,
		store_number(entry, "window_bytes"), BLOCK_BYTES,
		copied > spared ? copied - spared : 0, store_number(entry, "lanes") ?: 1);
	print_word(file, " STRIPES=1 DEST=[", store_text(entry, "peer"), "0.0.0.0");
	fprintf(file, "] TYPE=%s CODE=%d", sent ? "RETR" : "STOR",
		strcmp(store_text(entry, "result"), "done") ? FTP_ABORTED : FTP_COMPLETE);
	print_word(file, " TASKID=", store_text(entry, "label"), "none");
	fputc('\n', file);
}
