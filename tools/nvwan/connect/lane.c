// SPDX-License-Identifier: GPL-2.0
/* Creates one controller through /dev/nvme-fabrics, and waits for its block devices. */
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <uapi/nvwan.h>
#include <unistd.h>

#include "connect/lane.h"
#include "connect/tune.h"
#include "genl/profile.h"
#include "lib/store.h"
#include "lib/sysfs.h"
#include "nvme/keyring.h"

/*
 * sysfs does not show a header digest, so each lane that has digests gets a file here. The file has
 * the controller's name, and holds its controller_id(), because names are reused.
 */
#define DIGESTS_DIR	STORE_RUNTIME "/digests"
#define POLL_INTERVAL	(20 * USEC_PER_MSEC)
/* This is longer than the stock delay between attempts to reconnect. */
#define BASE_TIMEOUT	(20 * USEC_PER_SEC)
/* The round trip that is assumed until the first lane can measure it. */
#define ASSUMED_RTT	(150 * USEC_PER_MSEC)

/* How long the kernel is given to reconnect a controller or to scan its namespaces. */
static uint64_t wait_timeout(uint64_t rtt)
{
	return BASE_TIMEOUT + 50 * rtt;
}

static unsigned int count_nodes(void)
{
	unsigned int count = 0;

	while (sysfs_exists("/sys/devices/system/node/node%u", count))
		count++;
	return count;
}

static struct sizing_role lane_role(const struct rail *rail, struct sizing_role role)
{
	role.nodes = count_nodes();
	role.secured = rail->tls || rail->host_secret;
	/* The versions of nvme-tcp that have this parameter choose a queue's CPU by load. */
	role.pinned = !rail->transport->rdma &&
		      !sysfs_exists("/sys/module/nvme_tcp/parameters/wq_unbound");
	return role;
}

/* The kernel lowers the queues to the CPUs, and the depth to the target's. */
static void put_sizing(FILE *file, const struct lane *lane)
{
	const struct rail *rail = lane->rail;
	struct sizing_role role = lane_role(rail, lane->role);
	struct sizing sizing = sizing_for(rail->rtt ?: ASSUMED_RTT, &role);
	bool long_path = sizing_is_long(rail->rtt ?: ASSUMED_RTT);

	if (long_path || lane->sized)
		fprintf(file, ",nr_io_queues=%u", sizing.queues);
	if (long_path)
		fprintf(file, ",queue_size=%u", rail->transport->depth);
	if (long_path || lane->role.several_rails)
		fprintf(file, ",keep_alive_tmo=%u,reconnect_delay=%u,ctrl_loss_tmo=%u",
			sizing.keep_alive, sizing.reconnect_delay, sizing.loss_timeout);
}

static void put_sizing_of(FILE *file, const char *name)
{
	/* sysfs counts the admin queue among the queues, and the depth from zero. */
	static const struct {
		const char *file, *option;
		int difference;
	} settings[] = {
		{ "queue_count", "nr_io_queues", -1 },
		{ "sqsize", "queue_size", 1 },
		{ "kato", "keep_alive_tmo", 0 },
		{ "reconnect_delay", "reconnect_delay", 0 },
	};
	uint64_t value;

	for (size_t i = 0; i < ARRAY_SIZE(settings); i++)
		if (!sysfs_read_u64(&value, CONTROLLER_DIR "/%s", name, settings[i].file))
			fprintf(file, ",%s=%d", settings[i].option,
				(int)value + settings[i].difference);
}

/* An outage ends a device's I/O only once all its lanes give up, so they share these limits. */
static void put_patience_of(FILE *file, const char *name)
{
	static const char *const limits[] = { "ctrl_loss_tmo", "fast_io_fail_tmo" };
	char text[32];

	for (size_t i = 0; i < ARRAY_SIZE(limits); i++)
		if (!sysfs_read(text, sizeof(text), CONTROLLER_DIR "/%s", name, limits[i]))
			fprintf(file, ",%s=%s", limits[i], strcmp(text, "off") ? text : "-1");
}

static void put_protection(FILE *file, const struct lane *lane)
{
	if (lane->rail->digests)
		fputs(",hdr_digest,data_digest", file);
	if (lane->rail->tls) {
		fputs(lane->secrets.concatenated ? ",concat" : ",tls", file);
		if (lane->secrets.keyring)
			fprintf(file, ",keyring=%d", lane->secrets.keyring);
		if (lane->secrets.tls_key)
			fprintf(file, ",tls_key=%d", lane->secrets.tls_key);
	}
	if (*lane->secrets.host)
		fprintf(file, ",dhchap_secret=%s", lane->secrets.host);
	if (*lane->secrets.ctrl)
		fprintf(file, ",dhchap_ctrl_secret=%s", lane->secrets.ctrl);
}

static char *lane_options(const struct lane *lane)
{
	const struct rail *rail = lane->rail;
	/* On TCP the module sets the TOS itself, and follows changes of the profile. */
	uint64_t tos = rail->transport->rdma ? profile_match(&rail->peer).tos : PROFILE_NO_TOS;
	char text[ADDRESS_TEXT_MAX], *options = NULL;
	size_t size;
	FILE *file = must(open_memstream(&options, &size));

	fprintf(file, "transport=%s,traddr=%s,trsvcid=%u,nqn=%s,hostnqn=%s,hostid=%s",
		rail->transport->name, address_text(&rail->peer, text), address_port(&rail->peer),
		lane->nqn, rail->host.nqn, rail->host.id);
	fputs(",duplicate_connect", file);
	if (rail_source(rail))
		fprintf(file, ",host_traddr=%s", address_text(rail_source(rail), text));
	if (*rail->from.interface)
		fprintf(file, ",host_iface=%s", rail->from.interface);
	if (tos != PROFILE_NO_TOS || rail->tos)
		fprintf(file, ",tos=%u", tos != PROFILE_NO_TOS ? (unsigned int)tos : rail->tos);
	if (lane->replaces)
		put_sizing_of(file, lane->sibling);
	else
		put_sizing(file, lane);
	if (lane->sibling)
		put_patience_of(file, lane->sibling);
	put_protection(file, lane);
	fclose(file);
	return must(options);
}

static int check_kernel(const struct lane *lane, struct error *err)
{
	if (lane->rail->tls && !fabric_host_knows("tls"))
		return error_set(err, -EOPNOTSUPP, "this kernel has no TLS for NVMe (%s)",
				 "CONFIG_NVME_TCP_TLS");
	if (*lane->secrets.host && !fabric_host_knows("dhchap_secret"))
		return refusal_no_authentication(err);
	return 0;
}

static int read_name(int fd, char name[CONTROLLER_NAME_MAX], struct error *err)
{
	char reply[128] = "";
	unsigned int instance;

	if (read(fd, reply, sizeof(reply) - 1) < 0 || sscanf(reply, "instance=%u", &instance) != 1)
		return error_set(err, -EIO, FABRICS_DEVICE " did not name the new controller");
	snprintf(name, CONTROLLER_NAME_MAX, "nvme%u", instance);
	return 0;
}

/* The kernel would join the lane to whichever connection has the name that the target gives. */
static int check_name(const struct lane *lane, const char *name, struct error *err)
{
	if (!str_starts(lane->rail->host.nqn, NVWAN_NQN_PRIVATE) ||
	    !strcmp(lane->nqn, NQN_DISCOVERY) ||
	    sysfs_is(lane->nqn, CONTROLLER_DIR "/subsysnqn", name))
		return 0;
	return error_set(err, -EPROTO, "the target of %s answers under another name", lane->nqn);
}

static int write_digest_file(const char *name, struct error *err)
{
	char *path = xasprintf(DIGESTS_DIR "/%s", name);
	int ret = store_make_directory(DIGESTS_DIR, 0755);

	if (!ret) {
		struct json_object *note = must(json_object_new_object());

		store_put_number(note, "controller", controller_id(name));
		ret = store_write(path, note, false);
	}
	if (ret)
		error_sys(err, ret, "cannot write %s", path);
	free(path);
	return ret;
}

bool lane_has_digests(const char *name)
{
	char *path = xasprintf(DIGESTS_DIR "/%s", name);
	struct json_object *note = NULL;
	bool has;

	has = !store_read(path, &note) && store_number(note, "controller") == controller_id(name);
	json_object_put(note);
	free(path);
	return has;
}

static int open_once(const struct lane *lane, char name[CONTROLLER_NAME_MAX], struct error *err)
{
	struct error ignored = {};
	int fd, log, ret = check_kernel(lane, err);
	struct lane keyed = *lane;
	char *options;

	if (!ret && *lane->secrets.psk.identity)
		ret = keyring_lend(&lane->secrets.psk, &keyed.secrets.tls_key, err);
	if (ret)
		return ret;
	fd = open(FABRICS_DEVICE, O_RDWR | O_CLOEXEC);
	if (fd < 0)
		return error_sys(err, -errno, "cannot open " FABRICS_DEVICE);
	options = lane_options(&keyed);
	log = refusal_open_log();
	if (write(fd, options, strlen(options)) < 0)
		ret = refusal_explain(log, lane, -errno, err);
	else
		ret = read_name(fd, name, err);
	if (!ret) {
		ret = check_name(lane, name, err);
		if (!ret && lane->rail->digests)
			ret = write_digest_file(name, err);
		if (!ret && *lane->secrets.host)
			ret = refusal_check_authenticated(log, lane, name, err);
		if (ret)
			controller_delete(name, &ignored);
	}
	if (log >= 0)
		close(log);
	free(options);
	close(fd);
	return ret;
}

/*
 * After this host reboots, an RDMA target may refuse a queue pair number that it still knows. It
 * forgets that queue pair as it refuses, so a retry succeeds.
 */
int lane_open(const struct lane *lane, char name[CONTROLLER_NAME_MAX], struct error *err)
{
	uint64_t deadline = monotonic_usec() + BASE_TIMEOUT;
	int ret;

	while ((ret = open_once(lane, name, err)) == -EAGAIN && monotonic_usec() < deadline) {
		error_clear(err);
		sleep_usec(POLL_INTERVAL);
	}
	return ret;
}

bool lane_shorten_keep_alive(const char *name, const struct rail *rail)
{
	struct sizing_role role = lane_role(rail, (struct sizing_role){ .several_rails = true });
	uint64_t rtt = rail->rtt ?: ASSUMED_RTT, seconds, needed;

	sysfs_read_u64(&seconds, CONTROLLER_DIR "/kato", name);
	/* With many queues, it could not reconnect within the usual timeout. */
	needed = sizing_keep_alive(rtt, controller_io_queues(name), &role);
	if ((!seconds || seconds > needed) && controller_is_live(name) &&
	    controller_set_keep_alive(name, needed))
		seconds = needed;
	return seconds && seconds <= sizing_for(rtt, &role).keep_alive;
}

/* Gives "" if the controller has no disk for that namespace. */
static void find_device(const char *name, uint32_t nsid, char device[CONTROLLER_NAME_MAX])
{
	struct strlist disks = controller_disks(name);
	uint64_t found;

	*device = '\0';
	for (size_t i = 0; i < disks.count && !*device; i++)
		if (!sysfs_read_u64(&found, CONTROLLER_DIR "/%s/nsid", name, disks.item[i]) &&
		    found == nsid)
			controller_disk_device(disks.item[i], device);
	strlist_free(&disks);
}

/* The path of the namespace's block device once that opens, else NULL. */
static char *usable_device(const char *name, uint32_t nsid)
{
	char device[CONTROLLER_NAME_MAX], *path;
	int fd;

	find_device(name, nsid, device);
	if (!*device || !sysfs_exists("/sys/block/%s/queue/max_sectors_kb", device))
		return NULL;

	path = xasprintf("/dev/%s", device);
	fd = open(path, O_RDONLY | O_CLOEXEC);
	if (fd < 0) {
		free(path);
		return NULL;
	}
	close(fd);
	return path;
}

static int wait_a_moment(const char *name, uint64_t deadline, struct error *err)
{
	if (!sysfs_exists(CONTROLLER_DIR, name))
		return error_set(err, -ENODEV, "controller %s went away", name);
	if (monotonic_usec() > deadline)
		return -ETIMEDOUT;
	sleep_usec(POLL_INTERVAL);
	return 0;
}

static int wait_for_device(const char *name, uint32_t nsid, uint64_t rtt,
			   struct strlist *devices, struct error *err)
{
	uint64_t deadline = monotonic_usec() + wait_timeout(rtt);
	char *path;

	while (!(path = usable_device(name, nsid))) {
		int ret = wait_a_moment(name, deadline, err);

		if (ret == -ETIMEDOUT)
			error_set(err, ret, "namespace %u did not become a block device: %s", nsid,
				  "the kernel's log says why");
		if (ret)
			return ret;
	}
	if (devices)
		strlist_add_once(devices, path);
	free(path);
	return 0;
}

static bool is_current(const char *name, uint32_t nsid, const char *uuid)
{
	char device[CONTROLLER_NAME_MAX];

	find_device(name, nsid, device);
	return *device && (!*uuid || sysfs_is(uuid, "/sys/block/%s/uuid", device));
}

/*
 * The scan is repeated, because one scan only removes a namespace whose identity has changed, and
 * the next adds it again.
 */
static int rescan_namespace(const char *name, uint32_t nsid, uint64_t rtt, struct error *err)
{
	uint64_t deadline = monotonic_usec() + wait_timeout(rtt), scan_at = 0;
	char uuid[FABRIC_UUID_SIZE];
	int ret = controller_namespace_uuid(name, nsid, uuid, err);

	while (!ret && !is_current(name, nsid, uuid)) {
		if (monotonic_usec() >= scan_at) {
			sysfs_write("1", CONTROLLER_DIR "/rescan_controller", name);
			scan_at = monotonic_usec() + USEC_PER_SEC + 10 * rtt;
		}
		ret = wait_a_moment(name, deadline, err);
		if (ret == -ETIMEDOUT)
			error_set(err, ret, "%s has not taken up the target's namespace %u: %s",
				  name, nsid, "the kernel's log says why");
	}
	return ret;
}

static int list_namespaces(const char *name, uint64_t rtt, uint32_t **nsids, size_t *count,
			   struct error *err)
{
	uint64_t deadline = monotonic_usec() + wait_timeout(rtt);
	int ret = 0;

	while (!ret && !controller_is_live(name))
		ret = wait_a_moment(name, deadline, err);
	if (ret == -ETIMEDOUT)
		error_set(err, ret, "controller %s has lost its target and is reconnecting", name);
	return ret ?: controller_namespaces(name, nsids, count, err);
}

int lane_rescan(const char *name, uint64_t rtt, struct error *err)
{
	uint32_t *nsids = NULL;
	size_t count = 0;
	int ret = list_namespaces(name, rtt, &nsids, &count, err);

	for (size_t i = 0; !ret && i < count; i++)
		ret = rescan_namespace(name, nsids[i], rtt, err);
	free(nsids);
	return ret;
}

int lane_wait(const char *name, uint64_t rtt, struct strlist *devices, struct error *err)
{
	uint32_t *nsids = NULL;
	size_t count = 0;
	int ret = list_namespaces(name, rtt, &nsids, &count, err);

	if (!ret && !count)
		ret = error_set(err, -ENODEV, "the target has no namespaces under that NQN");
	for (size_t i = 0; !ret && i < count; i++)
		ret = wait_for_device(name, nsids[i], rtt, devices, err);
	free(nsids);
	return ret;
}

int lane_tune(const char *name, uint64_t rtt, bool defer_for_jobs, struct error *err)
{
	struct tune_result tuned = { .defer_for_jobs = defer_for_jobs };
	struct controller ctrl;
	int ret;

	if (!controller_get(name, &ctrl))
		return error_set(err, -ENODEV, "controller %s went away", name);
	ret = tune_controller(&ctrl, rtt, &tuned, err);
	free(tuned.item);
	return ret;
}
