// SPDX-License-Identifier: GPL-2.0
/* Finds out what DIR has already. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/sysmacros.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "fetch_attrs.h"
#include "fetch_notes.h"
#include "fetch_survey.h"
#include "fetch_temp.h"

struct survey {
	struct fetch *fetch;
	struct fetch_tree *tree, *other;
	uint32_t directory;
	int fd;
	uint32_t *children;		/* in the order of their names */
	size_t count;
	struct strlist strangers;	/* names that the index does not have */
};

static bool is_child(struct survey *survey, size_t index, const char *name)
{
	return index < survey->count &&
	       !strcmp(survey->fetch->entries[survey->children[index]].name, name);
}

static void note_name(const char *name, void *context)
{
	struct survey *survey = context;
	size_t low = 0, high = survey->count;

	while (low < high) {
		size_t middle = (low + high) / 2;

		if (strcmp(survey->fetch->entries[survey->children[middle]].name, name) < 0)
			low = middle + 1;
		else
			high = middle;
	}
	if (is_child(survey, low, name))
		fetch_mark(survey->fetch, survey->children[low], MARK_PRESENT);
	else
		strlist_add(&survey->strangers, name);
}

/* A file with other names is left as it is, for those may lie outside DIR. */
static bool mend_file(struct survey *survey, uint32_t number, const struct stat *seen)
{
	const struct dataset_entry *entry = &survey->fetch->entries[number];
	bool right = attrs_rights_match(survey->fetch, number, seen);
	struct stat st;
	int fd;

	if (right && !attrs_have_xattrs(entry))
		return true;
	fd = openat(survey->fd, entry->name, O_RDONLY | TREE_FILE_FLAGS);
	if (fd < 0)
		return right;
	right = right && attrs_xattrs_match(entry, fd);
	/* Nor does what anyone may have put there get a set-id bit. */
	if (!right && !(attrs_mode(survey->fetch, number) & (S_ISUID | S_ISGID)) &&
	    !fstat(fd, &st) && st.st_ino == seen->st_ino && st.st_nlink == 1) {
		survey->fetch->changed = true;
		right = survey->fetch->options.dry_run ||
			!attrs_set(survey->fetch, number, fd, &st);
	}
	close(fd);
	return right;
}

static bool has_target(int fd, const struct dataset_entry *link)
{
	char target[DATASET_TARGET_MAX + 1];
	ssize_t size = readlinkat(fd, link->name, target, sizeof(target));

	return size == (ssize_t)strlen(link->target) && !memcmp(target, link->target, size);
}

static bool is_linked(struct survey *survey, uint32_t first, const struct stat *link)
{
	const struct dataset_entry *entries = survey->fetch->entries;
	int fd = tree_parent(survey->other, first);
	struct stat st;

	return fd >= 0 && !fstatat(fd, entries[first].name, &st, AT_SYMLINK_NOFOLLOW) &&
	       st.st_dev == link->st_dev && st.st_ino == link->st_ino;
}

static bool is_current(struct survey *survey, uint32_t number, const struct stat *st)
{
	const struct dataset_entry *entry = &survey->fetch->entries[number];

	if (entry->type == DATASET_HARDLINK)
		return is_linked(survey, entry->first, st);
	if (!attrs_time_matches(entry, st))
		return false;
	if (entry->type == DATASET_FILE)
		return (uint64_t)st->st_size == entry->size && mend_file(survey, number, st);
	return attrs_rights_match(survey->fetch, number, st) &&
	       (entry->type == DATASET_SYMLINK ? has_target(survey->fd, entry) :
		st->st_rdev == makedev(entry->major, entry->minor));
}

static bool may_delete(const struct survey *survey)
{
	return survey->fetch->options.delete &&
	       !fetch_has(survey->fetch, survey->directory, MARK_MOUNTED);
}

static void resolve_conflict(struct survey *survey, uint32_t number, const struct stat *st)
{
	struct fetch *fetch = survey->fetch;
	const struct dataset_entry *entry = &fetch->entries[number];
	struct tree_attempt attempt = { fetch, survey->directory, survey->fd, 0 };
	bool gone = may_delete(survey) && fetch_has(fetch, number, MARK_CHOSEN);

	if (gone && S_ISDIR(st->st_mode)) {
		gone = fetch_delete(fetch, survey->directory, survey->fd, entry->name);
	} else if (gone && entry->type == DATASET_DIRECTORY && !fetch->options.dry_run) {
		/* Another shard may have put the directory there meanwhile. */
		int ret = tree_unlink(&attempt, entry->name, 0);

		gone = !ret || ret == -EISDIR;
	}
	fetch->marks[number] &= ~MARK_PRESENT;
	if (!gone && fetch_has(fetch, number, MARK_CHOSEN))
		fetch_fail(fetch, number, 0, fetch->options.delete ?
			   "something of another type is in its place, and cannot be deleted" :
			   "something of another type is in its place; --delete replaces that");
}

static void survey_child(struct survey *survey, uint32_t number)
{
	struct fetch *fetch = survey->fetch;
	const struct dataset_entry *entry = &fetch->entries[number];
	struct tree_attempt attempt = { fetch, survey->directory, survey->fd, 0 };
	struct stat st;

	while (fstatat(survey->fd, entry->name, &st, AT_SYMLINK_NOFOLLOW)) {
		if (tree_unlock(&attempt))
			continue;
		if (errno != ENOENT)
			fetch_fail(fetch, number, -errno, "cannot look at it");
		fetch->marks[number] &= ~MARK_PRESENT;
		return;
	}
	if ((st.st_mode & S_IFMT) != attrs_type(entry))
		resolve_conflict(survey, number, &st);
	else if (S_ISDIR(st.st_mode))
		fetch_mark(fetch, number, fetch->marks[survey->directory] & MARK_MOUNTED);
	else if (is_current(survey, number, &st))
		fetch_mark(fetch, number, MARK_CURRENT);
}

static uint32_t find_original(const struct survey *survey, const struct fetch_temp *temp)
{
	for (size_t i = 0; temp->flushed && i < survey->count; i++) {
		const struct dataset_entry *file = &survey->fetch->entries[survey->children[i]];

		if (file->type == DATASET_FILE && file->stamp && temp->flushed <= file->size &&
		    temp_identity(file) == temp->identity)
			return survey->children[i];
	}
	return 0;
}

static bool adopt(struct survey *survey, const char *name, uint32_t entry, uint64_t flushed)
{
	struct fetch *fetch = survey->fetch;
	struct fetch_resume *resume;
	char own[TEMP_NAME_MAX];
	struct stat st;

	if (!fetch_is_wanted(fetch, entry) || fetch_has(fetch, entry, MARK_RESUMES) ||
	    fstatat(survey->fd, name, &st, AT_SYMLINK_NOFOLLOW) ||
	    !temp_is_sound(&fetch->entries[entry], &st) ||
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
	struct fetch *fetch = survey->fetch;
	struct tree_attempt attempt = { fetch, survey->directory, survey->fd, 0 };
	uint32_t original = find_original(survey, temp);

	if (temp->group == fetch->group && temp->shard != fetch->options.shard)
		return;
	if (original && (!fetch_is_due(fetch, original) ||
			 adopt(survey, name, original, temp->flushed)))
		return;
	fetch_mark(fetch, survey->directory, MARK_DIRTY);
	tree_unlink(&attempt, name, 0);
}

static void survey_names(struct survey *survey)
{
	struct fetch *fetch = survey->fetch;
	struct fetch_temp temp;

	for (size_t i = 0; i < survey->count && !fetch->stopping; i++) {
		uint32_t child = survey->children[i];

		if (fetch_has(fetch, child, MARK_PRESENT) &&
		    (fetch_is_due(fetch, child) || fetch_has(fetch, child, MARK_VISITED)))
			survey_child(survey, child);
	}
	for (size_t i = 0; i < survey->strangers.count && !fetch->stopping; i++) {
		const char *name = survey->strangers.item[i];

		if (temp_parse(name, &temp)) {
			if (!fetch->options.dry_run)
				survey_temp(survey, name, &temp);
		} else if (may_delete(survey) && fetch_has(fetch, survey->directory, MARK_MINE)) {
			fetch_delete(fetch, survey->directory, survey->fd, name);
		}
	}
}

static int survey_self(struct survey *survey)
{
	struct fetch *fetch = survey->fetch;
	uint32_t number = survey->directory;
	const struct dataset_entry *entry = &fetch->entries[number];
	struct stat st;

	if (fstat(survey->fd, &st))
		return -errno;
	if (fetch_has(fetch, number, MARK_MINE) &&
	    !(attrs_time_matches(entry, &st) && attrs_rights_match(fetch, number, &st) &&
	      attrs_xattrs_match(entry, survey->fd)))
		fetch_mark(fetch, number, MARK_DIRTY);
	if (number && fetch->options.delete && tree_is_mount(survey->fd, fetch->systems->dev))
		fetch_mark(fetch, number, MARK_MOUNTED);
	if (fgetxattr(survey->fd, "system.posix_acl_default", NULL, 0) > 0)
		fetch->masked = true;
	return tree_add_system(fetch, survey->fd, st.st_dev);
}

static void list_children(struct survey *survey)
{
	const uint32_t *ends = survey->fetch->ends;
	uint32_t first = survey->directory + 1, end = ends[survey->directory];
	size_t count = 0;

	for (uint32_t i = first; i < end; i = ends[i])
		count++;
	survey->children = xzalloc(count * sizeof(*survey->children));
	for (uint32_t i = first; i < end; i = ends[i])
		survey->children[survey->count++] = i;
}

void fetch_survey(struct fetch_tree *tree, struct fetch_tree *other, uint32_t directory)
{
	struct survey survey = {
		.fetch = tree->fetch,
		.tree = tree,
		.other = other,
		.directory = directory,
		.fd = tree_directory(tree, directory),
	};
	int ret;

	list_children(&survey);
	ret = survey.fd < 0 ? survey.fd :
	      survey_self(&survey) ?: tree_list(survey.fd, note_name, &survey);
	if (ret == -E2BIG)
		fetch_fail(survey.fetch, directory, 0, "a fetch writes to at most 16 file systems");
	else if (ret)
		fetch_fail(survey.fetch, directory, ret, "cannot read this directory");
	else
		survey_names(&survey);
	strlist_free(&survey.strangers);
	free(survey.children);
}
