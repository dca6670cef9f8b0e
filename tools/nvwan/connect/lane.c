// SPDX-License-Identifier: GPL-2.0
/* Creates one controller through /dev/nvme-fabrics. */
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <uapi/nvwan.h>
#include <unistd.h>

#include "connect/lane.h"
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
#define STALE_TIMEOUT	(20 * USEC_PER_SEC)
/* The round trip that is assumed until the first lane can measure it. */
#define ASSUMED_RTT	(150 * USEC_PER_MSEC)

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
	uint64_t deadline = monotonic_usec() + STALE_TIMEOUT;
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
