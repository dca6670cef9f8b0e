// SPDX-License-Identifier: GPL-2.0
/*
 * Version 0.1 kept a job in five files. Each moves into the job's record once no supervisor of that
 * version needs it. What cannot be read stays where it is.
 */
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

#include "job/record.h"
#include "lib/file.h"
#include "lib/sysfs.h"

#define STATE_DIR	STORE_RUNTIME "/jobs"
#define LOGGED_DIR	STORE_RUNTIME "/logged"
#define HELD_DIR	STORE_PERSISTENT "/transfers"
#define TICKET_DIR	STORE_PERSISTENT "/tickets"

/* The name of a ticket is that of its record. */
static void take_name(const char *ticket, char name[JOB_NAME_SIZE])
{
	str_copy(name, strrchr(ticket, '/') ? strrchr(ticket, '/') + 1 : "", JOB_NAME_SIZE);
	name[strcspn(name, ".")] = '\0';
}

/* Fails if the ID has since gone to a job of this version. */
static bool link_claim(const char *claim, const char *live)
{
	struct stat old, new;

	if (store_make_directory(JOB_LIVE_DIR, 0700) || (link(claim, live) && errno != EEXIST))
		return false;
	return !stat(claim, &old) && !stat(live, &new) && same_inode(&old, &new);
}

/*
 * A claim has the lock and the command byte of a live record. As a link to it, the record
 * therefore controls a supervisor that still runs, whose state is copied at each look.
 */
static bool move_state(const char *path, const char *name)
{
	uint32_t id = strtoul(name, NULL, 10);
	char *claim = xasprintf(STATE_DIR "/%u.claim", id);
	char *live = xasprintf(JOB_LIVE_DIR "/%u", id);
	struct json_object *root = NULL;
	struct job_record record = {};
	bool moved = false;

	if (!strcmp(name + strcspn(name, "."), ".json") && link_claim(claim, live)) {
		bool ended = !job_record_is_supervised(id);

		if (!store_read(path, &root) && !job_record_decode(root, id, &record)) {
			take_name(store_text(root, "ticket"), record.name);
			moved = !job_record_save(&record) && ended && !unlink(claim);
		}
	}
	error_free(&record.outcome);
	json_object_put(root);
	free(claim);
	free(live);
	return moved;
}

/* A mark is an empty file, whose name is the job's ID and the start of its attempt. */
static bool move_mark(const char *path, const char *name)
{
	struct job_status status = { .state = NVWAN_COPY_STATE_DONE };

	return sscanf(name, "%u-%" SCNu64, &status.id, &status.started) == 2 &&
	       !job_record_set_logged(&status);
}

static bool move_held_entry(const char *path, const char *name)
{
	struct json_object *run, *entry;
	char boot[BOOT_ID_SIZE];
	const char *uuid;
	bool moved;

	store_read(path, &run);
	entry = json_object_object_get(run, "entry");
	uuid = store_text(entry, "uuid");
	moved = store_number(run, "version") == 1 && *uuid && !strchr(uuid, '/') &&
		(strcmp(store_text(run, "boot_id"), sysfs_boot_id(boot)) ||
		 !job_record_is_supervised(store_number(entry, "id")));
	moved = moved && !job_record_put(uuid, uuid, json_object_get(run));
	json_object_put(run);
	return moved;
}

/* A supervisor holds the lock of its ticket, and removes the file itself. */
static bool move_ticket(const char *path, const char *name)
{
	int fd = open(path, O_RDONLY | O_CLOEXEC);
	struct json_object *request = NULL;
	char record[JOB_NAME_SIZE];
	bool moved = false;

	if (fd < 0)
		return false;
	take_name(path, record);
	if (!flock(fd, LOCK_EX | LOCK_NB) && !store_read(path, &request) &&
	    store_number(request, "version") == 1)
		moved = !job_record_put(record, JOB_REQUEST, json_object_get(request)) &&
			!unlink(path);
	json_object_put(request);
	close(fd);
	return moved;
}

/* Removes each file for which @move returns true, and then the directory if it is empty. */
static void move_all(const char *directory, bool (*move)(const char *path, const char *name))
{
	struct strlist names = sysfs_list("%s", directory);

	for (size_t i = 0; i < names.count; i++) {
		char *path = xasprintf("%s/%s", directory, names.item[i]);

		if (!strstr(names.item[i], ".new") && move(path, names.item[i])) {
			unlink(path);
			store_sync_name(path);
		}
		free(path);
	}
	rmdir(directory);
	strlist_free(&names);
}

void job_record_migrate(void)
{
	move_all(STATE_DIR, move_state);
	move_all(LOGGED_DIR, move_mark);
	move_all(HELD_DIR, move_held_entry);
	move_all(TICKET_DIR, move_ticket);
}
