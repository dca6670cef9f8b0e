// SPDX-License-Identifier: GPL-2.0
/* Reads the names of --files-from, and finds their entries. */
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "lib/file.h"
#include "replica/errors.h"
#include "replica/history.h"
#include "replica/select.h"

#define LIST_MAX	(1024U * 1024 * 1024)
#define BLANKS		" \t"

struct keyed_entry {
	uint64_t key;
	uint32_t entry;
};

static int read_all(int fd, struct buffer *text)
{
	char bytes[65536];
	ssize_t got;

	while (text->size <= LIST_MAX && (got = read(fd, bytes, sizeof(bytes))) > 0)
		buffer_append(text, bytes, got);
	return text->size > LIST_MAX ? -EFBIG : got ? -errno : 0;
}

static void split(struct buffer *text, struct fetch_options *options)
{
	const char *ends;

	options->names_are_lines = !text->size || !memchr(text->bytes, '\0', text->size);
	ends = options->names_are_lines ? "\r\n" : "";
	buffer_append(text, "", 1);
	for (char *at = text->bytes; at < text->bytes + text->size; at += strlen(at) + 1) {
		at[strcspn(at, ends)] = '\0';
		if (*at)
			strlist_add(&options->names, at);
	}
}

int names_read(struct fetch_options *options, struct error *err)
{
	const char *path = options->files_from;
	int fd = strcmp(path, "-") ? operand_open(path, O_RDONLY | O_CLOEXEC, 0) :
				     dup(STDIN_FILENO);
	struct buffer text = {};
	int ret = fd < 0 ? -errno : read_all(fd, &text);

	if (ret)
		error_sys(err, ret, "cannot read --files-from %s%s", path,
			  ret == -EFBIG ? ", which is over 1 GiB" : "");
	else if (text.size > 1 && (!memcmp(text.bytes, "\xff\xfe", 2) ||
				   !memcmp(text.bytes, "\xfe\xff", 2)))
		ret = error_usage(err, "--files-from %s is UTF-16: save it as UTF-8", path);
	else
		split(&text, options);
	if (!ret && !options->names.count)
		ret = error_usage(err, "--files-from %s has no names", path);
	if (fd >= 0)
		close(fd);
	free(text.bytes);
	return ret;
}

static struct keyed_entry *key_entries(const struct fetch *fetch)
{
	struct keyed_entry *keyed = xzalloc(fetch->footer.entries * sizeof(*keyed));

	keyed->key = HASH_START;
	for (uint32_t i = 1; i < fetch->footer.entries; i++)
		keyed[i] = (struct keyed_entry){
			history_key(keyed[fetch->entries[i].parent].key,
				    fetch->entries[i].name, true),
			i,
		};
	qsort(keyed, fetch->footer.entries, sizeof(*keyed), compare_keys);
	return keyed;
}

/* Empty components and "." change nothing. Returns whether it has marked an entry. */
static bool mark(struct fetch *fetch, const struct keyed_entry *keyed, const char *name)
{
	char *copy = xstrdup(name), *rest;
	struct keyed_entry at = { HASH_START, 0 };
	bool found = *name;

	for (char *part = strtok_r(copy, "/", &rest); part && found;
	     part = strtok_r(NULL, "/", &rest)) {
		uint64_t key = history_key(at.key, part, true);
		const struct keyed_entry *next;

		if (!strcmp(part, "."))
			continue;
		next = bsearch(&key, keyed, fetch->footer.entries, sizeof(*keyed), compare_keys);
		found = next && fetch->entries[next->entry].parent == at.entry &&
			!strcmp(fetch->entries[next->entry].name, part);
		at = found ? *next : at;
	}
	free(copy);
	if (found)
		fetch_mark(fetch, at.entry, MARK_NAMED);
	return found;
}

/* A line that is no name as it stands may have what an editor or a spreadsheet has added. */
static bool mark_line(struct fetch *fetch, const struct keyed_entry *keyed, const char *line)
{
	char *copy = xstrdup(line), *start = copy, *end = copy + strlen(copy);
	bool found;

	if (str_starts(start, BYTE_ORDER_MARK))
		start += strlen(BYTE_ORDER_MARK);
	found = mark(fetch, keyed, start);
	start += strspn(start, BLANKS);
	while (end > start && strchr(BLANKS, end[-1]))
		*--end = '\0';
	found = found || !*start || mark(fetch, keyed, start) || str_starts(start, "# ");
	if (!found && end > start + 2 && *start == '"' && end[-1] == '"') {
		end[-1] = '\0';
		found = mark(fetch, keyed, start + 1);
	}
	free(copy);
	return found;
}

int names_mark(struct fetch *fetch, struct error *err)
{
	const struct strlist *names = &fetch->options.names;
	struct keyed_entry *keyed = names->count ? key_entries(fetch) : NULL;
	const char *first = NULL;
	size_t absent = 0;

	for (size_t i = 0; i < names->count; i++) {
		const char *name = names->item[i];

		if (mark(fetch, keyed, name) ||
		    (fetch->options.names_are_lines && mark_line(fetch, keyed, name)))
			continue;
		if (absent++ && absent <= FETCH_NAMED_MAX)
			error_warn(err, "the source has no '%s' either", name);
		first = first ?: name;
	}
	free(keyed);
	if (!absent)
		return 0;
	return error_set(err, -ENOENT, "%s lacks %zu of the names of --files-from%s '%.600s'",
			 fetch->src->name, absent, absent > 1 ? "; the first is" : ":", first);
}

void names_check_directories(struct fetch *fetch)
{
	for (uint32_t i = 1; fetch->options.names.count && i < fetch->footer.entries; i++) {
		bool bare = fetch_has(fetch, i, MARK_NAMED) && fetch->ends[i] > i + 1;

		for (uint32_t j = i + 1; bare && j < fetch->ends[i]; j = fetch->ends[j])
			bare = !fetch_has(fetch, j, MARK_CHOSEN);
		if (bare)
			fetch_warn(fetch, i, "--files-from names nothing in it, so it comes empty");
	}
}
