// SPDX-License-Identifier: GPL-2.0
#include "dataset_sample.h"
#include "ktap.h"

#define DEVICE_SIZE (SAMPLE_ARCHIVE + 4096)

static void what_is_written_is_read(void)
{
	struct dataset_writer writer = write_entries(sample, ARRAY_SIZE(sample));
	struct dataset_entry *read;
	struct dataset_cursor cursor;
	struct xattr xattr;
	struct dataset_span span;
	struct error err = {};

	if (!EXPECT(!parse_signed(3, writer.data.bytes, writer.data.size, writer.entries,
				  &read, &err)))
		return;
	for (size_t i = 0; i < ARRAY_SIZE(sample); i++) {
		EXPECT_STR(read[i].name, sample[i].name);
		EXPECT(read[i].type == sample[i].type && read[i].parent == sample[i].parent &&
		       read[i].mode == sample[i].mode && read[i].uid == sample[i].uid &&
		       read[i].mtime == sample[i].mtime && read[i].mtime_ns == sample[i].mtime_ns);
		if (sample[i].type != DATASET_SYMLINK)
			EXPECT(read[i].size == sample[i].size && read[i].stamp == sample[i].stamp &&
			       read[i].offset == sample[i].offset &&
			       read[i].check == sample[i].check);
		EXPECT(read[i].inode == sample[i].inode && read[i].busy == sample[i].busy &&
		       read[i].mount == sample[i].mount);
	}
	EXPECT(read[3].grows && !memcmp(read[3].sum, "sum", 4) && !read[2].sum && !read[2].proof);
	EXPECT(!memcmp(read[3].proof, sample[3].proof, SUM_PROOF_SIZE));
	EXPECT_STR(read[5].target, "../../etc");
	cursor = dataset_xattrs(&read[8]);
	EXPECT(dataset_next_xattr(&cursor, &xattr) && !memcmp(xattr.value, "x\0y", 3));
	cursor = dataset_spans(&read[8]);
	for (size_t i = 0; i < ARRAY_SIZE(sample_spans); i++)
		EXPECT(dataset_next_span(&cursor, &span) &&
		       !memcmp(&span, &sample_spans[i], sizeof(span)));
	EXPECT(!dataset_next_span(&cursor, &span));
	assert_is_safe(read, writer.entries, writer.data.bytes + writer.data.size);
	free(read);
	free(writer.data.bytes);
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
	EXPECT(read[1].size == 9 && read[1].offset == 1536 && !read[1].inode && !read[0].device);
	free(read);
}

static void expect_refused(struct dataset_entry last, const char *cause)
{
	struct dataset_entry entries[] = { sample[0], sample[5], last }, *read;
	struct dataset_writer writer = write_entries(entries, ARRAY_SIZE(entries));
	struct error err = {};

	EXPECT_EQ(parse_signed(3, writer.data.bytes, writer.data.size, writer.entries, &read, &err),
		  -EBADMSG);
	EXPECT_STR(strstr(err.message, cause) ? cause : err.message, cause);
	free(writer.data.bytes);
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

	dataset_writer_finish(&writer, &footer);
	dataset_footer_store(&footer, sector);
	EXPECT_EQ(dataset_footer_parse(sector, SAMPLE_ARCHIVE + 512, &footer, &err), -EBADMSG);
	for (size_t i = 0; i < sizeof(sector); i++) {
		sector[i] ^= 4;
		EXPECT_EQ(dataset_footer_parse(sector, DEVICE_SIZE, &footer, &err),
			  i < 8 ? -EMEDIUMTYPE : i < 12 ? -EPROTONOSUPPORT : -EBADMSG);
		sector[i] ^= 4;
	}
	EXPECT_EQ(dataset_footer_parse(sector, DEVICE_SIZE, &footer, &err), 0);
	writer.data.bytes[writer.data.size / 2] ^= 1;
	EXPECT_EQ(dataset_index_parse(&footer, writer.data.bytes, &read, &err), -EBADMSG);
	free(writer.data.bytes);
}

static int parse_with(uint32_t version, struct dataset_entry entry,
		      const struct xattr *xattrs, size_t count, struct error *err)
{
	struct dataset_writer writer = write_entries(sample, 1);
	struct dataset_entry *read;
	int ret;

	entry.name = "x";
	entry.depth = 1;
	EXPECT_EQ(dataset_writer_add(&writer, &entry, xattrs, count, NULL, 0, err), 0);
	ret = parse_signed(version, writer.data.bytes, writer.data.size, writer.entries,
			   &read, err);
	EXPECT(ret || (read[1].mode == 0660 && dataset_mode_without_acl(&read[1]) == 0600));
	free(read);
	free(writer.data.bytes);
	return ret;
}

static void an_acl_is_checked_and_gives_the_mode(void)
{
	struct xattr acls[] = { sample_xattrs[2], sample_xattrs[2] };
	struct dataset_entry file = { .type = DATASET_FILE, .mode = 0600 };
	struct error err = {};

	EXPECT_EQ(parse_with(2, file, acls, 1, &err), 0);
	EXPECT_EQ(parse_with(2, (struct dataset_entry){ .type = DATASET_CHAR }, acls, 1, &err), 0);
	EXPECT(parse_with(2, file, acls, 2, &err) && strstr(err.message, "ACL is misplaced"));
	acls[1].name = ACL_DEFAULT_XATTR;
	EXPECT_EQ(parse_with(2, (struct dataset_entry){}, acls, 2, &err), 0);
	EXPECT(parse_with(2, file, acls, 2, &err) && strstr(err.message, "ACL is misplaced"));
	acls[1].name = "security.capability";
	EXPECT(parse_with(2, file, acls, 2, &err) && strstr(err.message, "not a user's"));
	acls[0].size -= 8;
	EXPECT(parse_with(2, file, acls, 1, &err) && strstr(err.message, "ACL is not valid"));
}

static void the_footer_has_the_boot_and_the_patterns(void)
{
	struct dataset_footer footer = {
		.boot = 77, .archive_size = SAMPLE_ARCHIVE, .index_offset = SAMPLE_ARCHIVE + 512,
	};
	struct dataset_writer writer = write_entries(sample, ARRAY_SIZE(sample));
	uint8_t sector[DATASET_FOOTER_SIZE];
	struct dataset_entry *read;
	struct strlist excludes;
	struct error err = {};

	dataset_writer_excludes(&writer, &(struct strlist){ (char *[]){ "*.o", "/a b" }, 2 });
	dataset_writer_finish(&writer, &footer);
	dataset_footer_store(&footer, sector);
	footer = (struct dataset_footer){};
	EXPECT_EQ(dataset_footer_parse(sector, DEVICE_SIZE, &footer, &err), 0);
	EXPECT(footer.version == 3 && footer.boot == 77);
	EXPECT_EQ(dataset_index_parse(&footer, writer.data.bytes, &read, &err), 0);
	excludes = dataset_excludes(&footer, writer.data.bytes);
	EXPECT(excludes.count == 2 && !strcmp(excludes.item[1], "/a b"));
	strlist_free(&excludes);
	free(read);

	footer.index_offset = SAMPLE_ARCHIVE;
	EXPECT(dataset_index_parse(&footer, writer.data.bytes, &read, &err) &&
	       strstr(err.message, "check sector"));
	writer.data.bytes[writer.data.size - 1] = 'x';
	dataset_writer_finish(&writer, &footer);
	dataset_footer_store(&footer, sector);
	EXPECT(dataset_index_parse(&footer, writer.data.bytes, &read, &err) &&
	       strstr(err.message, "last pattern"));
	free(writer.data.bytes);
}

KTAP_MAIN(KTAP_TEST(what_is_written_is_read), KTAP_TEST(version_1_opens),
	  KTAP_TEST(ways_out_of_the_tree_are_refused),
	  KTAP_TEST(a_footer_tells_damage_from_a_newer_version),
	  KTAP_TEST(an_acl_is_checked_and_gives_the_mode),
	  KTAP_TEST(the_footer_has_the_boot_and_the_patterns))
