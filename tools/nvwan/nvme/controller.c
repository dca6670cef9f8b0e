// SPDX-License-Identifier: GPL-2.0
/*
 * Lists this host's NVMe over Fabrics controllers from sysfs, sends them admin commands, and
 * deletes them.
 */
#include <endian.h>
#include <errno.h>
#include <fcntl.h>
#include <keyutils.h>
#include <linux/nvme_ioctl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>
#include <uuid.h>

#include "lib/child.h"
#include "lib/sysfs.h"
#include "nvme/controller.h"
#include "nvme/keyring.h"

#define ADMIN_GET_LOG		0x02
#define ADMIN_IDENTIFY		0x06
#define ADMIN_SET_FEATURES	0x09
#define ADMIN_KEEP_ALIVE	0x18
#define FEATURE_KEEP_ALIVE	0x0f
#define IDENTIFY_NAMESPACE	0x00
#define IDENTIFY_CONTROLLER	0x01
#define IDENTIFY_ACTIVE_NSIDS	0x02
#define IDENTIFY_DESCRIPTORS	0x03
#define DESCRIPTOR_HEADER	4
#define DESCRIPTOR_UUID		0x03
#define SERIAL_OFFSET		4
#define FORMAT_OFFSET		26
#define FORMAT_MASK		0x0f
#define BLOCK_SHIFT_OFFSET(format) (130 + 4 * (format))
#define IDENTIFY_SIZE		4096
#define NSIDS_PER_PAGE		(IDENTIFY_SIZE / sizeof(uint32_t))
#define PINGS			3

/* @fields reads "traddr=A,trsvcid=P,host_traddr=B". */
static void read_address(char *fields, struct controller *ctrl)
{
	for (char *field; (field = strsep(&fields, ","));) {
		const char *value = strchr(field, '=');

		if (str_starts(field, "traddr="))
			str_copy(ctrl->address, value + 1, sizeof(ctrl->address));
		else if (str_starts(field, "host_traddr="))
			str_copy(ctrl->source, value + 1, sizeof(ctrl->source));
		else if (str_starts(field, "host_iface="))
			str_copy(ctrl->interface, value + 1, sizeof(ctrl->interface));
		else if (str_starts(field, "trsvcid="))
			ctrl->port = strtoul(value + 1, NULL, 10);
	}
}

bool controller_get(const char *name, struct controller *ctrl)
{
	char state[32], fields[512];

	*ctrl = (struct controller){ .port = FABRIC_PORT_DEFAULT };
	str_copy(ctrl->name, name, sizeof(ctrl->name));
	if (sysfs_read(state, sizeof(state), CONTROLLER_DIR "/state", name) ||
	    str_starts(state, "deleting") || !strcmp(state, "dead"))
		return false;
	sysfs_read(ctrl->transport, sizeof(ctrl->transport), CONTROLLER_DIR "/transport", name);
	sysfs_read(ctrl->nqn, sizeof(ctrl->nqn), CONTROLLER_DIR "/subsysnqn", name);
	/* Until the target has first answered, the driver prints a null pointer's name. */
	if (!strcmp(ctrl->nqn, "(efault)"))
		return false;
	sysfs_read(ctrl->hostid, sizeof(ctrl->hostid), CONTROLLER_DIR "/hostid", name);
	sysfs_read(fields, sizeof(fields), CONTROLLER_DIR "/address", name);
	read_address(fields, ctrl);
	/* Only fabrics controllers have a host NQN. */
	return !sysfs_read(ctrl->hostnqn, sizeof(ctrl->hostnqn), CONTROLLER_DIR "/hostnqn", name);
}

struct controller_list controller_list(void)
{
	struct strlist names = sysfs_list(CONTROLLER_DIR, "");
	struct controller_list list = { .item = xzalloc(names.count * sizeof(*list.item)) };

	for (size_t i = 0; i < names.count; i++)
		if (controller_get(names.item[i], &list.item[list.count]))
			list.count++;
	strlist_free(&names);
	return list;
}

/*
 * Returns the sysfs name of the subsystem of @nqn, or NULL. A job asks several times a second, so
 * the last answer is tried before all subsystems are searched.
 */
static const char *find_subsystem(const char *nqn)
{
	static __thread char last[CONTROLLER_NAME_MAX];
	bool found = *last && sysfs_is(nqn, SUBSYSTEM_DIR "/subsysnqn", last);
	struct strlist names = {};

	if (!found)
		names = sysfs_list(SUBSYSTEM_DIR, "");
	for (size_t i = 0; i < names.count && !found; i++) {
		found = sysfs_is(nqn, SUBSYSTEM_DIR "/subsysnqn", names.item[i]);
		if (found)
			str_copy(last, names.item[i], sizeof(last));
	}
	strlist_free(&names);
	return found ? last : NULL;
}

struct controller_list controller_list_of(const char *nqn)
{
	const char *subsystem = find_subsystem(nqn);
	struct controller_list list = {};
	struct strlist names = {};

	if (subsystem)
		names = sysfs_list(SUBSYSTEM_DIR, subsystem);
	list.item = xzalloc(names.count * sizeof(*list.item));
	for (size_t i = 0; i < names.count; i++)
		if (str_starts(names.item[i], "nvme") &&
		    controller_get(names.item[i], &list.item[list.count]) &&
		    !strcmp(list.item[list.count].nqn, nqn))
			list.count++;
	strlist_free(&names);
	return list;
}

/* Returns the inode number of @path, which it frees. sysfs does not reuse these numbers. */
static uint64_t inode_of(char *path)
{
	struct stat st;
	int ret = stat(path, &st);

	free(path);
	return ret ? 0 : st.st_ino;
}

uint64_t controller_subsystem_id(const char *nqn)
{
	const char *subsystem = find_subsystem(nqn);

	return subsystem ? inode_of(xasprintf(SUBSYSTEM_DIR, subsystem)) : 0;
}

uint64_t controller_id(const char *name)
{
	return inode_of(xasprintf(CONTROLLER_DIR, name));
}

/*
 * Some kernels give every TCP controller a tls_key file, which is empty without TLS. It may also be
 * empty while a TLS controller reconnects, so one that is not live is taken to have TLS.
 */
bool controller_has_tls(const char *name)
{
	char key[16];

	sysfs_read(key, sizeof(key), CONTROLLER_DIR "/tls_key", name);
	return *key || sysfs_exists(CONTROLLER_DIR "/tls_configured_key", name) ||
	       sysfs_exists(CONTROLLER_DIR "/tls_keyring", name) ||
	       (!controller_is_live(name) && sysfs_exists(CONTROLLER_DIR "/tls_key", name));
}

bool controller_has_multipath(void)
{
	return sysfs_exists("/sys/module/nvme_core/parameters/iopolicy") &&
	       !sysfs_is("N", "/sys/module/nvme_core/parameters/multipath");
}

bool controller_is_live(const char *name)
{
	return sysfs_is("live", CONTROLLER_DIR "/state", name);
}

static void read_secret(const char *name, const char *file, char secret[SECRET_MAX])
{
	sysfs_read(secret, SECRET_MAX, CONTROLLER_DIR "/%s", name, file);
	if (!strcmp(secret, "none"))
		*secret = '\0';
}

/* The kernel looks for a key whose description has the host's and the subsystem's NQN. */
static bool is_named_for(const char *name, key_serial_t key)
{
	char *description = NULL, *names;
	struct controller ctrl;
	bool is_named;

	controller_get(name, &ctrl);
	names = xasprintf(" %s %s", ctrl.hostnqn, ctrl.nqn);
	is_named = keyctl_describe_alloc(key, &description) > 0 && strstr(description, names);
	free(description);
	free(names);
	return is_named;
}

/*
 * A key that the kernel would find by itself is left to it, so that it can be replaced. Not every
 * kernel shows whether the connect named the key, and a keyring is shown only by its description.
 */
static void read_tls_choice(const char *name, struct secrets *secrets)
{
	char text[256];
	key_serial_t key;

	secrets->concatenated = sysfs_is("concat", CONTROLLER_DIR "/tls_mode", name);
	key = sysfs_read(text, sizeof(text), CONTROLLER_DIR "/tls_keyring", name) ?:
	      find_key_by_type_and_desc("keyring", text, 0);
	secrets->keyring = MAX(key, 0);
	if (sysfs_read(text, sizeof(text), CONTROLLER_DIR "/tls_configured_key", name))
		sysfs_read(text, sizeof(text), CONTROLLER_DIR "/tls_key", name);
	key = secrets->concatenated ? 0 : strtol(text, NULL, 16);
	if (key && keyring_read(key, &secrets->psk))
		return;
	if (key && (sysfs_exists(CONTROLLER_DIR "/tls_configured_key", name) ||
		    !is_named_for(name, key)))
		secrets->tls_key = key;
}

void controller_secrets(const char *name, struct secrets *secrets)
{
	*secrets = (struct secrets){};
	read_tls_choice(name, secrets);
	read_secret(name, "dhchap_secret", secrets->host);
	read_secret(name, "dhchap_ctrl_secret", secrets->ctrl);
}

struct strlist controller_disks(const char *name)
{
	struct strlist entries = sysfs_list(CONTROLLER_DIR, name), disks = {};

	for (size_t i = 0; i < entries.count; i++)
		if (str_starts(entries.item[i], "nvme") &&
		    sysfs_exists(CONTROLLER_DIR "/%s/queue/scheduler", name, entries.item[i]))
			strlist_add(&disks, entries.item[i]);
	strlist_free(&entries);
	return disks;
}

struct disk_traffic controller_traffic(const struct strlist *disks)
{
	unsigned long long reads, read_sectors, writes, write_sectors, in_flight;
	struct disk_traffic sum = {};
	char text[512];

	for (size_t i = 0; i < disks->count; i++) {
		sysfs_read(text, sizeof(text), "/sys/block/%s/stat", disks->item[i]);
		if (sscanf(text, "%llu %*u %llu %*u %llu %*u %llu %*u %llu", &reads, &read_sectors,
			   &writes, &write_sectors, &in_flight) != 5)
			continue;
		sum.commands += reads + writes;
		sum.bytes += (read_sectors + write_sectors) * SYSFS_SECTOR_SIZE;
		sum.bytes_written += write_sectors * SYSFS_SECTOR_SIZE;
		sum.in_flight += in_flight;
	}
	return sum;
}

uint64_t controller_io_queues(const char *name)
{
	uint64_t count;

	/* sysfs counts the admin queue too. */
	return sysfs_read_u64(&count, CONTROLLER_DIR "/queue_count", name) ? 0 : count - 1;
}

void controller_disk_device(const char *disk, char device[CONTROLLER_NAME_MAX])
{
	unsigned int subsystem, controller, head;

	if (sscanf(disk, "nvme%uc%un%u", &subsystem, &controller, &head) == 3)
		snprintf(device, CONTROLLER_NAME_MAX, "nvme%un%u", subsystem, head);
	else
		str_copy(device, disk, CONTROLLER_NAME_MAX);
}

void controller_devices(const char *name, struct strlist *paths)
{
	char path[sizeof("/dev/") + CONTROLLER_NAME_MAX];
	struct strlist disks = controller_disks(name);

	for (size_t i = 0; i < disks.count; i++) {
		controller_disk_device(disks.item[i], stpcpy(path, "/dev/"));
		strlist_add_once(paths, path);
	}
	strlist_free(&disks);
}

static int admin_command(const char *name, struct nvme_admin_cmd *command, struct error *err)
{
	char path[sizeof("/dev/") + CONTROLLER_NAME_MAX];
	int fd, ret;

	snprintf(path, sizeof(path), "/dev/%s", name);
	fd = open(path, O_RDONLY | O_CLOEXEC);
	if (fd < 0)
		return error_sys(err, -errno, "cannot open %s", path);
	ret = ioctl(fd, NVME_IOCTL_ADMIN_CMD, command);
	if (ret < 0)
		ret = error_sys(err, -errno, "%s: the target did not answer a command", name);
	else if (ret)
		ret = error_set(err, -EIO, "%s: a command failed with NVMe status %#x", name, ret);
	close(fd);
	return ret;
}

/* @what is the CNS value, which selects the structure that the target puts in @page. */
static int identify(const char *name, uint32_t what, uint32_t nsid, void *page, struct error *err)
{
	struct nvme_admin_cmd command = {
		.opcode = ADMIN_IDENTIFY,
		.nsid = nsid,
		.addr = (uintptr_t)page,
		.data_len = IDENTIFY_SIZE,
		.cdw10 = what,
	};

	return admin_command(name, &command, err);
}

int controller_namespaces(const char *name, uint32_t **nsids, size_t *count, struct error *err)
{
	uint32_t page[NSIDS_PER_PAGE] = {}, last = 0;
	size_t got;

	*nsids = NULL;
	*count = 0;
	do {
		int ret = identify(name, IDENTIFY_ACTIVE_NSIDS, last, page, err);

		if (ret)
			return ret;
		*nsids = must(reallocarray(*nsids, *count + NSIDS_PER_PAGE, sizeof(**nsids)));
		for (got = 0; got < NSIDS_PER_PAGE && le32toh(page[got]) > last; got++) {
			last = le32toh(page[got]);
			(*nsids)[(*count)++] = last;
		}
	} while (got == NSIDS_PER_PAGE);
	return 0;
}

bool controller_lacks_namespace(const char *name, uint32_t nsid)
{
	struct error ignored = {};
	uint32_t *nsids = NULL;
	size_t count = 0;
	bool lacks = !controller_namespaces(name, &nsids, &count, &ignored);

	while (count)
		lacks &= nsids[--count] != nsid;
	free(nsids);
	return lacks;
}

int controller_namespace_uuid(const char *name, uint32_t nsid, char text[FABRIC_UUID_SIZE],
			      struct error *err)
{
	uint8_t page[IDENTIFY_SIZE] = {};
	int ret = identify(name, IDENTIFY_DESCRIPTORS, nsid, page, err);

	*text = '\0';
	/* Each descriptor begins with its type and its length. */
	for (size_t at = 0; at + DESCRIPTOR_HEADER + sizeof(uuid_t) <= sizeof(page) && page[at + 1];
	     at += DESCRIPTOR_HEADER + page[at + 1])
		if (page[at] == DESCRIPTOR_UUID)
			uuid_unparse_lower(page + at + DESCRIPTOR_HEADER, text);
	return ret;
}

uint64_t controller_namespace_size(const char *name, uint32_t nsid)
{
	uint8_t page[IDENTIFY_SIZE] = {};
	struct error ignored = {};
	uint64_t blocks;

	identify(name, IDENTIFY_NAMESPACE, nsid, page, &ignored);
	memcpy(&blocks, page, sizeof(blocks));
	return le64toh(blocks) << page[BLOCK_SHIFT_OFFSET(page[FORMAT_OFFSET] & FORMAT_MASK)] % 64;
}

int controller_read_log(const char *name, uint8_t log, uint64_t offset, void *bytes, uint32_t size,
			struct error *err)
{
	struct nvme_admin_cmd command = {
		.opcode = ADMIN_GET_LOG,
		.addr = (uintptr_t)bytes,
		.data_len = size,
		.cdw10 = (size / sizeof(uint32_t) - 1) << 16 | log,
		.cdw12 = offset,
	};

	return admin_command(name, &command, err);
}

int controller_serial(const char *name, char serial[CONTROLLER_SERIAL_SIZE], struct error *err)
{
	char page[IDENTIFY_SIZE] = "";
	int ret = identify(name, IDENTIFY_CONTROLLER, 0, page, err);

	str_copy(serial, page + SERIAL_OFFSET, CONTROLLER_SERIAL_SIZE);
	return ret;
}

int controller_send_keep_alive(const char *name, uint64_t timeout, struct error *err)
{
	struct nvme_admin_cmd command = {
		.opcode = ADMIN_KEEP_ALIVE,
		.timeout_ms = timeout / USEC_PER_MSEC,
	};

	return admin_command(name, &command, err);
}

int controller_ping(const char *name, uint64_t *rtt, struct error *err)
{
	*rtt = UINT64_MAX;
	for (int i = 0; i < PINGS; i++) {
		uint64_t start = monotonic_usec(), took;
		int ret = controller_send_keep_alive(name, 0, err);

		if (ret)
			return ret;
		took = monotonic_usec() - start;
		if (took < *rtt)
			*rtt = took;
	}
	return 0;
}

static bool send_keep_alive_timeout(const char *name, uint64_t seconds)
{
	struct nvme_admin_cmd set = {
		.opcode = ADMIN_SET_FEATURES,
		.cdw10 = FEATURE_KEEP_ALIVE,
		.cdw11 = seconds * 1000,
	};
	struct error ignored = {};

	return !admin_command(name, &set, &ignored);
}

bool controller_set_keep_alive(const char *name, unsigned int seconds)
{
	uint64_t host;

	if (!send_keep_alive_timeout(name, seconds) ||
	    sysfs_read_u64(&host, CONTROLLER_DIR "/kato", name))
		return false;
	/*
	 * The driver adopts the new timeout only if the target lists the command's effects. If it
	 * has not, give the target the old timeout back, so that the two agree.
	 */
	if (host != seconds)
		send_keep_alive_timeout(name, host);
	return host == seconds;
}

int controller_delete(const char *name, struct error *err)
{
	int ret = sysfs_write("1", CONTROLLER_DIR "/delete_controller", name);

	if (ret && ret != -ENOENT && ret != -ENODEV)
		return error_sys(err, ret, "cannot remove controller %s", name);
	return 0;
}

/*
 * A delete stops the keep-alive, and then waits for the I/O, on a dead link until that times out.
 * An admin command ends as soon as the link is back or the keep-alive has failed.
 */
int controller_retire(const char *name, struct error *err)
{
	struct strlist disks = controller_disks(name);
	struct error ignored = {};

	/* The driver sends in this task, which a TLS socket that was closed would kill. */
	signal(SIGPIPE, SIG_IGN);
	if (controller_traffic(&disks).in_flight && controller_is_live(name))
		controller_send_keep_alive(name, 0, &ignored);
	strlist_free(&disks);
	return controller_delete(name, err);
}

int controller_delete_all(const struct strlist *names, struct error *err)
{
	pid_t *children = xzalloc(names->count * sizeof(*children));
	int ret = 0;

	for (size_t i = 1; i < names->count; i++) {
		children[i] = child_start(&(struct child_setup){});
		if (!children[i])
			_exit(!!controller_retire(names->item[i], err));
	}
	/* Repeat here each deletion that no child has done, so that its error is reported. */
	for (size_t i = 0; i < names->count; i++)
		if (child_wait(children[i]))
			ret = controller_retire(names->item[i], err) ?: ret;
	free(children);
	return ret;
}
