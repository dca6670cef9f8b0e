// SPDX-License-Identifier: GPL-2.0
#include "dataset_sample.h"
#include "ktap.h"
#include "pattern.c"

#define DEVICE_SIZE (SAMPLE_ARCHIVE + 4096)

static void what_is_written_is_read(void)
{
	struct dataset_writer writer = write_entries(sample, ARRAY_SIZE(sample));
	struct dataset_entry *read;
	struct dataset_cursor cursor;
	struct dataset_xattr xattr;
	struct dataset_span span;
	struct error err = {};

	if (!EXPECT(!parse_signed(2, writer.bytes, writer.size, writer.entries, &read, &err)))
		return;
	for (size_t i = 0; i < ARRAY_SIZE(sample); i++) {
		EXPECT_STR(read[i].name, sample[i].name);
		EXPECT(read[i].type == sample[i].type && read[i].parent == sample[i].parent &&
		       read[i].mode == sample[i].mode && read[i].uid == sample[i].uid &&
		       read[i].mtime == sample[i].mtime && read[i].mtime_ns == sample[i].mtime_ns);
		if (sample[i].type != DATASET_SYMLINK)
			EXPECT(read[i].size == sample[i].size && read[i].stamp == sample[i].stamp &&
			       read[i].offset == sample[i].offset);
	}
	EXPECT_STR(read[5].target, "../../etc");
	cursor = dataset_xattrs(&read[8]);
	EXPECT(dataset_next_xattr(&cursor, &xattr) && !memcmp(xattr.value, "x\0y", 3));
	cursor = dataset_spans(&read[8]);
	for (size_t i = 0; i < ARRAY_SIZE(sample_spans); i++)
		EXPECT(dataset_next_span(&cursor, &span) &&
		       !memcmp(&span, &sample_spans[i], sizeof(span)));
	EXPECT(!dataset_next_span(&cursor, &span));
	assert_is_safe(read, writer.entries, writer.bytes + writer.size);
	free(read);
	free(writer.bytes);
}

/* These bytes are released: every later version must read them. */
static void version_1_opens(void)
{
	static const uint8_t bytes[] = "\0\0\0\xed\x03\0\0\x14\x07"
				       "\1\1f\0\xa4\x03\x05\x06\x01\0\x09\0\x03";
	struct dataset_entry *read;
	struct error err = {};

	if (!EXPECT_EQ(parse_signed(1, bytes, sizeof(bytes) - 1, 2, &read, &err), 0))
		return;
	EXPECT(read[0].mode == 0755 && read[0].mtime == 10 && read[0].mtime_ns == 7);
	EXPECT(read[1].mode == 0644 && read[1].uid == 5 && read[1].gid == 6 && read[1].mtime == 9);
	EXPECT(read[1].size == 9 && read[1].offset == 1536);
	free(read);
}

static void expect_refused(struct dataset_entry last, const char *cause)
{
	struct dataset_entry entries[] = { sample[0], sample[5], last }, *read;
	struct dataset_writer writer = write_entries(entries, ARRAY_SIZE(entries));
	struct error err = {};

	EXPECT_EQ(parse_signed(2, writer.bytes, writer.size, writer.entries, &read, &err),
		  -EBADMSG);
	EXPECT_STR(strstr(err.message, cause) ? cause : err.message, cause);
	free(writer.bytes);
}

#define REFUSED(cause, ...) expect_refused((struct dataset_entry){ __VA_ARGS__ }, cause)

static void ways_out_of_the_tree_are_refused(void)
{
	static const char *const names[] = { "", ".", "..", "/etc", "x/y" };

	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		REFUSED("not a plain one", .name = names[i], .depth = 1);
	REFUSED("in no directory", .name = "through-the-link", .depth = 2);
	REFUSED("in no directory", .name = "beside-the-root");
	REFUSED("repeat", .name = "c", .depth = 1);
	REFUSED("no earlier file", .name = "x", .depth = 1, .type = DATASET_HARDLINK, .first = 1);
	REFUSED("no earlier file", .name = "x", .depth = 1, .type = DATASET_HARDLINK, .first = 2);
	REFUSED("beyond the archive", .name = "x", .depth = 1, .type = DATASET_FILE, .size = 1,
		.offset = SAMPLE_ARCHIVE);
	REFUSED("beyond a file's end", .name = "x", .depth = 1, .type = DATASET_FILE, .size = 600,
		.sparse = true);
}

static void a_footer_tells_damage_from_a_newer_version(void)
{
	struct dataset_footer footer = { .archive_size = 1024, .index_offset = SAMPLE_ARCHIVE };
	struct dataset_writer writer = write_entries(sample, ARRAY_SIZE(sample));
	uint8_t sector[DATASET_FOOTER_SIZE];
	struct dataset_entry *read;
	struct error err = {};

	dataset_writer_finish(&writer, &footer, sector);
	EXPECT_EQ(dataset_footer_parse(sector, SAMPLE_ARCHIVE + 512, &footer, &err), -EBADMSG);
	for (size_t i = 0; i < sizeof(sector); i++) {
		sector[i] ^= 4;
		EXPECT_EQ(dataset_footer_parse(sector, DEVICE_SIZE, &footer, &err),
			  i < 8 ? -EMEDIUMTYPE : i < 12 ? -EPROTONOSUPPORT : -EBADMSG);
		sector[i] ^= 4;
	}
	EXPECT_EQ(dataset_footer_parse(sector, DEVICE_SIZE, &footer, &err), 0);
	writer.bytes[writer.size / 2] ^= 1;
	EXPECT_EQ(dataset_index_parse(&footer, writer.bytes, &read, &err), -EBADMSG);
	free(writer.bytes);
}

static bool matches(char *glob, const char *path, bool directory)
{
	return patterns_match(&(struct strlist){ &glob, 1 }, path, directory);
}

static void globs_match_names_or_whole_paths(void)
{
	EXPECT(matches("*.tmp", "a/b/c.tmp", false) && !matches("*.tmp", "c.tmp/d", false));
	EXPECT(matches("a/*", "a/b", false) && matches("a/*", "x/a/b", false));
	EXPECT(matches("/a", "a", false) && matches("./a", "a", false));
	EXPECT(!matches("/a", "b/a", true));
	EXPECT(matches("log/", "a/log", true) && !matches("log/", "a/log", false));
}

KTAP_MAIN(KTAP_TEST(what_is_written_is_read), KTAP_TEST(version_1_opens),
	  KTAP_TEST(ways_out_of_the_tree_are_refused),
	  KTAP_TEST(a_footer_tells_damage_from_a_newer_version),
	  KTAP_TEST(globs_match_names_or_whole_paths))
