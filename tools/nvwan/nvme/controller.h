/* SPDX-License-Identifier: GPL-2.0 */
#ifndef NVME_CONTROLLER_H
#define NVME_CONTROLLER_H

#include "lib/address.h"
#include "nvme/fabric.h"

#define CONTROLLER_DIR "/sys/class/nvme/%s"
#define SUBSYSTEM_DIR "/sys/class/nvme-subsystem/%s"
#define CONTROLLER_NAME_MAX 48
#define CONTROLLER_SERIAL_SIZE 21

/* One of this host's NVMe over Fabrics controllers. */
struct controller {
	char name[CONTROLLER_NAME_MAX];
	char transport[16];
	char nqn[256];
	char hostnqn[256];
	char hostid[FABRIC_UUID_SIZE + 1];
	char address[ADDRESS_TEXT_MAX];
	char source[ADDRESS_TEXT_MAX];	/* "" unless one was asked for */
	char interface[IF_NAMESIZE];	/* likewise */
	unsigned int port;
};

struct controller_list {
	struct controller *item;
	size_t count;
};

/* False for a local drive's controller, and for one that has no NQN yet, or is going. */
bool controller_get(const char *name, struct controller *ctrl);
/* Every one that controller_get() accepts. Free the list's item. */
struct controller_list controller_list(void);
/* Those of one NQN, at a cost that does not grow with the number of other connections. */
struct controller_list controller_list_of(const char *nqn);
/* A number that no other subsystem has had since the boot, or 0 if @nqn is not connected. */
uint64_t controller_subsystem_id(const char *nqn);
/* Returns such a number for a controller. Its name would not do, because names are reused. */
uint64_t controller_id(const char *name);
bool controller_has_tls(const char *name);
bool controller_is_live(const char *name);
/* Returns 0 if the controller has gone. */
uint64_t controller_io_queues(const char *name);
/* Whether the driver, which is loaded, joins controllers under one device. */
bool controller_has_multipath(void);
void controller_secrets(const char *name, struct secrets *secrets);

/* Lists the disks that hold its request queues. Under multipath these are hidden disks. */
struct strlist controller_disks(const char *name);
struct disk_traffic {
	uint64_t commands, bytes, bytes_written, in_flight;
};

/* The sums of what the block layer has counted for @disks. */
struct disk_traffic controller_traffic(const struct strlist *disks);
/* The name of the block device that is reached through @disk. */
void controller_disk_device(const char *disk, char device[CONTROLLER_NAME_MAX]);

/* Adds the paths of its block devices, except those that @paths has. */
void controller_devices(const char *name, struct strlist *paths);

/* Asks the target for its active namespaces, in order. Free @nsids. */
int controller_namespaces(const char *name, uint32_t **nsids, size_t *count, struct error *err);
/* Asks the target. False if that does not answer. */
bool controller_lacks_namespace(const char *name, uint32_t nsid);
/* Asks the target what the namespace is now. @text is "" if it has no UUID. */
int controller_namespace_uuid(const char *name, uint32_t nsid, char text[FABRIC_UUID_SIZE],
			      struct error *err);
/* Asks the target for its size in bytes. Returns 0 if that fails. */
uint64_t controller_namespace_size(const char *name, uint32_t nsid);
/* Reads up to 256 KiB of a log page. */
int controller_read_log(const char *name, uint8_t log, uint64_t offset, void *bytes, uint32_t size,
			struct error *err);
/* Asks the target for its serial number. sysfs has only that of the NQN's first controller. */
int controller_serial(const char *name, char serial[CONTROLLER_SERIAL_SIZE], struct error *err);
/* Sends one Keep Alive command. @timeout is in microseconds, and 0 is the driver's default. */
int controller_send_keep_alive(const char *name, uint64_t timeout, struct error *err);
/* The round trip of an admin command, in microseconds. */
int controller_ping(const char *name, uint64_t *rtt, struct error *err);
/* Changes the keep-alive timeout. Returns whether both the host and the target accepted it. */
bool controller_set_keep_alive(const char *name, unsigned int seconds);
/* Deletes a controller, and returns once it is gone. */
int controller_delete(const char *name, struct error *err);
/* The same for one that may go on carrying I/O for a moment. */
int controller_retire(const char *name, struct error *err);
/* Deletes controllers in parallel, because on a dead path each one blocks for a minute. */
int controller_delete_all(const struct strlist *names, struct error *err);

#endif
