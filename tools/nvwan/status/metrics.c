// SPDX-License-Identifier: GPL-2.0
/* Prints the counters in the text format of Prometheus. */
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "job/label.h"
#include "lib/escape.h"
#include "nvme/buffer_disk.h"
#include "status/snapshot.h"

/* A metric's name and unit. Prometheus requires all samples of one name to be adjacent. */
struct metric_family {
	FILE *file;
	char name[64];
	enum unit unit;
};

static struct metric_family family_begin(FILE *file, const char *group, const char *name,
					 const char *type, enum unit unit, const char *help)
{
	struct metric_family family = { .file = file, .unit = unit };

	snprintf(family.name, sizeof(family.name), "nvwan_%s_%s", group, name);
	fprintf(file, "# HELP %s %s.\n# TYPE %s %s\n", family.name, help, family.name, type);
	return family;
}

static void print_value(FILE *file, uint64_t value, enum unit unit)
{
	if (unit == UNIT_USEC)
		fprintf(file, " %llu.%06llu\n", value / USEC_PER_SEC, value % USEC_PER_SEC);
	else
		fprintf(file, " %" PRIu64 "\n", value);
}

/* Frees @labels. */
static void print_sample(const struct metric_family *family, char *labels, uint64_t value)
{
	fprintf(family->file, "%s{%s}", family->name, labels);
	print_value(family->file, value, family->unit);
	free(labels);
}

static char *account_labels(const struct account *account, enum account_op op)
{
	char *subsystem = escape_label(account->subsysnqn), *host = escape_label(account->hostnqn);
	char *way = account->role == NVWAN_ROLE_TARGET ? xasprintf("hostnqn=\"%s\"", host) :
		    xasprintf("transport=\"%s\",peer=\"%s\",local=\"%s\"",
			      path_transport_name(account->transport), account->peer,
			      account->local);
	char *labels = account->overflow ?
		       xasprintf("op=\"%s\",overflow=\"true\"", account_op_name(op)) :
		       xasprintf("op=\"%s\",subsysnqn=\"%s\",nsid=\"%u\",%s", account_op_name(op),
				 subsystem, account->nsid, way);

	free(way);
	free(host);
	free(subsystem);
	return labels;
}

/* Frees @labels. */
static void print_histogram(const struct metric_family *family, char *labels,
			    const struct account_counts *counts)
{
	uint64_t below = 0;

	for (int i = 0; i < NVWAN_LATENCY_BUCKETS; i++) {
		char bound[UNITS_TEXT_MAX] = "+Inf";

		if (i < NVWAN_LATENCY_BUCKETS - 1)
			snprintf(bound, sizeof(bound), "%.6f",
				 (double)(NVWAN_LATENCY_FIRST << i) / USEC_PER_SEC);
		below += counts->latency[i];
		fprintf(family->file, "%s_bucket{%s,le=\"%s\"}", family->name, labels, bound);
		print_value(family->file, below, UNIT_COUNT);
	}
	fprintf(family->file, "%s_sum{%s}", family->name, labels);
	print_value(family->file, counts->latency_sum, UNIT_USEC);
	fprintf(family->file, "%s_count{%s}", family->name, labels);
	print_value(family->file, below, UNIT_COUNT);
	free(labels);
}

static void print_accounts(FILE *file, const struct account_list *accounts, enum nvwan_role role)
{
#define AT(member) offsetof(struct account_counts, member)
	static const struct {
		const char *name, *type, *help;
		size_t offset;
	} metrics[] = {
		{ "bytes_total", "counter", "Payload of the commands that succeeded", AT(bytes) },
		{ "commands_total", "counter", "Commands that completed", AT(commands) },
		{ "errors_total", "counter", "Commands that failed", AT(errors) },
		{ "in_flight_bytes", "gauge", "Payload of the commands under way", AT(in_flight) },
		{ "latency_seconds", "histogram", "Time that a command took", AT(latency) },
	};

	for (size_t m = 0; m < ARRAY_SIZE(metrics); m++) {
		struct metric_family family = family_begin(file, path_role_name(role),
							   metrics[m].name, metrics[m].type,
							   UNIT_COUNT, metrics[m].help);

		for (size_t i = 0; i < ACCOUNT_OPS * accounts->count; i++) {
			const struct account *account = &accounts->item[i / ACCOUNT_OPS];
			const struct account_counts *counts = &account->op[i % ACCOUNT_OPS];
			const void *value = (const char *)counts + metrics[m].offset;

			if (account->role != role)
				continue;
			if (value == counts->latency)
				print_histogram(&family, account_labels(account, i % ACCOUNT_OPS),
						counts);
			else
				print_sample(&family, account_labels(account, i % ACCOUNT_OPS),
					     *(const uint64_t *)value);
		}
	}
}

static char *path_labels(const struct totals *totals, const char *more)
{
	if (totals->overflow)
		return xasprintf("overflow=\"true\"%s", more);
	return xasprintf("role=\"%s\",transport=\"%s\",peer=\"%s\",local=\"%s\"%s",
			 path_role_name(totals->role), path_transport_name(totals->transport),
			 totals->peer, totals->local, more);
}

static void print_totals(FILE *file, const struct totals_list *list)
{
	/* A row without a name adds its samples to the metric of the row before it. */
	static const struct {
		enum total total;
		const char *label, *name, *help;
	} metrics[] = {
		{ TOTAL_SENT, "", "sent_bytes_total", "TCP bytes sent and acknowledged" },
		{ TOTAL_RECEIVED, "", "received_bytes_total", "TCP bytes received" },
		{ TOTAL_SEGMENTS_SENT, "", "sent_segments_total", "TCP segments sent with data" },
		{ TOTAL_RETRANSMITS, "", "retransmits_total", "TCP segments sent again" },
		{ TOTAL_DUPLICATES, "", "duplicates_total", "TCP segments that arrived twice" },
		{ TOTAL_RECONNECTS, "", "reconnects_total", "Reconnects of a host's controllers" },
		{ TOTAL_DIGEST_ERRORS, "", "digest_errors_total", "PDUs that arrived damaged" },
		{ TOTAL_BY_NETWORK, ",by=\"network\"", "limited_seconds_total",
		  "Time for which sending was held back" },
		{ TOTAL_BY_RECEIVER, ",by=\"receiver\"", NULL, NULL },
		{ TOTAL_BY_SENDER, ",by=\"sender\"", NULL, NULL },
	};
	struct metric_family family;

	for (size_t m = 0; m < ARRAY_SIZE(metrics); m++) {
		if (metrics[m].name)
			family = family_begin(file, "path", metrics[m].name, "counter",
					      *metrics[m].label ? UNIT_USEC : UNIT_COUNT,
					      metrics[m].help);
		for (size_t i = 0; i < list->count; i++)
			print_sample(&family, path_labels(&list->item[i], metrics[m].label),
				     list->item[i].value[metrics[m].total]);
	}
}

static void print_paths(FILE *file, const struct snapshot *snapshot)
{
	static const struct {
		const char *name, *help;
		enum unit unit;
	} metrics[] = {
		{ "rtt_seconds", "Round trip, without queueing", UNIT_USEC },
		{ "queueing_seconds", "What queues add to the round trip", UNIT_USEC },
		{ "window_bytes", "Bytes allowed in flight", UNIT_COUNT },
		{ "lanes", "Controllers on a host's path", UNIT_COUNT },
	};

	for (size_t m = 0; m < ARRAY_SIZE(metrics); m++) {
		struct metric_family family = family_begin(file, "path", metrics[m].name, "gauge",
							   metrics[m].unit, metrics[m].help);

		for (size_t i = 0; i < snapshot->totals.count; i++) {
			const struct totals *totals = &snapshot->totals.item[i];
			const struct path *path = totals_path(totals, &snapshot->paths);

			if (path) {
				const uint64_t values[] = {
					path->rtt, path->queueing, path->window, path->lanes
				};

				print_sample(&family, path_labels(totals, ""), values[m]);
			}
		}
	}
}

static void print_jobs(FILE *file, const struct job_views *jobs)
{
	static const char *const metrics[][2] = {
		{ "size_bytes", "What a running job has to copy in all" },
		{ "copied_bytes", "What a running job has copied" },
	};

	for (size_t m = 0; m < ARRAY_SIZE(metrics); m++) {
		struct metric_family family = family_begin(file, "job", metrics[m][0], "gauge",
							   UNIT_COUNT, metrics[m][1]);

		for (size_t i = 0; i < jobs->count; i++) {
			const struct job_status *job = &jobs->item[i].record.status;
			const uint64_t values[] = { job->total, job->written };
			char *label = escape_label(jobs->item[i].record.label);

			print_sample(&family, xasprintf("id=\"%u\",label=\"%s\"", job->id, label),
				     values[m]);
			free(label);
		}
	}
}

static void print_buffers(FILE *file)
{
	static const char *const metrics[][2] = {
		{ "size_bytes", "What a buffer can hold" },
		{ "memory_bytes", "The memory that it may take" },
		{ "memory_used_bytes", "What it holds in memory" },
		{ "spill_used_bytes", "What its spill file takes" },
		{ "backlog_bytes", "What its stream's sender is ahead of the receiver" },
		{ "choked", "Whether a stream has found its spill disk full" },
	};
	struct buffer_disks disks = buffer_disk_list();

	for (size_t m = 0; m < ARRAY_SIZE(metrics); m++) {
		struct metric_family family = family_begin(file, "buffer", metrics[m][0], "gauge",
							   UNIT_COUNT, metrics[m][1]);

		for (const struct buffer_disk *disk = disks.item; disk < disks.item + disks.count;
		     disk++) {
			const uint64_t values[] = {
				disk->size, disk->memory, disk->memory_used, disk->spill_used,
				disk->backlog, disk->choked,
			};
			char *nqn = escape_label(disk->view.nqn);

			print_sample(&family, xasprintf("subsysnqn=\"%s\"", nqn), values[m]);
			free(nqn);
		}
	}
	free(disks.item);
}

static char *label_labels(const struct label_state *state, bool with_result)
{
	char *name = escape_label(state->label), *result = escape_label(state->result);
	char *cause = escape_label(state->cause);
	char *labels = with_result ?
		       xasprintf("label=\"%s\",uid=\"%u\",result=\"%s\",cause=\"%s\"", name,
				 state->uid, result, cause) :
		       xasprintf("label=\"%s\",uid=\"%u\"", name, state->uid);

	free(cause);
	free(result);
	free(name);
	return labels;
}

static void print_labels(FILE *file)
{
	static const struct {
		const char *name, *help;
		enum unit unit;
	} metrics[] = {
		{ "last_result", "How the last job of a label has ended", UNIT_COUNT },
		{ "following", "Whether that job is a cycle of --follow", UNIT_COUNT },
		{ "deferred_files", "Files that it has left for a later cycle", UNIT_COUNT },
		{ "last_success_timestamp_seconds", "When a job last succeeded", UNIT_USEC },
		{ "lag_seconds", "Age of the state of the source that it copied", UNIT_USEC },
	};
	struct label_states labels = label_list();

	for (size_t m = 0; m < ARRAY_SIZE(metrics); m++) {
		struct metric_family family = family_begin(file, "label", metrics[m].name, "gauge",
							   metrics[m].unit, metrics[m].help);

		for (const struct label_state *state = labels.item;
		     state < labels.item + labels.count; state++) {
			const uint64_t values[] = {
				1, state->follows, state->deferred, state->succeeded_at,
				usec_since(state->current_at),
			};

			if (metrics[m].unit != UNIT_USEC || state->succeeded_at)
				print_sample(&family, label_labels(state, !m), values[m]);
		}
	}
	label_list_free(&labels);
}

void metrics_print(FILE *file, const struct snapshot *snapshot, enum nvwan_target_state target)
{
	struct metric_family counting;

	print_accounts(file, &snapshot->accounts, NVWAN_ROLE_HOST);
	print_accounts(file, &snapshot->accounts, NVWAN_ROLE_TARGET);
	counting = family_begin(file, "target", "counting", "gauge", UNIT_COUNT,
				"Whether the target is counted by host");
	fprintf(file, "%s %d\n", counting.name, target == NVWAN_TARGET_COUNTING);
	print_totals(file, &snapshot->totals);
	print_paths(file, snapshot);
	print_jobs(file, &snapshot->jobs);
	print_buffers(file);
	print_labels(file);
}

int metrics_save(const char *path, const struct snapshot *snapshot, enum nvwan_target_state target,
		 struct error *err)
{
	char *temporary;
	struct stat st;
	int fd, ret = 0;
	FILE *file;

	if (!lstat(path, &st) && !S_ISREG(st.st_mode))
		return error_set(err, -EINVAL, "cannot replace %s: not a regular file", path);
	/*
	 * node_exporter ignores the temporary file, because it reads only names ending in ".prom".
	 */
	temporary = xasprintf("%s.XXXXXX", path);
	fd = mkostemp(temporary, O_CLOEXEC);
	if (fd < 0) {
		ret = -errno;
	} else {
		file = must(fdopen(fd, "w"));
		metrics_print(file, snapshot, target);
		if (fflush(file) || ferror(file) || fchmod(fd, 0644) || fsync(fd) ||
		    rename(temporary, path)) {
			ret = -(errno ?: EIO);
			unlink(temporary);
		}
		fclose(file);
	}
	free(temporary);
	return ret ? error_sys(err, ret, "cannot write %s", path) : 0;
}
