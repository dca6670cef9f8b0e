// SPDX-License-Identifier: GPL-2.0
/* Stores when each export that was made with --for ends. */
#include <errno.h>
#include <stdlib.h>
#include <sys/param.h>
#include <unistd.h>

#include "export/term.h"

#define TERM_FILE	TERM_DIR "/%s.json"
#define TERM_VERSION	1

uint64_t term_get(const char *nqn)
{
	char *path = xasprintf(TERM_FILE, nqn);
	struct json_object *root;
	uint64_t end;

	store_read(path, &root);
	end = store_number(root, "end_usec");
	json_object_put(root);
	free(path);
	return end;
}

int term_set(const char *nqn, uint64_t end, struct error *err)
{
	char *path = xasprintf(TERM_FILE, nqn);
	int ret = end ? store_make_directory(TERM_DIR, 0755) : 0;

	if (!end) {
		unlink(path);
	} else if (!ret) {
		struct json_object *root = store_new(TERM_VERSION);

		store_put_number(root, "end_usec", end);
		ret = store_write(path, root, false);
	}
	if (ret)
		error_sys(err, ret, "cannot write %s", path);
	free(path);
	return ret;
}

unsigned int term_seconds_left(uint64_t end)
{
	return end ? (end - MIN(end, realtime_usec())) / USEC_PER_SEC + 1 : 0;
}
