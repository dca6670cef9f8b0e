// SPDX-License-Identifier: GPL-2.0
/* Stores the state of each label in a JSON file of its own. interfaces.rst has the keys. */
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "job/label.h"
#include "lib/escape.h"
#include "nvme/fabric.h"

#define LABEL_DIR	STORE_PERSISTENT "/labels"
#define LABEL_FILE	LABEL_DIR "/%s.json"
#define LABEL_VERSION	1
/* For each user, so that none can push out the labels of another. */
#define LABELS_MAX	1000

static char *path_of(const char *label, uid_t uid)
{
	char uuid[FABRIC_UUID_SIZE];

	fabric_uuid("label", "", label, uuid);
	return xasprintf(LABEL_DIR "/%u-%s.json", uid, uuid);
}

static void make_room(uid_t uid)
{
	struct strlist names = store_names(LABEL_DIR);
	char *prefix = xasprintf("%u-", uid), *oldest = NULL;
	time_t oldest_time = 0;
	size_t count = 0;

	for (size_t i = 0; i < names.count; i++) {
		char *path = xasprintf(LABEL_FILE, names.item[i]);
		struct stat st;

		if (str_starts(names.item[i], prefix) && !stat(path, &st) &&
		    (!count++ || st.st_mtime < oldest_time)) {
			free(oldest);
			oldest = xstrdup(path);
			oldest_time = st.st_mtime;
		}
		free(path);
	}
	if (count >= LABELS_MAX)
		unlink(oldest);
	free(oldest);
	free(prefix);
	strlist_free(&names);
}

static void update(const char *label, const struct label_state *state)
{
	char *path = path_of(label, state->uid);
	struct json_object *root;

	if (store_read(path, &root))
		make_room(state->uid);
	if (store_number(root, "version") != LABEL_VERSION) {
		json_object_put(root);
		root = store_new(LABEL_VERSION);
	}
	store_put_text(root, "label", label);
	store_put_number(root, "uid", state->uid);
	store_put_text(root, "result", state->result);
	store_put_text(root, "cause", state->cause);
	store_put_flag(root, "follows", state->follows);
	if (!strcmp(state->result, "done")) {
		store_put_number(root, "succeeded_usec", state->succeeded_at ?: realtime_usec());
		store_put_number(root, "current_usec", state->current_at ?: realtime_usec());
		store_put_number(root, "deferred", state->deferred);
	}
	store_write(path, root, true);
	free(path);
}

void label_note(const struct label_state *state)
{
	char *label;
	int lock;

	if (!state->label || !*state->label || store_make_directory(LABEL_DIR, 0700))
		return;
	lock = open(LABEL_DIR, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (lock < 0)
		return;
	flock(lock, LOCK_EX);
	label = escape_invalid(state->label);
	update(label, state);
	free(label);
	close(lock);
}

static uint64_t date_of(struct json_object *entry, const char *key)
{
	struct tm date = {};
	const char *rest = strptime(store_text(entry, key), "%FT%T.", &date);

	return rest ? timegm(&date) * USEC_PER_SEC + strtoul(rest, NULL, 10) : 0;
}

void label_note_entry(struct json_object *entry)
{
	label_note(&(struct label_state){
		.label = store_text(entry, "label"),
		.uid = store_number(entry, "uid"),
		.result = store_text(entry, "result"),
		.cause = store_text(entry, "cause"),
		.follows = store_number(entry, "follows"),
		.succeeded_at = date_of(entry, "ended"),
		.current_at = date_of(entry, "indexed") ?: date_of(entry, "started"),
		.deferred = store_number(entry, "files_deferred"),
	});
}

struct label_states label_list(void)
{
	struct label_states states = { .texts = must(json_object_new_array()) };
	struct strlist names = store_names(LABEL_DIR);

	for (size_t i = 0; i < names.count; i++) {
		char *path = xasprintf(LABEL_FILE, names.item[i]);
		struct label_state *state;
		struct json_object *root;

		store_read(path, &root);
		free(path);
		json_object_array_add(states.texts, root);
		if (store_number(root, "version") != LABEL_VERSION)
			continue;
		state = array_append(&states.item, &states.count, sizeof(*state));
		*state = (struct label_state){
			.label = store_text(root, "label"),
			.uid = store_number(root, "uid"),
			.result = store_text(root, "result"),
			.cause = store_text(root, "cause"),
			.follows = store_number(root, "follows"),
			.succeeded_at = store_number(root, "succeeded_usec"),
			.current_at = store_number(root, "current_usec"),
			.deferred = store_number(root, "deferred"),
		};
	}
	strlist_free(&names);
	return states;
}

void label_list_free(struct label_states *states)
{
	json_object_put(states->texts);
	free(states->item);
}
