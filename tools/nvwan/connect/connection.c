// SPDX-License-Identifier: GPL-2.0
/* A JSON file and a lock for each connection. Like controllers, they last until a reboot. */
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "connect/lanes.h"
#include "lib/store.h"
#include "lib/sysfs.h"
#include "nvme/blockdev.h"

#define RECORD_VERSION	1
#define RECORD_SUFFIX	".json"
#define RECORD_FILE	RECORD_DIR "/%s" RECORD_SUFFIX

/* Bytes of the lock file. Without the queue, a holder that locks again would starve the rest. */
enum { LOCK_QUEUE, LOCK_TURN, LOCK_USERS };

static int lock_byte(int fd, off_t byte, short type, bool wait)
{
	struct flock range = { .l_type = type, .l_start = byte, .l_len = 1 };

	return fcntl(fd, wait ? F_OFD_SETLKW : F_OFD_SETLK, &range) ? -errno : 0;
}

static int open_lock(const char *nqn, struct error *err)
{
	char path[PATH_MAX];
	int fd, ret = store_make_directory(RECORD_DIR, 0755);

	if (ret)
		return error_sys(err, ret, "cannot make " RECORD_DIR);
	snprintf(path, sizeof(path), RECORD_DIR "/%s.lock", nqn);
	fd = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
	return fd < 0 ? error_sys(err, -errno, "cannot open %s", path) : fd;
}

int record_lock(const char *nqn, bool wait, struct error *err)
{
	int fd = open_lock(nqn, err), ret;

	if (fd < 0)
		return fd;
	ret = lock_byte(fd, LOCK_QUEUE, F_WRLCK, wait) ?: lock_byte(fd, LOCK_TURN, F_WRLCK, wait) ?:
	      lock_byte(fd, LOCK_QUEUE, F_UNLCK, false);
	if (!ret)
		return fd;
	close(fd);
	return error_sys(err, ret, "cannot lock the connection to %s", nqn);
}

void record_unlock(int lock)
{
	/* Closing alone would leave it locked in a child. */
	lock_byte(lock, LOCK_TURN, F_UNLCK, false);
	close(lock);
}

int record_join(const char *nqn)
{
	struct error ignored = {};
	int fd = strchr(nqn, '/') ? -EINVAL : open_lock(nqn, &ignored);

	if (fd >= 0)
		lock_byte(fd, LOCK_USERS, F_RDLCK, true);
	return fd;
}

bool record_has_users(int lock)
{
	struct flock users = { .l_type = F_WRLCK, .l_start = LOCK_USERS, .l_len = 1 };

	return !fcntl(lock, F_OFD_GETLK, &users) && users.l_type != F_UNLCK;
}

static bool get_address(struct json_object *object, const char *key, uint16_t port,
			union address *address)
{
	struct error ignored = {};
	struct address_list list;

	if (address_resolve(store_text(object, key), port, &list, &ignored))
		return false;
	*address = list.item[0];
	return true;
}

static bool read_rail(struct json_object *object, struct rail *rail)
{
	struct error ignored = {};

	rail->rtt = store_number(object, "rtt_usec");
	rail->digests = store_number(object, "header_digest") &&
			store_number(object, "data_digest");
	rail->no_digest = store_number(object, "no_digest");
	rail->temporary = store_number(object, "temporary");
	rail->confirmed = store_number(object, "confirmed");
	rail->tls = store_number(object, "tls");
	rail->host_secret = store_number(object, "host_secret");
	rail->ctrl_secret = store_number(object, "ctrl_secret");
	str_copy(rail->left, store_text(object, "left"), sizeof(rail->left));
	str_copy(rail->host.nqn, store_text(object, "hostnqn"), sizeof(rail->host.nqn));
	str_copy(rail->host.id, store_text(object, "hostid"), sizeof(rail->host.id));
	return !transport_find(store_text(object, "transport"), &rail->transport, &ignored) &&
	       get_address(object, "peer", store_number(object, "port"), &rail->peer) &&
	       (!*store_text(object, "source") || get_address(object, "source", 0, &rail->source));
}

static int read_record(struct json_object *root, const char *path, struct record *record,
		       struct error *err)
{
	struct json_object *rails = json_object_object_get(root, "rails");
	uint64_t version = store_number(root, "version"), lanes = store_number(root, "lanes");
	bool valid = version == RECORD_VERSION && lanes >= 1 && lanes <= LANES_MAX &&
		     json_object_is_type(rails, json_type_array) &&
		     json_object_array_length(rails) <= RAILS_MAX;

	if (version > RECORD_VERSION)
		return error_set(err, -EPROTO, "%s needs a newer nvwan", path);
	record->lanes = lanes;
	record->automatic = store_number(root, "auto");
	str_copy(record->trouble, store_text(root, "trouble"), sizeof(record->trouble));
	for (size_t i = 0; valid && i < json_object_array_length(rails); i++)
		valid = read_rail(json_object_array_get_idx(rails, i),
				  &record->rails[record->rail_count++]);
	return valid ? 0 : error_set(err, -EBADMSG, "%s is damaged: remove it", path);
}

int record_load(const char *nqn, struct record *record, struct error *err)
{
	struct json_object *root;
	struct lane_list lanes;
	char path[PATH_MAX];
	bool current;
	int ret;

	snprintf(path, sizeof(path), RECORD_FILE, nqn);
	/* @nqn may be the record's own. */
	memmove(record->nqn, nqn, strnlen(nqn, NQN_MAX));
	record->nqn[strnlen(nqn, NQN_MAX)] = '\0';
	memset(&record->automatic, 0, sizeof(*record) - offsetof(struct record, automatic));
	ret = strchr(nqn, '/') ? -ENOENT : store_read(path, &root);
	if (ret == -ENOENT)
		return error_set(err, -ENOENT, "%s was not connected by nvwan", nqn);
	if (ret)
		return error_sys(err, ret, "cannot read %s", path);
	ret = read_record(root, path, record, err);
	/* nvme-cli may have made a later connection to the same NQN. */
	current = !json_object_object_get(root, "subsystem") ||
		  store_number(root, "subsystem") == controller_subsystem_id(nqn);
	json_object_put(root);
	if (ret)
		return ret;
	lanes_list(record, &lanes);
	if (!current || !lanes.count)
		return error_set(err, -ENOENT, "%s is no longer connected", nqn);
	return 0;
}

int record_load_or_start(const char *nqn, struct record *record, struct error *err)
{
	int ret = record_load(nqn, record, err);

	if (ret != -ENOENT)
		return ret;
	error_clear(err);
	*record = (struct record){};
	str_copy(record->nqn, nqn, sizeof(record->nqn));
	return 0;
}

int record_find(dev_t dev, struct record *record, struct error *err)
{
	char name[NAME_MAX + 1], nqn[sizeof(record->nqn)];

	if (blockdev_name(blockdev_disk(dev), name) ||
	    sysfs_read(nqn, sizeof(nqn), "/sys/block/%s/device/subsysnqn", name))
		return error_set(err, -ENOENT, "not an NVMe over Fabrics device");
	return record_load(nqn, record, err);
}

/* The lock first: its holder saves the record before letting go. */
bool record_is_claimed(const char *nqn)
{
	struct flock turn = { .l_type = F_RDLCK, .l_start = LOCK_TURN, .l_len = 1 };
	char *path = xasprintf(RECORD_DIR "/%s.lock", nqn);
	int fd = strchr(nqn, '/') ? -1 : open(path, O_RDONLY | O_CLOEXEC);
	bool held = fd >= 0 && !fcntl(fd, F_OFD_GETLK, &turn) && turn.l_type != F_UNLCK;
	struct error ignored = {};
	struct record record;

	if (fd >= 0)
		close(fd);
	free(path);
	return held || record_load(nqn, &record, &ignored) != -ENOENT;
}

struct strlist record_names(void)
{
	struct strlist files = sysfs_list(RECORD_DIR), names = {};

	for (size_t i = 0; i < files.count; i++) {
		char *suffix = strrchr(files.item[i], '.');

		if (suffix && !strcmp(suffix, RECORD_SUFFIX)) {
			*suffix = '\0';
			strlist_add(&names, files.item[i]);
		}
	}
	strlist_free(&files);
	return names;
}

static struct json_object *rail_json(const struct rail *rail)
{
	struct json_object *object = must(json_object_new_object());
	char text[ADDRESS_TEXT_MAX];

	store_put_text(object, "transport", rail->transport->name);
	store_put_text(object, "peer", address_text(&rail->peer, text));
	store_put_number(object, "port", address_port(&rail->peer));
	store_put_text(object, "source", address_text(&rail->source, text));
	store_put_text(object, "hostnqn", rail->host.nqn);
	store_put_text(object, "hostid", rail->host.id);
	store_put_number(object, "rtt_usec", rail->rtt);
	store_put_flag(object, "header_digest", rail->digests);
	store_put_flag(object, "data_digest", rail->digests);
	store_put_flag(object, "no_digest", rail->no_digest);
	store_put_flag(object, "temporary", rail->temporary);
	store_put_flag(object, "confirmed", rail->confirmed);
	store_put_flag(object, "tls", rail->tls);
	store_put_flag(object, "host_secret", rail->host_secret);
	store_put_flag(object, "ctrl_secret", rail->ctrl_secret);
	store_put_text(object, "left", rail->left);
	return object;
}

static struct json_object *record_json(const struct record *record)
{
	struct json_object *root = must(json_object_new_object());
	struct json_object *rails = must(json_object_new_array());

	store_put_number(root, "version", RECORD_VERSION);
	store_put_number(root, "subsystem", controller_subsystem_id(record->nqn));
	store_put_flag(root, "auto", record->automatic);
	store_put_number(root, "lanes", record->lanes);
	store_put_text(root, "trouble", record->trouble);
	json_object_object_add(root, "rails", rails);
	for (size_t i = 0; i < record->rail_count; i++)
		json_object_array_add(rails, rail_json(&record->rails[i]));
	return root;
}

int record_save(const struct record *record, struct error *err)
{
	char path[PATH_MAX];
	int ret;

	snprintf(path, sizeof(path), RECORD_FILE, record->nqn);
	ret = store_write(path, record_json(record), false);
	return ret ? error_sys(err, ret, "cannot write %s", path) : 0;
}

void record_remove(const char *nqn)
{
	char path[PATH_MAX];

	snprintf(path, sizeof(path), RECORD_FILE, nqn);
	unlink(path);
}
