// SPDX-License-Identifier: GPL-2.0
/* Finds a stream's buffer, and claims a role there. See Documentation/stream-format.rst. */
#include <endian.h>
#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "export/export.h"
#include "lib/address.h"
#include "lib/cancel.h"
#include "lib/sysfs.h"
#include "stream/stream.h"

/* Until the kernel takes over the role, and tells the buffer of --outage-time. */
#define CLAIM_PATIENCE	(60 * USEC_PER_SEC)
/* A party is heard once a second. */
#define PATIENCE_MIN	(5 * USEC_PER_SEC)
#define GROWTH_TIME	(30 * USEC_PER_SEC)
#define RESCAN_INTERVAL	(2 * USEC_PER_SEC)

static bool is_this_host(const char *name)
{
	struct address_list addresses;
	char interface[IF_NAMESIZE] = "";
	struct error ignored = {};

	if (address_resolve(name, 0, &addresses, &ignored))
		return false;
	for (size_t i = 0; i < addresses.count && !*interface; i++) {
		const union address *address = &addresses.item[i];

		/* Debian gives the host's own name a loopback address that no interface has. */
		if (address->any.sa_family == AF_INET &&
		    ntohl(address->v4.sin_addr.s_addr) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET)
			return true;
		address_interface(address, interface);
	}
	return *interface;
}

void stream_find_local(struct stream *stream)
{
	struct endpoint *device = stream->device;
	const struct url *url = device->url;
	bool has_port = false;
	struct export export;

	if (!export_is_ours(url->nqn))
		return;
	export_get(url->nqn, &export);
	for (size_t i = 0; i < export.port_count; i++)
		has_port |= export.ports[i].port == (url->port ?: FABRIC_PORT_DEFAULT);
	if (has_port && export.namespace_count && export.namespaces->buffer_id &&
	    (!url->nsid || url->nsid == export.namespaces->nsid) && is_this_host(url->host)) {
		stream->claim.buffer = export.namespaces->buffer_id;
		device->path = xstrdup(export.namespaces->device);
		device->renamed = true;
		free(device->url);
		device->url = NULL;
	}
	export_free(&export);
}

/* A claim is a write, so nothing else may be taken for a buffer. */
int stream_check_buffer(struct stream *stream, struct error *err)
{
	const struct endpoint *device = stream->device;
	char nguid[64];

	sysfs_read(nguid, sizeof(nguid), BLOCKDEV_DIR "/nguid", major(device->st.st_rdev),
		   minor(device->st.st_rdev));
	if (device->url)
		stream->claim.buffer = buffer_id(nguid);
	if (!stream->claim.buffer)
		return error_set(err, -EINVAL, "%s is not a buffer: %s", device->name,
				 "'nvwan export add --buffer' makes one, and 'nvwan copy' takes '-'");
	stream->claim.patience_ms = MAX(stream->job.options.outage_time, PATIENCE_MIN) /
				    USEC_PER_MSEC;
	return 0;
}

static uint64_t hash_text(uint64_t state, const char *text)
{
	return hash_bytes(state, text, strlen(text) + 1) ?: 1;
}

/* Hosts that were made from one image may share their machine ID. */
static uint64_t host_id(void)
{
	char machine[64], name[HOST_NAME_MAX + 1] = "";

	sysfs_read(machine, sizeof(machine), "/etc/machine-id");
	gethostname(name, sizeof(name) - 1);
	return hash_text(hash_text(HASH_START, machine), name);
}

static int tell(const struct stream *stream, enum nvwan_stream_verb verb, uint64_t token)
{
	const struct endpoint *file = stream->file;
	char boot[BOOT_ID_SIZE];
	struct nvwan_stream_message message DIRECT_IO = {
		.magic = htole64(NVWAN_STREAM_MAGIC),
		.buffer = htole64(stream->claim.buffer),
		.token = htole64(token),
		.patience_ms = htole64(CLAIM_PATIENCE / USEC_PER_MSEC),
		.host = htole64(host_id()),
		.boot = htole64(hash_text(HASH_START, sysfs_boot_id(boot))),
		.name = htole64(stream->can_continue ? hash_text(host_id(), file->identity) : 0),
		.role = stream->sends ? NVWAN_STREAM_SENDER : NVWAN_STREAM_RECEIVER,
		.verb = verb,
	};

	if (stream->takes_rest)
		message.flags |= NVWAN_STREAM_TAKES_REST;
	if (stream->can_continue && file->size && !stream->options.force)
		message.flags |= NVWAN_STREAM_COMES_BACK;
	return pwrite(stream->device->fd, &message, sizeof(message), NVWAN_STREAM_CONTROL) < 0 ?
	       -errno : 0;
}

static int explain_refusal(const struct stream *stream, const struct nvwan_stream_status *status,
			   struct error *err)
{
	uint64_t base = le64toh(status->base), tail = le64toh(status->tail);
	const char *name = stream->device->name;

	if (stream->sends && status->state == NVWAN_STREAM_OPEN)
		return error_set(err, -EBUSY, "%s has a sender already", name);
	if (stream->sends)
		return error_set(err, -EBUSY, "%s holds an earlier stream, with %" PRIu64 " %s",
				 name, le64toh(status->head) - tail,
				 "bytes left: a receiver must take it to its end first");
	if (stream->can_continue && stream->file->size && !stream->options.force)
		return error_set(err, -EEXIST, "%s is not empty, and %s: %s", stream->file->name,
				 "is not where this stream was being received",
				 "use --force to overwrite it");
	if (status->tokens[NVWAN_STREAM_RECEIVER])
		return error_set(err, -EBUSY, "%s has a receiver already", name);
	return error_set(err, -ESTALE, "the stream in %s has gone to another receiver up to %s %"
			 PRIu64 ": --rest takes what is left", name, "offset", tail - base);
}

/* Under native multipath each lane has a disk of its own, and one of another size is not used. */
static bool lane_has_grown(const char *lane)
{
	char *pattern = xasprintf(CONTROLLER_DIR "/nvme*n*/size", lane);
	bool has_grown = true;
	uint64_t sectors;
	glob_t found;

	if (controller_is_live(lane) && !glob(pattern, 0, NULL, &found)) {
		has_grown = sysfs_read_u64(&sectors, "%s", *found.gl_pathv) ||
			    sectors == NVWAN_STREAM_CAPACITY / SYSFS_SECTOR_SIZE;
		globfree(&found);
	}
	free(pattern);
	return has_grown;
}

static bool has_grown(const struct endpoint *device, bool rescans)
{
	struct controller_list lanes = controller_list_of(device->nqn);
	bool all = lseek(device->fd, 0, SEEK_END) == NVWAN_STREAM_CAPACITY;

	for (size_t i = 0; i < lanes.count; i++) {
		if (lane_has_grown(lanes.item[i].name))
			continue;
		all = false;
		if (rescans)
			sysfs_write("1", CONTROLLER_DIR "/rescan_controller", lanes.item[i].name);
	}
	free(lanes.item);
	return all;
}

/* The first claim makes the namespace larger, and a host that was connected must look again. */
static int await_growth(const struct stream *stream, struct error *err)
{
	uint64_t now = monotonic_usec(), deadline = now + GROWTH_TIME, rescan_at = now;

	while (*stream->device->nqn && !has_grown(stream->device, now >= rescan_at)) {
		if (now >= rescan_at)
			rescan_at += RESCAN_INTERVAL;
		if (now > deadline)
			return error_set(err, -ETIMEDOUT, "%s has not taken the size of a stream",
					 stream->device->name);
		if (cancel_check(stream->job.cancel_fd, err))
			return err->code;
		sleep_usec(10 * USEC_PER_MSEC);
		now = monotonic_usec();
	}
	return 0;
}

int stream_claim(struct stream *stream, struct error *err)
{
	const struct endpoint *device = stream->device;
	struct nvwan_stream_status status DIRECT_IO = {};
	uint64_t token = random_id();
	int ret = fcntl(device->fd, F_SETFL, O_DIRECT) ? -errno :
		  tell(stream, NVWAN_STREAM_CLAIM, token);

	if (!ret && pread(device->fd, &status, sizeof(status), NVWAN_STREAM_CONTROL) < 0)
		ret = -errno;
	if (ret)
		return error_sys(err, ret, "cannot use the buffer %s", device->name);
	if (le64toh(status.magic) != NVWAN_STREAM_MAGIC ||
	    le64toh(status.buffer) != stream->claim.buffer)
		return error_set(err, -EBUSY, "%s holds scratch data: %s", device->name,
				 "a stream needs a buffer that is empty");
	if (le64toh(status.tokens[stream->sends ? NVWAN_STREAM_SENDER : NVWAN_STREAM_RECEIVER]) !=
	    token)
		return explain_refusal(stream, &status, err);
	stream->claim.token = token;
	stream->base = le64toh(status.base);
	stream->length = NVWAN_STREAM_CAPACITY - stream->base;
	stream->resume = stream->sends ? 0 : le64toh(status.tail) - stream->base;
	stream->origin = le64toh(status.origin) - stream->base;
	stream->backlog = le64toh(status.head) - le64toh(status.tail);
	return await_growth(stream, err);
}

void stream_leave(struct stream *stream)
{
	if (stream->claim.token)
		tell(stream, NVWAN_STREAM_LEAVE, stream->claim.token);
}
