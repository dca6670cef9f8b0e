// SPDX-License-Identifier: GPL-2.0
/* The directory of checkpoints. */
#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "copy/checkpoint.h"
#include "lib/sysfs.h"
#include "nvme/fabric.h"

static const char *path_for(const char *destination, char path[PATH_MAX])
{
	char name[FABRIC_UUID_SIZE];

	fabric_uuid("checkpoint", "", destination, name);
	snprintf(path, PATH_MAX, CHECKPOINT_DIR "/%s.json", name);
	return path;
}

static int read_file(const char *path, struct checkpoint *checkpoint)
{
	struct json_object *root;
	int ret = store_read(path, &root) ?: checkpoint_decode(root, checkpoint);

	json_object_put(root);
	return ret;
}

int checkpoint_load(const char *destination, struct checkpoint *checkpoint, struct error *err)
{
	char path[PATH_MAX];
	int ret = read_file(path_for(destination, path), checkpoint);

	if (ret == -EPROTO)
		return error_set(err, ret, "checkpoint %s is from a newer nvwan", path);
	if (ret == -EBADMSG || (!ret && strcmp(checkpoint->destination, destination)))
		return error_set(err, -EBADMSG, "checkpoint %s is damaged: copy without --resume",
				 path);
	return ret ? error_sys(err, ret, "cannot read checkpoint %s", path) : 0;
}

bool checkpoint_exists_from(const char *source)
{
	struct strlist names = sysfs_list(CHECKPOINT_DIR);
	struct checkpoint checkpoint;
	char path[PATH_MAX];
	bool found = false;

	for (size_t i = 0; i < names.count && !found; i++) {
		snprintf(path, sizeof(path), CHECKPOINT_DIR "/%s", names.item[i]);
		found = !read_file(path, &checkpoint) && !strcmp(checkpoint.source, source);
	}
	strlist_free(&names);
	return found;
}

int checkpoint_save(const struct checkpoint *checkpoint, struct error *err)
{
	char path[PATH_MAX];
	int ret = store_make_directory(CHECKPOINT_DIR, 0700) ?:
		  store_write(path_for(checkpoint->destination, path),
			      checkpoint_encode(checkpoint), true);

	return ret ? error_sys(err, ret, "cannot write a checkpoint in " CHECKPOINT_DIR) : 0;
}

int checkpoint_remove(const char *destination, struct error *err)
{
	char path[PATH_MAX];
	int ret;

	/* What this user cannot see is guarded by the samples that a resume compares. */
	if (access(path_for(destination, path), F_OK))
		return 0;
	ret = unlink(path) ? -errno : store_sync_name(path);
	return ret ? error_sys(err, ret, "cannot remove checkpoint %s", path) : 0;
}
