// SPDX-License-Identifier: GPL-2.0
/* The lasting record of NSIDs: a JSON file for each NQN. */
#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <uuid.h>

#include "export/nsids.h"
#include "lib/store.h"

#define LEDGER_VERSION	1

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
	int ret;

	memset(ledger, 0, sizeof(*ledger));
	ledger->nqn = nqn;
	snprintf(path, sizeof(path), LEDGER_DIR "/%s.json", nqn);
	ret = store_read(path, &root);
	if (ret)
		return ret == -ENOENT ? 0 : error_sys(err, ret, "cannot read %s", path);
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

int ledger_save(const struct ledger *ledger, struct error *err)
{
	char path[PATH_MAX];
	int ret;

	snprintf(path, sizeof(path), LEDGER_DIR "/%s.json", ledger->nqn);
	ret = store_make_directory(LEDGER_DIR, 0755) ?:
	      store_write(path, ledger_json(ledger), true);
	return ret ? error_sys(err, ret, "cannot record the namespaces in %s", path) : 0;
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
