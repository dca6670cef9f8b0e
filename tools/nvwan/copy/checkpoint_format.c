// SPDX-License-Identifier: GPL-2.0
/* A checkpoint as JSON. Documentation/interfaces.rst describes the format. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <uuid.h>

#include "copy/checkpoint.h"

#define CHECKPOINT_VERSION 2

static struct json_object *encode_fields(const struct checkpoint *checkpoint, int version)
{
	struct json_object *root = must(json_object_new_object());

	store_put_number(root, "version", version);
	store_put_text(root, "source", checkpoint->source);
	store_put_number(root, "source_size", checkpoint->source_size);
	store_put_number(root, "source_modified_ns", checkpoint->source_modified);
	store_put_text(root, "destination", checkpoint->destination);
	store_put_number(root, "src_offset", checkpoint->src_offset);
	store_put_number(root, "dst_offset", checkpoint->dst_offset);
	store_put_number(root, "length", checkpoint->length);
	store_put_number(root, "flushed", checkpoint->flushed);
	store_put_flag(root, "truncate", checkpoint->truncate);
	store_put_flag(root, "force", checkpoint->force);
	store_put_flag(root, "verify", checkpoint->verify);
	store_put_flag(root, "verified", checkpoint->verified);
	store_put_flag(root, "damaged", checkpoint->damaged);
	if (version == 1)
		return root;
	store_put_number(root, "unconfirmed", checkpoint->unconfirmed);
	store_put_number(root, "source_stamp", checkpoint->source_stamp);
	store_put_number(root, "source_read", checkpoint->source_read);
	store_put_number(root, "destination_stamp", checkpoint->destination_stamp);
	store_put_number(root, "next_due", checkpoint->next_due);
	return root;
}

/* A chain of SHA-1 UUIDs over the values, so that it does not depend on how JSON is laid out. */
static void sum_fields(struct json_object *fields, char text[UUID_STR_LEN])
{
	uuid_t sum = {}, before;

	json_object_object_foreach(fields, key, value) {
		char *line = xasprintf("%s=%s", key, json_object_get_string(value));

		uuid_copy(before, sum);
		uuid_generate_sha1(sum, before, line, strlen(line));
		free(line);
	}
	uuid_unparse_lower(sum, text);
}

static struct json_object *encode_as(const struct checkpoint *checkpoint, int version)
{
	struct json_object *root = encode_fields(checkpoint, version);
	char sum[UUID_STR_LEN];

	sum_fields(root, sum);
	store_put_text(root, "checksum", sum);
	return root;
}

struct json_object *checkpoint_encode(const struct checkpoint *checkpoint)
{
	return encode_as(checkpoint, CHECKPOINT_VERSION);
}

int checkpoint_decode(struct json_object *root, struct checkpoint *checkpoint)
{
	struct json_object *again;
	bool intact;

	if (store_number(root, "version") > CHECKPOINT_VERSION)
		return -EPROTO;
	*checkpoint = (struct checkpoint){
		.source_size = store_number(root, "source_size"),
		.source_modified = store_number(root, "source_modified_ns"),
		.src_offset = store_number(root, "src_offset"),
		.dst_offset = store_number(root, "dst_offset"),
		.length = store_number(root, "length"),
		.flushed = store_number(root, "flushed"),
		.unconfirmed = store_number(root, "unconfirmed"),
		.source_stamp = store_number(root, "source_stamp"),
		.source_read = store_number(root, "source_read"),
		.destination_stamp = store_number(root, "destination_stamp"),
		.next_due = store_number(root, "next_due"),
		.truncate = store_number(root, "truncate"),
		.force = store_number(root, "force"),
		.verify = store_number(root, "verify"),
		.verified = store_number(root, "verified"),
		.damaged = store_number(root, "damaged"),
	};
	str_copy(checkpoint->source, store_text(root, "source"), BLOCKDEV_IDENTITY_MAX);
	str_copy(checkpoint->destination, store_text(root, "destination"), BLOCKDEV_IDENTITY_MAX);

	again = encode_as(checkpoint, store_number(root, "version") == 1 ? 1 : CHECKPOINT_VERSION);
	intact = json_object_equal(root, again) && checkpoint->flushed <= checkpoint->length;
	json_object_put(again);
	return intact ? 0 : -EBADMSG;
}
