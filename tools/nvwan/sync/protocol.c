// SPDX-License-Identifier: GPL-2.0
/* Writes and reads the parts of a sync's messages. */
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <uapi/nvwan.h>
#include <unistd.h>
#include <uuid.h>

#include "lib/file.h"
#include "sync/protocol.h"

static const struct {
	const char *key;
	size_t offset;
} flags[] = {
	{ "delete", offsetof(struct fetch, options.delete) },
	{ "force", offsetof(struct fetch, options.force) },
	{ "owners", offsetof(struct fetch, options.owners) },
	{ "set_id", offsetof(struct fetch, options.set_id) },
	{ "devices", offsetof(struct fetch, options.devices) },
	{ "must_exist", offsetof(struct fetch, options.must_exist) },
	{ "names_are_lines", offsetof(struct fetch, options.names_are_lines) },
	{ "defers", offsetof(struct fetch, options.defers) },
	{ "known", offsetof(struct fetch, options.known) },
	{ "verified", offsetof(struct fetch, options.verified) },
	{ "dry_run", offsetof(struct fetch, job.options.dry_run) },
	{ "verify", offsetof(struct fetch, job.options.verify) },
};

void sync_put_nonce(struct json_object *message)
{
	char text[UUID_STR_LEN];
	uuid_t nonce;

	uuid_generate_random(nonce);
	uuid_unparse_lower(nonce, text);
	store_put_text(message, "nonce", text);
}

struct sync_names sync_derive_names(struct json_object *request, struct json_object *offer)
{
	struct sync_names names;

	fabric_private_nqn(NVWAN_NQN_SYNC, store_text(request, "nonce"), store_text(offer, "nonce"),
			   names.nqn);
	fabric_sync_host(names.nqn, names.host);
	return names;
}

/* A symlink to a directory is followed. Any other is sent as a link. */
int sync_source_find(const char *path, struct sync_source *source, struct error *err)
{
	int fd = operand_open(path, O_PATH | O_DIRECTORY | O_CLOEXEC, 0);
	const char *name = strrchr(path, '/');
	struct stat st = {};

	*source = (struct sync_source){};
	if (fd < 0 && errno == ENOTDIR) {
		fd = operand_open(path, O_PATH | O_NOFOLLOW | O_CLOEXEC, 0);
		source->only = xstrdup(name ? name + 1 : path);
	}
	if (fd < 0)
		return error_sys(err, -errno, "cannot read %s", path);
	fstat(fd, &st);
	close(fd);
	if (source->only && !S_ISREG(st.st_mode) && !S_ISLNK(st.st_mode))
		return error_set(err, -EINVAL, "%s is neither a directory, a file nor a symlink",
				 path);
	source->directory = source->only ? file_directory(path) : xstrdup(path);
	return 0;
}

void sync_source_free(struct sync_source *source)
{
	free(source->directory);
	free(source->only);
}

void sync_put_source(struct json_object *message, const struct sync_source *source)
{
	char *path = file_absolute(source->directory);

	store_put_text(message, "directory", path);
	store_put_text(message, "only", source->only ?: "");
	free(path);
}

void sync_take_source(struct json_object *message, struct fetch *fetch)
{
	fetch->options.source_directory = store_text(message, "directory");
}

int sync_take_checksums(struct json_object *message, enum sum_algorithm *algorithm,
			struct error *err)
{
	if (store_number(message, "checksums") >= SUM_ALGORITHMS)
		return error_set(err, -EPROTO, "the checksums of the request need a newer nvwan");
	*algorithm = store_number(message, "checksums");
	return 0;
}

void sync_put_options(struct json_object *message, const struct fetch *fetch)
{
	const struct fetch_options *options = &fetch->options;

	for (size_t i = 0; i < ARRAY_SIZE(flags); i++)
		store_put_flag(message, flags[i].key, *((const bool *)fetch + flags[i].offset));
	store_put_list(message, "include", &options->include);
	store_put_list(message, "names", &options->names);
	store_put_flag(message, "manifest", options->manifest);
	store_put_number(message, "shard", options->shard);
	store_put_number(message, "shards", options->shards ?: 1);
	store_put_number(message, "max_delete", options->max_delete);
	if (options->user)
		store_put_text(message, "user", options->user);
}

int sync_take_options(struct json_object *message, struct fetch *fetch, struct error *err)
{
	struct fetch_options *options = &fetch->options;

	for (size_t i = 0; i < ARRAY_SIZE(flags); i++)
		*((bool *)fetch + flags[i].offset) = store_number(message, flags[i].key);
	store_list(message, "include", &options->include);
	store_list(message, "exclude", &options->exclude);
	store_list(message, "names", &options->names);
	options->shard = store_number(message, "shard");
	options->shards = store_number(message, "shards");
	options->max_delete = store_number(message, "max_delete");
	if (json_object_object_get(message, "user"))
		options->user = store_text(message, "user");
	fetch->job.options.label = store_text(message, "label");
	if (options->shard >= options->shards || options->shards > FETCH_SHARDS_MAX)
		return error_set(err, -EPROTO, "the request has a shard that is out of range");
	sync_take_source(message, fetch);
	return sync_take_checksums(message, &options->checksums, err);
}

void sync_put_counts(struct json_object *message, const struct job_status *status)
{
	for (const struct job_count *count = job_counts; count->key; count++)
		if (*job_count(status, count))
			store_put_number(message, count->key, *job_count(status, count));
	for (int i = 0; i < JOB_FILES; i++)
		store_put_number(message, job_files_keys[i], status->files[i]);
	store_put_flag(message, "metadata_only", status->metadata_only);
}

void sync_take_counts(struct json_object *message, struct job_status *status)
{
	for (const struct job_count *count = job_counts; count->key; count++)
		*job_count(status, count) = store_number(message, count->key);
	for (int i = 0; i < JOB_FILES; i++)
		status->files[i] = store_number(message, job_files_keys[i]);
	status->metadata_only = store_number(message, "metadata_only");
	status->fetches = true;
}
