// SPDX-License-Identifier: GPL-2.0
/*
 * Finds the TCP lanes of a connection that lack digests, and replaces them with lanes that have
 * digests.
 */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "connect/digest.h"
#include "connect/lane.h"
#include "lib/sysfs.h"
#include "nvme/blockdev.h"

int digest_check_options(const struct digest_options *options, struct error *err)
{
	if (options->asked && options->declined)
		return error_usage(err, "--no-digest does not go with -g or -G");
	return 0;
}

/* sysfs does not show digests, but the driver sets stable_writes exactly with a data digest. */
static bool lacks_data_digest(const char *name, const char *disk)
{
	return sysfs_is("0", "/sys/block/%s/queue/stable_writes", disk);
}

static bool may_lack_digests(const char *name, const char *disk)
{
	return !lane_has_digests(name);
}

typedef bool lane_filter_fn(const char *name, const char *disk);

/*
 * Lists the lanes over TCP without TLS for which @matches is true. A lane without a disk is left
 * out: it carries no data, and may still be connecting.
 */
static struct controller_list find_tcp_lanes(const char *nqn, lane_filter_fn *matches)
{
	struct controller_list ctrls = controller_list_of(nqn);

	for (size_t i = ctrls.count; i--;) {
		const struct controller *ctrl = &ctrls.item[i];
		struct strlist disks = controller_disks(ctrl->name);

		if (strcmp(ctrl->transport, "tcp") || !disks.count ||
		    !matches(ctrl->name, *disks.item) || controller_has_tls(ctrl->name))
			ctrls.item[i] = ctrls.item[--ctrls.count];
		strlist_free(&disks);
	}
	return ctrls;
}

static bool has_tcp_lane(const char *nqn, lane_filter_fn *matches)
{
	struct controller_list weak = find_tcp_lanes(nqn, matches);

	free(weak.item);
	return weak.count;
}

bool digest_is_unconfirmed(const char *nqn)
{
	return has_tcp_lane(nqn, may_lack_digests);
}

bool digest_is_missing(const char *nqn)
{
	return has_tcp_lane(nqn, lacks_data_digest);
}

static bool any_lane(const char *name, const char *disk)
{
	return true;
}

const char *digest_state(const char *nqn)
{
	if (digest_is_missing(nqn))
		return "off";
	if (digest_is_unconfirmed(nqn))
		return "unknown";
	return has_tcp_lane(nqn, any_lane) ? "on" : "needless";
}

bool digest_was_declined(const struct connection *conn)
{
	for (size_t i = 0; i < conn->rail_count; i++)
		if (conn->rails[i].no_digest)
			return true;
	return false;
}

static int cannot_replace(const char *nqn, struct error *err)
{
	return error_set(err, err->code,
			 "%s has a lane that may lack digests, and it cannot be replaced: %s; %s",
			 nqn, err->message, "connect anew with nvwan, or give --no-digest");
}

/*
 * Digests need pages that do not change while they are being written, and a file system checks for
 * that need only when it is mounted. One that was mounted without digests would cause digest
 * errors, and break the connection.
 */
static int check_no_writer(const char *disk, struct error *err)
{
	char device[CONTROLLER_NAME_MAX], *path;
	struct error ignored = {};
	struct blockdev_use use;
	struct stat st;
	int ret = 0;

	controller_disk_device(disk, device);
	path = xasprintf("/dev/%s", device);
	if (!stat(path, &st) && !blockdev_use(path, st.st_rdev, &use, &ignored) && *use.mounted_rw)
		ret = error_set(err, -EBUSY, "%s is mounted for writing on %s", path,
				use.mounted_rw);
	free(path);
	return ret;
}

static int check_lane_replaceable(const char *name, struct error *err)
{
	struct strlist disks = controller_disks(name);
	int ret = fabric_require_admin("that", err);

	if (!ret && !controller_has_multipath())
		ret = error_set(err, -EOPNOTSUPP, "NVMe multipath is off");
	for (size_t i = 0; !ret && i < disks.count; i++)
		if (lacks_data_digest(name, disks.item[i]))
			ret = check_no_writer(disks.item[i], err);
	strlist_free(&disks);
	return ret;
}

int digest_check_replaceable(const char *nqn, struct error *err)
{
	struct controller_list weak = find_tcp_lanes(nqn, may_lack_digests);
	int ret = 0;

	for (size_t i = 0; !ret && i < weak.count; i++)
		ret = check_lane_replaceable(weak.item[i].name, err);
	free(weak.item);
	return ret ? cannot_replace(nqn, err) : 0;
}

/* The old lane is deleted only once the new one has every namespace, so no device is lost. */
static int replace_lane(const struct controller *old, const struct rail *rail, struct error *err)
{
	struct lane lane = {
		.nqn = old->nqn, .rail = rail, .sibling = old->name, .replaces = true,
	};
	char name[CONTROLLER_NAME_MAX];
	struct error ignored = {};
	int ret;

	if (!controller_is_live(old->name))
		return error_set(err, -ENOTCONN, "%s has lost its target", old->name);
	controller_secrets(old->name, &lane.secrets);
	ret = lane_open(&lane, name, err);
	if (ret)
		return ret;
	ret = lane_wait(name, rail->rtt, NULL, err) ?: lane_tune(name, rail->rtt, true, err);
	if (!ret)
		return controller_delete(old->name, err);
	controller_delete(name, &ignored);
	return ret;
}

int digest_enforce(struct connection *conn, struct error *err)
{
	struct controller_list weak = find_tcp_lanes(conn->nqn, may_lack_digests);
	int ret = 0;

	for (struct rail *rail = conn->rails; rail < conn->rails + conn->rail_count; rail++) {
		rail->digests = rail_needs_digests(rail);
		rail->no_digest = false;
		for (size_t i = 0; !ret && i < weak.count; i++)
			if (rail_carries(rail, &weak.item[i]))
				ret = replace_lane(&weak.item[i], rail, err);
	}
	free(weak.item);
	if (!ret && weak.count && digest_is_unconfirmed(conn->nqn))
		ret = error_set(err, -EEXIST, "another tool has added it meanwhile");
	return ret ? cannot_replace(conn->nqn, err) : 0;
}
