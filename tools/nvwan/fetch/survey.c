// SPDX-License-Identifier: GPL-2.0
/* Finds out what DIR has already. */
#include <errno.h>
#include <string.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "fetch/acl.h"
#include "fetch/attrs.h"
#include "fetch/notes.h"
#include "fetch/overlap.h"
#include "fetch/record.h"
#include "fetch/stranger.h"
#include "fetch/survey.h"
#include "fetch/system.h"
#include "fetch/temp.h"

struct survey {
	struct listing at;
	struct fetch_tree *tree, *other;
};

static bool has_attrs(const struct listing *at, uint32_t number, const struct stat *st)
{
	int flags = S_ISREG(st->st_mode) ? O_RDONLY : O_PATH;
	int fd = openat(at->fd, at->fetch->entries[number].name, flags | TREE_FILE_FLAGS);
	bool right = fd >= 0 && attrs_match(at->fetch, number, fd, st);

	if (fd >= 0)
		close(fd);
	return right;
}

/* Its other names may lie outside DIR, and what anyone may have put there gets no set-id bit. */
static bool can_be_mended(const struct fetch *fetch, uint32_t number, const struct stat *st)
{
	return st->st_nlink == 1 && !(attrs_mode(fetch, number) & (S_ISUID | S_ISGID));
}

static unsigned int judge_file(const struct listing *at, uint32_t number, const struct stat *st)
{
	struct fetch *fetch = at->fetch;
	const struct dataset_entry *file = &fetch->entries[number];
	enum record_trust trust = record_trust(fetch, number, st);
	unsigned int marks = MARK_ALIKE | MARK_CURRENT;

	if (trust == TRUST_NONE)
		return MARK_DIFFERS;
	/* To compare a sparse file would send its holes too. */
	if (trust == TRUST_ALIKE ||
	    (trust == TRUST_SUSPECT && file->sparse && !fetch->job.options.verify))
		return MARK_ALIKE;
	if (trust == TRUST_KNOWN && attrs_rights_match(fetch, number, st))
		return marks;
	/* The run that put it there may have been killed before its last flush. */
	if (trust != TRUST_KNOWN)
		fetch->changed = true;
	if (trust == TRUST_SUSPECT && file->size)
		marks |= MARK_SUSPECT;
	if (has_attrs(at, number, st))
		return marks;
	return can_be_mended(fetch, number, st) ? marks | MARK_MENDS : MARK_ALIKE;
}

static bool has_target(int fd, const struct dataset_entry *link)
{
	char target[DATASET_TARGET_MAX + 1];
	ssize_t size = readlinkat(fd, link->name, target, sizeof(target));

	return size == (ssize_t)strlen(link->target) && !memcmp(target, link->target, size);
}

static bool is_linked(struct survey *survey, uint32_t first, const struct stat *link)
{
	const struct dataset_entry *entries = survey->at.fetch->entries;
	int fd = tree_parent(survey->other, first);
	struct stat st;

	return link->st_nlink > 1 && fd >= 0 &&
	       !fstatat(fd, entries[first].name, &st, AT_SYMLINK_NOFOLLOW) &&
	       st.st_dev == link->st_dev && st.st_ino == link->st_ino;
}

/* Returns the marks of what is no directory, and has the entry's type. */
static unsigned int judge(struct survey *survey, uint32_t number, const struct stat *st)
{
	const struct fetch *fetch = survey->at.fetch;
	const struct dataset_entry *entry = &fetch->entries[number];
	bool same;

	if (entry->type == DATASET_FILE)
		return judge_file(&survey->at, number, st);
	if (entry->type == DATASET_HARDLINK)
		return MARK_ALIKE | (is_linked(survey, entry->first, st) ? MARK_CURRENT : 0);
	if (entry->type == DATASET_SYMLINK)
		same = has_target(survey->at.fd, entry) && attrs_rights_match(fetch, number, st);
	else
		same = st->st_rdev == makedev(entry->major, entry->minor) &&
		       has_attrs(&survey->at, number, st);
	return same && attrs_time_matches(fetch, number, st) ? MARK_CURRENT : MARK_DIFFERS;
}

static void survey_child(struct survey *survey, uint32_t number)
{
	struct fetch *fetch = survey->at.fetch;
	const struct dataset_entry *entry = &fetch->entries[number];
	unsigned int above = fetch->marks[entry->parent];
	struct stat st;
	int ret = listing_stat(&survey->at, entry->name, &st);

	if (ret) {
		if (ret != -ENOENT)
			fetch_fail(fetch, number, ret, "cannot look at it");
	} else if ((st.st_mode & S_IFMT) != attrs_type(entry)) {
		if (fetch_has(fetch, number, MARK_CHOSEN))
			strangers_note_conflict(&survey->at, number, &st);
	} else if (S_ISDIR(st.st_mode)) {
		fetch_mark(fetch, number, MARK_PRESENT | (above & MARK_MOUNTED));
	} else {
		fetch_mark(fetch, number, MARK_PRESENT | (above & MARK_FS) |
					  (st.st_nlink > 1 ? MARK_SHARED : 0));
		fetch_mark(fetch, number, judge(survey, number, &st));
		record_note(fetch, number, &st);
	}
}

static uint32_t find_original(const struct listing *at, const struct fetch_temp *temp)
{
	for (size_t i = 0; temp->flushed && i < at->count; i++) {
		const struct dataset_entry *file = &at->fetch->entries[at->children[i].entry];

		if (file->type == DATASET_FILE && file->stamp && temp->flushed <= file->size &&
		    temp_identity(file) == temp->identity)
			return at->children[i].entry;
	}
	return 0;
}

static bool adopt(struct survey *survey, const char *name, uint32_t entry, uint64_t flushed)
{
	struct fetch *fetch = survey->at.fetch;
	struct fetch_resume *resume;
	char own[TEMP_NAME_MAX];
	struct stat st;

	if (!fetch_is_wanted(fetch, entry) || fetch_has(fetch, entry, MARK_RESUMES) ||
	    listing_stat(&survey->at, name, &st) || !temp_is_sound(fetch, entry, &st) ||
	    temp_rename(survey->tree, entry, name, temp_name(fetch, entry, flushed, own)))
		return false;
	fetch_mark(fetch, entry, MARK_RESUMES);
	pthread_mutex_lock(&fetch->lock);
	resume = array_append(&fetch->resumes, &fetch->resume_count, sizeof(*resume));
	*resume = (struct fetch_resume){ entry, flushed };
	pthread_mutex_unlock(&fetch->lock);
	return true;
}

static void survey_temp(struct survey *survey, const char *name, const struct fetch_temp *temp)
{
	const struct listing *at = &survey->at;
	struct fetch *fetch = at->fetch;
	struct tree_attempt attempt = { fetch, at->directory, at->fd, 0 };
	uint32_t original = find_original(at, temp);

	if (temp->group == fetch->group && temp->shard != fetch->options.shard && !fetch->widened)
		return;
	if (original && (!fetch_is_due(fetch, original) ||
			 adopt(survey, name, original, temp->flushed)))
		return;
	fetch_mark(fetch, at->directory, MARK_DIRTY);
	tree_unlink(&attempt, name, 0);
}

static void survey_names(struct survey *survey)
{
	const struct listing *at = &survey->at;
	struct fetch *fetch = at->fetch;
	struct fetch_temp temp;

	for (size_t i = 0; i < at->count && !fetch->stopping; i++) {
		uint32_t child = at->children[i].entry;

		if (at->children[i].found &&
		    (fetch_is_due(fetch, child) || fetch_has(fetch, child, MARK_VISITED)))
			survey_child(survey, child);
	}
	for (size_t i = 0; i < at->strangers.count && !fetch->stopping; i++)
		if (!fetch->job.options.dry_run && temp_parse(at->strangers.item[i], &temp))
			survey_temp(survey, at->strangers.item[i], &temp);
	strangers_note(at);
}

static bool survey_self(const struct listing *at)
{
	struct fetch *fetch = at->fetch;
	uint32_t number = at->directory;
	struct stat st;
	int ret = fstat(at->fd, &st) ? -errno : system_add(fetch, number, at->fd, st.st_dev);

	if (ret == -E2BIG)
		fetch_fail(fetch, number, 0, "a fetch writes to at most 16 file systems");
	else if (ret)
		fetch_fail(fetch, number, ret, "cannot read this directory");
	else if (number && !fetch->job.options.dry_run && tree_is_claimed(at->fd, 0, 0))
		fetch_fail(fetch, number, 0, "it is in use by another fetch");
	if (fetch_has(fetch, number, MARK_FAILED) || overlap_refuses(fetch, &st))
		return false;
	if (fetch_has(fetch, number, MARK_CHOSEN) && !attrs_match(fetch, number, at->fd, &st))
		fetch_mark(fetch, number, MARK_MENDS);
	if (fetch_has(fetch, number, MARK_MINE | MARK_CHOSEN) &&
	    (fetch_has(fetch, number, MARK_MENDS) || !attrs_time_matches(fetch, number, &st)))
		fetch_mark(fetch, number, MARK_DIRTY);
	if (number && fetch->options.delete && tree_is_mount(at->fd, fetch->systems->dev))
		fetch_mark(fetch, number, MARK_MOUNTED);
	if (acl_is_inherited(at->fd))
		fetch->masked = true;
	return true;
}

void fetch_survey(struct fetch_tree *tree, struct fetch_tree *other, uint32_t directory)
{
	struct survey survey = { .tree = tree, .other = other };

	if (listing_read(&survey.at, tree, directory) && survey_self(&survey.at))
		survey_names(&survey);
	listing_free(&survey.at);
}
