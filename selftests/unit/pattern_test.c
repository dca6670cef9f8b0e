// SPDX-License-Identifier: GPL-2.0
#include <fcntl.h>
#include <limits.h>

#include "lib/error.c"
#include "ktap.h"
#include "dataset/pattern.c"
#include "dataset/pattern_check.c"
#include "seeded.h"
#include "lib/util.c"

#define RANDOM_GLOBS 250

/* A final slash marks a directory. */
static const char *const tree[] = {
	"a/", "a/a/", "a/a/b", "a/a/ab/", "a/a/ab/a.h5", "a/b/", "a/b/a", "a/b/b/", "a/b/b/b",
	"a/.b", "a/ab", "ab/", "ab/a/", "ab/a/b/", "ab/a/b/ba", "b", "b.h5", "ba/", "ba/b", "[a]",
	"*", "a b", "-", "7",
};

static char top[PATH_MAX] = "/tmp/pattern-test.XXXXXX";

static bool is_directory(const char *entry)
{
	return entry[strlen(entry) - 1] == '/';
}

/* An entry goes with each directory above it. */
static bool is_left_out(const char *glob, const char *entry)
{
	char *path = xstrdup(entry), *slash;
	bool out = !is_directory(entry) && pattern_matches(glob, path, false);

	while (!out && (slash = strrchr(path, '/'))) {
		*slash = '\0';
		out = pattern_matches(glob, path, true);
	}
	free(path);
	return out;
}

static void expect_as_rsync(const char *glob)
{
	char listing[4096] = "\n";
	FILE *rsync;

	setenv("GLOB", glob, 1);
	rsync = popen("rsync -rn --out-format=%n --exclude=\"$GLOB\" tree/ absent/", "r");
	EXPECT(fread(listing + 1, 1, sizeof(listing) - 2, rsync) < sizeof(listing) - 2);
	EXPECT_EQ(pclose(rsync), 0);
	for (size_t i = 0; i < ARRAY_SIZE(tree); i++) {
		char *line = xasprintf("\n%s\n", tree[i]);

		if (!EXPECT_EQ(is_left_out(glob, tree[i]), !strstr(listing, line)))
			printf("#   '%s' on %s\n", glob, tree[i]);
		free(line);
	}
}

static void globs_mean_what_they_mean_in_rsync(void)
{
	static const char *const globs[] = {
		"**/*.h5", "a/**", "a/***", "/a/***", "a/**/b", "**/a/b", "/**/b", "a/b", "/a/b",
		"b/", "**/", "***", "*/", "/*", "/*/*", "a**b", "**b", "b/***/", "[[]a]", "\\**",
		"[[:digit:]]", "[!a-z]", "[^a]?", "[a-]", "[]a]", "a[ ]b", "a b", "?", "a?b",
		"**/***",
	};
	static const char *const parts[] = { "a", "b", "/", "/", "*", "**", "***", "?", "[ab]" };
	struct error err = {};

	if (!EXPECT(mkdtemp(top) && !chdir(top) && !mkdir("tree", 0700)))
		return;
	for (size_t i = 0; i < ARRAY_SIZE(tree); i++) {
		char *path = xasprintf("tree/%s", tree[i]);

		EXPECT(is_directory(path) ? !mkdir(path, 0700) : !close(creat(path, 0600)));
		free(path);
	}
	for (size_t i = 0; i < ARRAY_SIZE(globs); i++)
		expect_as_rsync(globs[i]);
	for (int tried = 0; tried < RANDOM_GLOBS;) {
		char glob[64] = "";

		for (int count = 1 + below(6); count--;)
			strcat(glob, parts[below(ARRAY_SIZE(parts))]);
		if (strstr(glob, "//") || pattern_check("--exclude", glob, NULL, &err))
			continue;
		expect_as_rsync(glob);
		tried++;
	}
	setenv("TOP", top, 1);
	EXPECT(!chdir("/") && !system("rm -r \"$TOP\""));
}

/* A matcher that tried every split for each star would not end. */
static void a_hostile_glob_ends(void)
{
	char glob[401] = "", path[1001] = "";

	for (int i = 0; i < 100; i++)
		strcat(glob, i % 2 ? "**a" : "*a");
	memset(path, 'a', sizeof(path) - 1);
	EXPECT(pattern_matches(glob, path, false));
	EXPECT(!pattern_matches(strcat(glob, "b"), path, true));
	EXPECT(!pattern_matches("[a", "[a", false) && !pattern_matches("*\\", "a", false));
	EXPECT(!pattern_matches("", "a", true) && !pattern_matches("/", "a", true));
}

static void what_cannot_be_meant_is_refused(void)
{
	static const char *const refused[][2] = {
		{ "/no/tree/a/private",
		  "own path, but patterns are relative to DIR: write '/a/private'" },
		{ "tree/a/private", "own name" }, { "./tree/a", "own name" }, { "/tree/a", "own" },
		{ "no/tree/*", "own name" }, { "*.key #secrets", "comment" },
		{ "*.key, *.pem", "several" }, { "*.key *.pem", "several" },
		{ "*.a,*.b", "several" },
		{ "*.a;*.b", "several" }, { "*.a|*.b", "several" }, { "cache/ tmp/", "several" },
		{ ".git .svn", "several" }, { "*.key private", "several" }, { "*.{a,b}", "braces" },
		{ "“*.key”", "typographic quote, U+201C" },
		{ "*.key\xc2\xa0", "no-break space" },
		{ "\xef\xbb\xbf*.key", "U+FEFF" }, { "a\xe2\x80\x8b", "U+200B" },
		{ "a–b", "dash" }, { "*.key\r", "U+000D" }, { "a\nb", "control" },
		{ "*.key ", "space" }, { " a", "space" }, { "'*.key'", "quotes" },
		{ "- *.key", "filter rule" }, { "!a", "filter rule" }, { "~/a", "~" },
		{ "../a", ".." }, { "a/./b", ".." }, { "a//b", "//" }, { "", "nothing" },
		{ "/", "nothing" }, { ".", "nothing" }, { "[a", "not closed" },
		{ "*\\", "backslash" }, { "a\\b", "backslash" }, { "a\\ b", "backslash" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(refused); i++) {
		struct error err = {};

		EXPECT(pattern_check("--exclude", refused[i][0], "/no/tree/", &err) && err.usage);
		if (!EXPECT(strstr(err.message, refused[i][1])))
			printf("#   case %zu: %s\n", i, err.message);
	}
}

static void what_is_meant_can_be_written(void)
{
	static const char *const accepted[][2] = {
		{ "My Documents", "a/My Documents" }, { "#*#", "#a#" },
		{ "Copy[ ]of[ ]*.doc?", "Copy of a.docx" }, { "run[ ]#7", "run #7" },
		{ "[t]ree/a", "tree/a" }, { "tree", "a/tree" }, { "./a", "a" }, { "*,v", "a,v" },
		{ "\\“*", "“a”" }, { "a[\\\\]b", "a\\b" }, { "é*", "été" }, { "?a", "!a" },
		{ "Smith, J", "Smith, J" },
	};
	struct error err = {};

	for (size_t i = 0; i < ARRAY_SIZE(accepted); i++) {
		if (!EXPECT(!pattern_check("--exclude", accepted[i][0], "/no/tree", &err)))
			printf("#   %s\n", err.message);
		EXPECT(pattern_matches(accepted[i][0], accepted[i][1], false));
	}
	EXPECT(!pattern_matches("./a", "b/a", false));
	EXPECT(!pattern_check("--exclude", "/etc/shadow", "/", &err));
}

KTAP_MAIN(KTAP_TEST(globs_mean_what_they_mean_in_rsync), KTAP_TEST(a_hostile_glob_ends),
	  KTAP_TEST(what_cannot_be_meant_is_refused), KTAP_TEST(what_is_meant_can_be_written))
