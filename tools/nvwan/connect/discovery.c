// SPDX-License-Identifier: GPL-2.0
/* Asks a target's discovery service for its exports. */
#include <ctype.h>
#include <endian.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "connect/discovery.h"
#include "connect/lane.h"
#include "lib/buffer.h"

#define LOG_DISCOVERY	0x70
#define TYPE_SUBSYSTEM	2
#define RECORDS_MAX	4096
#define RECORDS_AT_ONCE	64
#define TRIES		5

/* The log is a header and its records, which all have this size. */
union log_record {
	struct {
		uint64_t generation, count;
	};
	struct {
		uint8_t transport, family, type, reserved[253];
		char nqn[256];
	};
	char bytes[1024];
};

static int read_records(const char *name, union log_record *log, size_t first, size_t end,
			struct error *err)
{
	for (size_t count; first < end; first += count) {
		count = MIN(end - first, RECORDS_AT_ONCE);
		if (controller_read_log(name, LOG_DISCOVERY, first * sizeof(*log), log + first,
					count * sizeof(*log), err))
			return err->code;
	}
	return 0;
}

/* The log may change between two reads, which its header then shows. */
static int read_log(const char *name, union log_record *log, struct error *err)
{
	if (read_records(name, log, 0, 1, err))
		return err->code;
	for (int tries = 0; tries < TRIES; tries++) {
		const union log_record head = *log;

		if (le64toh(head.count) > RECORDS_MAX)
			return error_set(err, -E2BIG, "the target has over %d exports",
					 RECORDS_MAX);
		if (read_records(name, log, 1, 1 + le64toh(head.count), err) ||
		    read_records(name, log, 0, 1, err))
			return err->code;
		if (log->generation == head.generation && log->count == head.count)
			return 0;
	}
	return error_set(err, -EAGAIN, "the target's exports keep changing");
}

static char *url_of(const struct rail *rail, const char *host, const char *nqn)
{
	bool bare = strchr(host, ':');
	struct buffer path = {};
	char *url;

	for (const unsigned char *at = (const void *)nqn; *at; at++) {
		char escape[4];

		snprintf(escape, sizeof(escape), "%%%02X", *at);
		if (isalnum(*at) || strchr(".:-_", *at))
			buffer_append(&path, at, 1);
		else
			buffer_append(&path, escape, strlen(escape));
	}
	url = xasprintf("nvme+%s://%s%s%s:%u/%.*s", rail->transport->name, bare ? "[" : "", host,
			bare ? "]" : "", address_port(&rail->peer), (int)path.size, path.bytes);
	free(path.bytes);
	return url;
}

static void describe(union log_record *log, const struct rail *rail, const char *host,
		     struct out *list)
{
	for (union log_record *record = log + 1; record <= log + le64toh(log->count); record++) {
		struct out *export;
		char *url;

		record->nqn[sizeof(record->nqn) - 1] = '\0';
		if (record->type != TYPE_SUBSYSTEM || !*record->nqn)
			continue;
		export = out_record(list, NULL);
		url = url_of(rail, host, record->nqn);
		out_str(export, "url", url);
		out_json_only(out_str(export, "nqn", record->nqn));
		free(url);
	}
}

int discovery_list(struct connect_options options, char *host, struct out *out, struct error *err)
{
	struct rail_request request = {};
	struct lane lane = { .nqn = NQN_DISCOVERY, .rail = &request.rail };
	char name[CONTROLLER_NAME_MAX];
	struct error ignored = {};
	union log_record *log;
	int ret;

	if (options.fabric.secret_files.key && !options.no_tls && !options.fabric.nqn)
		return error_usage(err, "a key belongs to an export: name any one with -n NQN");
	options.fabric.addresses = (struct strlist){ &host, 1 };
	if (connect_identify(&options, &request.rail, &lane.secrets, err))
		return err->code;
	/* nvmet asks for no secret here. */
	*lane.secrets.host = '\0';
	*lane.secrets.ctrl = '\0';
	options.fabric.nqn = NQN_DISCOVERY;
	if (rail_request_resolve(&options, 0, &request, err) || lane_open(&lane, name, err))
		return err->code;
	log = xzalloc((1 + RECORDS_MAX) * sizeof(*log));
	ret = read_log(name, log, err);
	controller_delete(name, &ignored);
	if (!ret)
		describe(log, &request.rail, host, out_list(out, "exports"));
	free(log);
	return ret;
}
