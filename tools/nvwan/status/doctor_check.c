// SPDX-License-Identifier: GPL-2.0
/*
 * Checks, for "nvwan doctor", the settings that can slow a path or put its data at risk, whether or
 * not they do so at present.
 */
#include <inttypes.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "connect/digest.h"
#include "connect/origin.h"
#include "nvme/blockdev.h"
#include "nvme/nvmet.h"
#include "status/observation.h"

#define JUMBO_MTU	8000

/* Adds the result of one check. JSON lists every check, and text only those that failed. */
__printf(5, 6) static void report(struct out *list, const char *name, bool passed,
				  const char *remedy, const char *format, ...)
{
	struct out *out;
	char evidence[512];
	va_list arguments;

	if (passed && !out_json)
		return;
	va_start(arguments, format);
	vsnprintf(evidence, sizeof(evidence), format, arguments);
	va_end(arguments);
	out = out_record(list, NULL);
	out_str(out, "state", passed ? "ok" : "warning");
	out_str(out, "check", name);
	out_sentence(out, "evidence", evidence);
	if (!passed)
		out_sentence(out, "remedy", remedy);
}

/* The kernel throttles sockets once TCP's memory exceeds the second number of tcp_mem. */
static void check_tcp_memory(struct out *list, const struct path_list *paths)
{
	char text[128], limit[UNITS_TEXT_MAX], need[UNITS_TEXT_MAX];
	unsigned long long pages;
	uint64_t windows = 0, bytes;

	sysfs_read(text, sizeof(text), "/proc/sys/net/ipv4/tcp_mem");
	if (sscanf(text, "%*u %llu", &pages) != 1)
		return;
	bytes = pages * sysconf(_SC_PAGESIZE);
	for (size_t i = 0; i < paths->count; i++)
		if (paths->item[i].transport == NVWAN_TRANSPORT_TCP)
			windows += paths->item[i].window;
	report(list, "tcp_mem", bytes >= windows, "raise all three numbers of net.ipv4.tcp_mem",
	       "TCP may use %s in all, and the windows come to %s",
	       units_format(limit, bytes, UNIT_BYTES), units_format(need, windows, UNIT_BYTES));
}

static void check_tcp(struct out *list, const struct path *path, const struct evidence *evidence)
{
	char text[128];
	bool lossy = bottleneck_is_lossy(evidence, text, sizeof(text));

	report(list, "bbr", str_starts(path->cc, "bbr") || !strcmp(path->cc, "nvwan"),
	       "write nvwan to /sys/kernel/nvwan/defaults/congestion_control",
	       "congestion control is %s", *path->cc ? path->cc : "not nvwan's to set");
	report(list, "old-connection", path->local_scale >= SCALE_MAX, REMEDY_OLD_CONNECTION,
	       "the window scale is %u", path->local_scale);
	report(list, "stock-peer", path->peer_scale >= SCALE_MAX, REMEDY_PEER,
	       "the peer's window scale is %u", path->peer_scale);
	if (evidence->segments)
		report(list, "loss", !lossy, REMEDY_LOSS, "%s", text);
}

static void check_damage(struct out *list, const struct totals *totals)
{
	uint64_t count = totals->value[TOTAL_DIGEST_ERRORS];

	report(list, "damage", !count,
	       "look for a faulty NIC, switch or middlebox: TCP's checksum did not notice",
	       "%" PRIu64 " PDU%s arrived damaged", count, count == 1 ? "" : "s");
}

static void check_digests(struct out *list, const struct path *path)
{
	char nqn[NQN_MAX + 2];
	const char *weak = NULL;

	for (size_t i = 0; i < path->devices.count && !weak; i++)
		if (!sysfs_read(nqn, sizeof(nqn), "/sys/block/%s/device/subsysnqn",
				path->devices.item[i]) && digest_is_missing(nqn))
			weak = path->devices.item[i];
	report(list, "digests", !weak, "run 'nvwan connect' for it, without --no-digest",
	       "%s has %s", weak ?: "every device", weak ? "no digests" : "digests or TLS");
}

/* The kernel does not say which controller has which TOS, so a new lane could not inherit it. */
static void check_tos(struct out *list, const struct path *path)
{
	report(list, "tos", path->own_tos >= 0 || path->tos >= 0,
	       "give the path one with 'nvwan profile set NAME --peer ADDR --tos N'",
	       "its connections were made with %s",
	       path->own_tos < 0 ? "different TOS values, and new lanes get none" : "one TOS");
}

/* A disk under native multipath is virtual, and its subsystem leads to its controllers. */
static int numa_node_of_disk(dev_t dev)
{
	char *disk = xasprintf(BLOCKDEV_DIR, major(dev), minor(dev));
	struct strlist names = sysfs_list("%s/device", disk);
	int node = sysfs_numa_node(disk);

	for (size_t i = 0; node < 0 && i < names.count; i++) {
		char *controller = xasprintf("%s/device/%s", disk, names.item[i]);

		node = str_starts(names.item[i], "nvme") ? sysfs_numa_node(controller) : -1;
		free(controller);
	}
	strlist_free(&names);
	free(disk);
	return node;
}

/* A stacked device has no NUMA node of its own, so the drives under it are checked. */
static void check_node(struct out *list, const char *interface, int nic_node, dev_t dev)
{
	struct blockdev_stack stack = blockdev_stack(dev);
	char name[NAME_MAX + 1];

	for (size_t i = 0; i < stack.count; i++) {
		bool whole = blockdev_disk(stack.item[i]) == stack.item[i];
		int node = whole ? numa_node_of_disk(stack.item[i]) : -1;

		if (node >= 0 && !blockdev_name(stack.item[i], name))
			report(list, "numa", node == nic_node,
			       "use a drive and a NIC of the same node",
			       "%s is on node %d, and %s on node %d", interface, nic_node, name,
			       node);
	}
	free(stack.item);
}

static void check_exported_nodes(struct out *list, const char *interface, int nic_node)
{
	struct nvmet_namespaces all = nvmet_namespaces(NULL);

	for (size_t i = 0; i < all.count; i++) {
		const struct stat *st = &all.item[i].st;

		check_node(list, interface, nic_node,
			   S_ISBLK(st->st_mode) ? st->st_rdev : st->st_dev);
	}
	free(all.item);
}

static void check_nodes(struct out *list, const char *interface, const struct evidence *evidence)
{
	const struct job_evidence *job = &evidence->job;
	unsigned int high, low;
	char text[PATH_MAX];
	int nic_node;

	snprintf(text, sizeof(text), "/sys/class/net/%s", interface);
	nic_node = *interface ? sysfs_numa_node(text) : -1;
	if (nic_node < 0)
		return;
	if (!evidence->is_host)
		check_exported_nodes(list, interface, nic_node);
	for (int side = 0; job->id && side < 2; side++)
		if (!job->remote[side] &&
		    !sysfs_read(text, sizeof(text), "/sys/block/%s/dev", job->disk[side]) &&
		    sscanf(text, "%u:%u", &high, &low) == 2)
			check_node(list, interface, nic_node, makedev(high, low));
}

/* Routes and interfaces can be seen only in one's own network namespace. */
static struct egress egress_of(const struct path *path)
{
	struct address_list peer, local = {};
	struct error ignored = {};
	struct origin from = {};
	struct stat st;

	if (stat("/proc/self/ns/net", &st) || st.st_ino != path->netns ||
	    address_resolve(path->peer, FABRIC_PORT_DEFAULT, &peer, &ignored) ||
	    (*path->local && address_resolve(path->local, 0, &local, &ignored)))
		return (struct egress){};
	from.address = local.item[0];
	origin_vrf_of(&from.address, from.interface);
	return origin_egress(&from, peer.item);
}

void doctor_check_path(struct out *list, const struct snapshot *now, const struct path *path,
		       const struct evidence *evidence)
{
	struct egress egress = egress_of(path);

	if (evidence->is_tcp)
		check_damage(list, totals_find(&now->totals, path->totals));
	if (evidence->is_tcp && evidence->is_host) {
		check_digests(list, path);
		check_tos(list, path);
	}
	check_nodes(list, egress.interface, evidence);
	if (!evidence->is_tuned)
		return;
	if (egress.mtu)
		report(list, "mtu", egress.mtu >= JUMBO_MTU,
		       "use an MTU of 9000, if the whole path carries it",
		       "the MTU through %s is %u", egress.interface, egress.mtu);
	if (evidence->is_host)
		report(list, "multipath", !evidence->single_lane, REMEDY_MULTIPATH,
		       "native multipath is %s", evidence->single_lane ? "off" : "on");
	if (path->connections) {
		check_tcp(list, path, evidence);
		check_tcp_memory(list, &now->paths);
	}
}
