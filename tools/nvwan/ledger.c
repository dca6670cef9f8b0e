// SPDX-License-Identifier: GPL-2.0
/* The lasting record of NSIDs: a JSON file for each NQN. */
#include <errno.h>
#include <fcntl.h>
#include <json.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <uuid.h>

#include "ledger.h"

#define LEDGER_VERSION	1
#define LEDGER_PARENT	"/var/lib/nvwan"

static bool read_entry(struct ledger *ledger, struct json_object *entry)
{
	int64_t nsid = json_object_get_int64(json_object_object_get(entry, "nsid"));
	const char *text = json_object_get_string(json_object_object_get(entry, "uuid"));
	uuid_t uuid;

	if (nsid < 1 || nsid > LEDGER_NSID_MAX || *ledger->uuid[nsid] || !text ||
	    uuid_parse(text, uuid))
		return false;
	uuid_unparse_lower(uuid, ledger->uuid[nsid]);
	return true;
}

static int read_ledger(struct ledger *ledger, struct json_object *root, const char *path,
		       struct error *err)
{
	struct json_object *entries = json_object_object_get(root, "namespaces");
	int version = json_object_get_int(json_object_object_get(root, "version"));
	bool valid = version == LEDGER_VERSION && json_object_is_type(entries, json_type_array);

	if (version > LEDGER_VERSION)
		return error_set(err, -EPROTO, "%s has version %d: it needs a newer nvwan", path,
				 version);
	for (size_t i = 0; valid && i < json_object_array_length(entries); i++)
		valid = read_entry(ledger, json_object_array_get_idx(entries, i));
	if (!valid)
		return error_set(err, -EBADMSG, "%s is damaged: %s", path,
				 "restore it, or disconnect every host and remove it");
	return 0;
}

int ledger_load(struct ledger *ledger, const char *nqn, struct error *err)
{
	struct json_object *root;
	char path[PATH_MAX];
	int fd, ret;

	memset(ledger, 0, sizeof(*ledger));
	ledger->nqn = nqn;
	snprintf(path, sizeof(path), LEDGER_DIR "/%s.json", nqn);
	fd = open(path, O_RDONLY | O_CLOEXEC);
	if (fd < 0)
		return errno == ENOENT ? 0 : error_sys(err, -errno, "cannot read %s", path);
	root = json_object_from_fd(fd);
	close(fd);
	ret = read_ledger(ledger, root, path, err);
	json_object_put(root);
	return ret;
}

static struct json_object *ledger_json(const struct ledger *ledger)
{
	struct json_object *root = must(json_object_new_object());
	struct json_object *entries = must(json_object_new_array()), *entry;

	json_object_object_add(root, "version", json_object_new_int(LEDGER_VERSION));
	json_object_object_add(root, "namespaces", entries);
	for (int nsid = 1; nsid <= LEDGER_NSID_MAX; nsid++) {
		if (!*ledger->uuid[nsid])
			continue;
		entry = must(json_object_new_object());
		json_object_object_add(entry, "nsid", json_object_new_int(nsid));
		json_object_object_add(entry, "uuid", json_object_new_string(ledger->uuid[nsid]));
		json_object_array_add(entries, entry);
	}
	return root;
}

static int write_durably(const char *path, struct json_object *root)
{
	FILE *file = fopen(path, "we");
	int ret = 0;

	if (!file)
		return -errno;
	fprintf(file, "%s\n", json_object_to_json_string_ext(root, JSON_C_TO_STRING_PRETTY));
	if (fflush(file) || ferror(file) || fsync(fileno(file)))
		ret = -(errno ?: EIO);
	fclose(file);
	return ret;
}

static int sync_directory(const char *path)
{
	int fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC), ret;

	if (fd < 0)
		return -errno;
	ret = fsync(fd) ? -errno : 0;
	close(fd);
	return ret;
}

static int make_directory(const char *parent, const char *path)
{
	if (mkdir(path, 0755))
		return errno == EEXIST ? 0 : -errno;
	return sync_directory(parent);
}

int ledger_save(const struct ledger *ledger, struct error *err)
{
	/* No NQN starts with a dot. */
	static const char temporary[] = LEDGER_DIR "/.new";
	struct json_object *root = ledger_json(ledger);
	char path[PATH_MAX];
	int ret;

	snprintf(path, sizeof(path), LEDGER_DIR "/%s.json", ledger->nqn);
	ret = make_directory("/var/lib", LEDGER_PARENT) ?:
	      make_directory(LEDGER_PARENT, LEDGER_DIR) ?: write_durably(temporary, root);
	if (!ret)
		ret = rename(temporary, path) ? -errno : sync_directory(LEDGER_DIR);
	json_object_put(root);
	if (!ret)
		return 0;
	unlink(temporary);
	return error_sys(err, ret, "cannot record the namespaces in %s", path);
}

unsigned int ledger_assign(struct ledger *ledger, const char *uuid)
{
	unsigned int last = 0;

	for (unsigned int nsid = 1; nsid <= LEDGER_NSID_MAX; nsid++) {
		if (!strcmp(ledger->uuid[nsid], uuid))
			return nsid;
		if (*ledger->uuid[nsid])
			last = nsid;
	}
	if (last == LEDGER_NSID_MAX)
		return 0;
	str_copy(ledger->uuid[last + 1], uuid, FABRIC_UUID_SIZE);
	return last + 1;
}
