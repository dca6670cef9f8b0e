// SPDX-License-Identifier: GPL-2.0
/* Lists the entries of a dataset for "nvwan ls". It prints as it goes, so any number will do. */
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "fetch/fetch.h"
#include "lib/escape.h"
#include "replica/select.h"

#define TIME_SIZE 48

struct browsing {
	const struct fetch *fetch;
	uint32_t next, end;
};

static const char *const type_names[DATASET_TYPES] = {
	"directory", "file", "symlink", "hardlink", "char", "block", "fifo", "socket", "unreadable",
};

/* Returns the entry that has a file's size and checksum, or NULL for anything else. */
static const struct dataset_entry *file_of(const struct fetch *fetch, uint32_t number)
{
	const struct dataset_entry *entry = &fetch->entries[number];

	if (entry->type == DATASET_HARDLINK)
		return &fetch->entries[entry->first];
	return entry->type == DATASET_FILE ? entry : NULL;
}

static const char *time_of(const struct dataset_entry *entry, bool exact, char text[TIME_SIZE])
{
	time_t seconds = entry->mtime;
	struct tm date = {};
	size_t length;

	gmtime_r(&seconds, &date);
	length = strftime(text, TIME_SIZE, "%FT%T", &date);
	if (exact)
		length += sprintf(text + length, ".%09u", entry->mtime_ns);
	str_copy(text + length, "Z", TIME_SIZE - length);
	return text;
}

static bool describe_next(struct out *out, void *context)
{
	struct browsing *browsing = context;
	const struct fetch *fetch = browsing->fetch;
	const struct dataset_entry *entry, *file;
	char text[SUM_TEXT_SIZE], *path;

	if (browsing->next == browsing->end)
		return false;
	entry = &fetch->entries[browsing->next];
	file = file_of(fetch, browsing->next);
	path = dataset_path(fetch->entries, browsing->next++);
	out_str(out, "path", path);
	free(path);
	out_str(out, "type", type_names[entry->type]);
	out_num(out, "mode", entry->mode, UNIT_COUNT);
	out_str(out, "mtime", time_of(entry, true, text));
	if (file)
		out_num(out, "size", file->size, UNIT_BYTES);
	if (file && file->sum)
		out_str(out, "checksum", sum_format(fetch->footer.algorithm, file->sum, text));
	if (file && file->busy)
		out_bool(out, "busy", true);
	if (entry->type == DATASET_SYMLINK)
		out_str(out, "target", entry->target);
	return true;
}

static void print_line(const struct fetch *fetch, uint32_t number)
{
	const struct dataset_entry *entry = &fetch->entries[number], *file = file_of(fetch, number);
	enum sum_algorithm algorithm = fetch->footer.algorithm;
	char *path = dataset_path(fetch->entries, number), *shown = escape_text(path);
	char *target = escape_text(entry->type == DATASET_SYMLINK ? entry->target : "");
	char time[TIME_SIZE], sum[SUM_TEXT_SIZE];

	printf("%c %04o %14" PRIu64 " %s ", "d-l-cbps?"[entry->type], entry->mode,
	       file ? file->size : 0, time_of(entry, false, time));
	if (algorithm)
		printf("%-*s ", (int)(2 * sum_size(algorithm)),
		       file && file->sum ? sum_format(algorithm, file->sum, sum) : "-");
	printf("%s%s%s\n", shown, *target ? " -> " : "", target);
	free(target);
	free(shown);
	free(path);
}

/* A directory stands for what is below it. */
static int find_range(struct fetch *fetch, const char *path, struct browsing *browsing,
		      struct error *err)
{
	uint32_t top = 0;

	if (path)
		strlist_add(&fetch->options.names, path);
	if (fetch_select(fetch, err))
		return error_set(err, err->code, "%s has no '%s'", fetch->src->name, path);
	while (path && !fetch_has(fetch, top, MARK_NAMED))
		top++;
	*browsing = (struct browsing){
		fetch, top + (fetch->entries[top].type == DATASET_DIRECTORY), fetch->ends[top],
	};
	return 0;
}

static int print_entries(struct browsing *browsing, struct out *out, struct error *err)
{
	const struct fetch *fetch = browsing->fetch;
	const struct dataset_footer *footer = &fetch->footer;

	if (footer->incomplete)
		error_warn(err, "the export is incomplete: part of its tree was unreadable");
	if (!out_json) {
		while (browsing->next < browsing->end)
			print_line(fetch, browsing->next++);
		return 0;
	}
	if (footer->walked_at)
		out_num(out, "index_age", usec_since(footer->walked_at), UNIT_USEC);
	if (footer->algorithm)
		out_str(out, "checksums", sum_name(footer->algorithm));
	return out_stream_list(out, "entries", describe_next, browsing, err);
}

/* It is a dry run without a destination. */
int fetch_list(struct fetch *fetch, const char *path, struct out *out, struct error *err)
{
	struct job *job = &fetch->job;
	struct browsing browsing;
	int ret;

	job->options.dry_run = true;
	fetch->options.shards = 1;
	job_init(job, &fetch_job);
	fetch_init(fetch);
	ret = endpoints_add(&job->ends, job->options.source, "/", 0, &fetch->src, &fetch->dst,
			    err) ?: job_connect(job, 0, err) ?: fetch_read_index(fetch, err) ?:
	      find_range(fetch, path, &browsing, err) ?: print_entries(&browsing, out, err);
	fetch_close(fetch);
	fetch_unprepare(fetch);
	return job_end(job, ret, err);
}
