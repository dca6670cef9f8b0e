// SPDX-License-Identifier: GPL-2.0
/* A checkpoint is read back as it was written, or not at all. */
#include "ktap.h"
#include "seeded.h"
#include "copy/checkpoint_format.c"
#include "lib/store.c"
#include "lib/sysfs.c"
#include "lib/util.c"

/* As the first release wrote it. It must open in every later one. */
static const char *const version_1[] = {
	"{'version':1,'source':'wwid:uuid.1','source_size':4096,'source_modified_ns':0,",
	"'destination':'file:12:34.000000056','src_offset':1,'dst_offset':2,'length':3000,",
	"'flushed':1024,'truncate':true,'force':false,'verify':true,'verified':false,",
	"'damaged':false,'checksum':'c9e529e0-0315-599c-81f7-6e6d33ffacb2'}",
};

static int decode(const char *text, struct checkpoint *checkpoint)
{
	struct json_object *root = json_tokener_parse(text);
	int ret;

	memset(checkpoint, 0, sizeof(*checkpoint));
	ret = checkpoint_decode(root, checkpoint);
	json_object_put(root);
	return ret;
}

static char *encode(const struct checkpoint *checkpoint)
{
	struct json_object *root = checkpoint_encode(checkpoint);
	char *text = xstrdup(json_object_to_json_string_ext(root, JSON_C_TO_STRING_PRETTY));

	json_object_put(root);
	return text;
}

static void make_any(struct checkpoint *checkpoint)
{
	memset(checkpoint, 0, sizeof(*checkpoint));
	for (int i = below(40); i; i--) {
		checkpoint->source[i - 1] = 1 + below(255);
		checkpoint->destination[i - 1] = 1 + below(255);
	}
	checkpoint->source_size = below(UINT64_MAX);
	checkpoint->source_modified = below(UINT64_MAX);
	checkpoint->src_offset = below(1ULL << below(63));
	checkpoint->dst_offset = below(1ULL << below(63));
	checkpoint->length = below(INT64_MAX);
	checkpoint->flushed = below(checkpoint->length + 1);
	checkpoint->unconfirmed = below(checkpoint->length + 1);
	checkpoint->source_stamp = below(UINT64_MAX);
	checkpoint->source_read = below(UINT64_MAX);
	checkpoint->destination_stamp = below(UINT64_MAX);
	checkpoint->next_due = below(UINT64_MAX);
	checkpoint->truncate = below(2);
	checkpoint->force = below(2);
	checkpoint->verify = below(2);
	checkpoint->verified = below(2);
	checkpoint->damaged = below(2);
}

static void damage_is_refused_or_changes_nothing(void)
{
	struct checkpoint written, read;
	int refused = 0;

	for (int round = 0; round < 3000; round++) {
		char *text;
		int ret;

		make_any(&written);
		text = encode(&written);
		EXPECT(!decode(text, &read) && !memcmp(&read, &written, sizeof(read)));
		text[below(strlen(text))] ^= below(4) ? 1 << below(8) : text[0];
		if (!below(8))
			text[below(strlen(text) + 1)] = '\0';
		ret = decode(text, &read);
		free(text);
		refused += !!ret;
		if (!EXPECT(ret || !memcmp(&read, &written, sizeof(read))))
			return;
	}
	EXPECT(refused > 2500);
}

static void version_1_opens_and_a_newer_one_is_told_apart(void)
{
	struct checkpoint checkpoint;
	char text[512] = "";

	for (size_t i = 0; i < ARRAY_SIZE(version_1); i++)
		strcat(text, version_1[i]);
	for (char *quote = text; (quote = strchr(quote, '\''));)
		*quote = '"';
	EXPECT_EQ(decode(text, &checkpoint), 0);
	EXPECT_STR(checkpoint.destination, "file:12:34.000000056");
	EXPECT(checkpoint.flushed == 1024 && checkpoint.dst_offset == 2 && checkpoint.verify);
	EXPECT_EQ(decode("{\"version\":3}", &checkpoint), -EPROTO);
	EXPECT_EQ(decode("[1]", &checkpoint), -EBADMSG);
	EXPECT_EQ(decode("", &checkpoint), -EBADMSG);
}

KTAP_MAIN(KTAP_TEST(damage_is_refused_or_changes_nothing),
	  KTAP_TEST(version_1_opens_and_a_newer_one_is_told_apart))
