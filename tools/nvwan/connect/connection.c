// SPDX-License-Identifier: GPL-2.0
/*
 * Loads, saves and locks the JSON file that describes a connection, and matches the kernel's
 * controllers to its rails. The files are under /run, so a reboot removes them with the
 * controllers.
 */
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "connect/connection.h"
#include "lib/file.h"
#include "lib/sysfs.h"
#include "nvme/blockdev.h"

#define CONNECTION_VERSION	1
#define CONNECTION_FILE		CONNECTION_DIR "/%s.json"
#define LOCK_FILE		CONNECTION_DIR "/%s.lock"

/*
 * The bytes of the lock file. LOCK_HOLDER is the lock itself. A process holds LOCK_QUEUE while it
 * waits for that, so a holder that unlocks and locks again cannot starve it. Each user of the
 * connection holds a read lock on LOCK_USERS, and the last one a write lock while it ends it.
 */
enum { LOCK_QUEUE, LOCK_HOLDER, LOCK_USERS };

static int open_lock(const char *nqn, struct error *err)
{
	char path[PATH_MAX];
	int fd, ret = store_make_directory(CONNECTION_DIR, 0755);

	if (ret)
		return error_sys(err, ret, "cannot make " CONNECTION_DIR);
	snprintf(path, sizeof(path), LOCK_FILE, nqn);
	fd = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
	return fd < 0 ? error_sys(err, -errno, "cannot open %s", path) : fd;
}

int connection_lock(const char *nqn, struct error *err)
{
	int fd = open_lock(nqn, err), ret;

	if (fd < 0)
		return fd;
	ret = file_lock_byte(fd, LOCK_QUEUE, F_WRLCK, true) ?:
	      file_lock_byte(fd, LOCK_HOLDER, F_WRLCK, true) ?:
	      file_lock_byte(fd, LOCK_QUEUE, F_UNLCK, false);
	if (!ret)
		return fd;
	close(fd);
	return error_sys(err, ret, "cannot lock the connection to %s", nqn);
}

void connection_unlock(int lock)
{
	/* Unlock explicitly, because a child process may have a copy of the descriptor. */
	file_lock_byte(lock, LOCK_HOLDER, F_UNLCK, false);
	close(lock);
}

int connection_join(const char *nqn)
{
	struct error ignored = {};
	int fd = strchr(nqn, '/') ? -EINVAL : open_lock(nqn, &ignored);
	int ret = fd < 0 ? 0 : file_lock_byte(fd, LOCK_USERS, F_RDLCK, false);

	if (ret)
		close(fd);
	return ret ?: fd;
}

/* Of two that leave at once, neither could turn its read lock into a write lock. */
bool connection_leave(int user)
{
	file_lock_byte(user, LOCK_USERS, F_UNLCK, false);
	return !file_lock_byte(user, LOCK_USERS, F_WRLCK, false);
}

size_t connection_rail_of(const struct connection *conn, const struct controller *ctrl)
{
	size_t rail = 0;

	while (rail < conn->rail_count && !rail_carries(&conn->rails[rail], ctrl))
		rail++;
	return rail;
}

static int adopt_controller(struct connection *conn, const struct controller *ctrl,
			    struct error *err)
{
	struct rail *rail = &conn->rails[conn->rail_count];
	int ret;

	if (connection_rail_of(conn, ctrl) < conn->rail_count)
		return 0;
	if (conn->rail_count == RAILS_MAX)
		return error_set(err, -ENOSPC, "a connection has at most %d rails", RAILS_MAX);
	ret = rail_of_controller(ctrl, rail, err);
	if (!ret && controller_is_live(ctrl->name))
		ret = controller_ping(ctrl->name, &rail->rtt, err);
	if (!ret)
		conn->rail_count++;
	return ret;
}

int connection_adopt_controllers(struct connection *conn, struct error *err)
{
	struct controller_list ctrls = controller_list_of(conn->nqn);
	const struct transport *transport;
	struct error ignored = {};
	int ret = 0;

	for (size_t i = 0; !ret && i < ctrls.count; i++)
		if (!transport_find(ctrls.item[i].transport, &transport, &ignored))
			ret = adopt_controller(conn, &ctrls.item[i], err);
	free(ctrls.item);
	return ret;
}

void lanes_list(const struct connection *conn, struct lane_list *lanes)
{
	struct controller_list ctrls = controller_list_of(conn->nqn);

	lanes->count = 0;
	for (size_t i = 0; i < ctrls.count && lanes->count < LANES_MAX; i++) {
		const struct controller *ctrl = &ctrls.item[i];
		struct lane_state *lane = &lanes->item[lanes->count];
		size_t rail = connection_rail_of(conn, ctrl);

		if (rail == conn->rail_count)
			continue;
		*lane = (struct lane_state){ .rail = rail, .live = controller_is_live(ctrl->name) };
		str_copy(lane->name, ctrl->name, sizeof(lane->name));
		lanes->count++;
	}
	free(ctrls.item);
}

unsigned int lanes_on_rail(const struct lane_list *lanes, size_t rail)
{
	unsigned int count = 0;

	for (size_t i = 0; i < lanes->count; i++)
		count += lanes->item[i].rail == rail;
	return count;
}

const char *lanes_live_on_rail(const struct lane_list *lanes, size_t rail)
{
	for (size_t i = 0; i < lanes->count; i++)
		if (lanes->item[i].rail == rail && lanes->item[i].live)
			return lanes->item[i].name;
	return NULL;
}

static bool get_address(struct json_object *object, const char *key, uint16_t port,
			union address *address)
{
	struct error ignored = {};
	struct address_list list;

	if (address_resolve(store_text(object, key), port, &list, &ignored))
		return false;
	*address = list.item[0];
	return true;
}

static bool read_rail(struct json_object *object, struct rail *rail)
{
	struct error ignored = {};

	rail->rtt = store_number(object, "rtt_usec");
	rail->digests = store_number(object, "header_digest") &&
			store_number(object, "data_digest");
	rail->no_digest = store_number(object, "no_digest");
	rail->temporary = store_number(object, "temporary");
	rail->confirmed = store_number(object, "confirmed");
	rail->tls = store_number(object, "tls");
	rail->keyed = store_number(object, "keyed");
	rail->host_secret = store_number(object, "host_secret");
	rail->ctrl_secret = store_number(object, "ctrl_secret");
	rail->tos = store_number(object, "tos");
	str_copy(rail->from.interface, store_text(object, "interface"), IF_NAMESIZE);
	str_copy(rail->left_reason, store_text(object, "left"), sizeof(rail->left_reason));
	str_copy(rail->host.nqn, store_text(object, "hostnqn"), sizeof(rail->host.nqn));
	str_copy(rail->host.id, store_text(object, "hostid"), sizeof(rail->host.id));
	return !transport_find(store_text(object, "transport"), &rail->transport, &ignored) &&
	       get_address(object, "peer", store_number(object, "port"), &rail->peer) &&
	       (!*store_text(object, "source") ||
		get_address(object, "source", 0, &rail->from.address));
}

static int read_connection(struct json_object *root, const char *path, struct connection *conn,
			   struct error *err)
{
	struct json_object *rails = json_object_object_get(root, "rails");
	uint64_t version = store_number(root, "version"), lanes = store_number(root, "lanes");
	bool valid = version == CONNECTION_VERSION && lanes >= 1 && lanes <= LANES_MAX &&
		     json_object_is_type(rails, json_type_array) &&
		     json_object_array_length(rails) <= RAILS_MAX;

	if (version > CONNECTION_VERSION)
		return error_set(err, -EPROTO, "%s needs a newer nvwan", path);
	conn->lanes = lanes;
	conn->automatic = store_number(root, "auto");
	str_copy(conn->lane_error, store_text(root, "trouble"), sizeof(conn->lane_error));
	for (size_t i = 0; valid && i < json_object_array_length(rails); i++)
		valid = read_rail(json_object_array_get_idx(rails, i),
				  &conn->rails[conn->rail_count++]);
	return valid ? 0 : error_set(err, -EBADMSG, "%s is damaged: remove it", path);
}

int connection_load(const char *nqn, struct connection *conn, struct error *err)
{
	struct json_object *root;
	struct lane_list lanes;
	char path[PATH_MAX];
	bool current;
	int ret;

	snprintf(path, sizeof(path), CONNECTION_FILE, nqn);
	/* @nqn may point into @conn, so it is moved first, and only the rest is cleared. */
	memmove(conn->nqn, nqn, strnlen(nqn, NQN_MAX));
	conn->nqn[strnlen(nqn, NQN_MAX)] = '\0';
	memset(&conn->automatic, 0, sizeof(*conn) - offsetof(struct connection, automatic));
	ret = strchr(nqn, '/') ? -ENOENT : store_read(path, &root);
	if (ret == -ENOENT)
		return error_set(err, -ENOENT, "%s was not connected by nvwan", nqn);
	if (ret)
		return error_sys(err, ret, "cannot read %s", path);
	ret = read_connection(root, path, conn, err);
	/* nvme-cli may have made a later connection to the same NQN. */
	current = !json_object_object_get(root, "subsystem") ||
		  store_number(root, "subsystem") == controller_subsystem_id(nqn);
	json_object_put(root);
	if (ret)
		return ret;
	lanes_list(conn, &lanes);
	if (!current || !lanes.count)
		return error_set(err, -ENOENT, "%s is no longer connected", nqn);
	return 0;
}

int connection_load_or_start(const char *nqn, struct connection *conn, struct error *err)
{
	int ret = connection_load(nqn, conn, err);

	if (ret != -ENOENT)
		return ret;
	error_clear(err);
	*conn = (struct connection){};
	str_copy(conn->nqn, nqn, sizeof(conn->nqn));
	return 0;
}

int connection_find(dev_t dev, struct connection *conn, struct error *err)
{
	char name[NAME_MAX + 1], nqn[sizeof(conn->nqn)];

	if (blockdev_name(blockdev_disk(dev), name) ||
	    sysfs_read(nqn, sizeof(nqn), "/sys/block/%s/device/subsysnqn", name))
		return error_set(err, -ENOENT, "not an NVMe over Fabrics device");
	return connection_load(nqn, conn, err);
}

bool connection_is_locked(const char *nqn)
{
	char *path = xasprintf(LOCK_FILE, nqn);
	bool held = !strchr(nqn, '/') && file_is_locked_at(path, LOCK_HOLDER, F_RDLCK);

	free(path);
	return held;
}

/* The lock is tested first, because its holder saves the connection before it unlocks. */
bool connection_is_claimed(const char *nqn)
{
	struct error ignored = {};
	struct connection conn;

	return connection_is_locked(nqn) || connection_load(nqn, &conn, &ignored) != -ENOENT;
}

bool connection_is_saved(const char *nqn)
{
	return sysfs_exists(CONNECTION_FILE, nqn);
}

static struct json_object *rail_json(const struct rail *rail)
{
	struct json_object *object = must(json_object_new_object());
	char text[ADDRESS_TEXT_MAX];

	store_put_text(object, "transport", rail->transport->name);
	store_put_text(object, "peer", address_text(&rail->peer, text));
	store_put_number(object, "port", address_port(&rail->peer));
	store_put_text(object, "source", address_text(&rail->from.address, text));
	store_put_text(object, "interface", rail->from.interface);
	store_put_number(object, "tos", rail->tos);
	store_put_text(object, "hostnqn", rail->host.nqn);
	store_put_text(object, "hostid", rail->host.id);
	store_put_number(object, "rtt_usec", rail->rtt);
	store_put_flag(object, "header_digest", rail->digests);
	store_put_flag(object, "data_digest", rail->digests);
	store_put_flag(object, "no_digest", rail->no_digest);
	store_put_flag(object, "temporary", rail->temporary);
	store_put_flag(object, "confirmed", rail->confirmed);
	store_put_flag(object, "tls", rail->tls);
	store_put_flag(object, "keyed", rail->keyed);
	store_put_flag(object, "host_secret", rail->host_secret);
	store_put_flag(object, "ctrl_secret", rail->ctrl_secret);
	store_put_text(object, "left", rail->left_reason);
	return object;
}

static struct json_object *connection_json(const struct connection *conn)
{
	struct json_object *root = store_new(CONNECTION_VERSION);
	struct json_object *rails = must(json_object_new_array());

	store_put_number(root, "subsystem", controller_subsystem_id(conn->nqn));
	store_put_flag(root, "auto", conn->automatic);
	store_put_number(root, "lanes", conn->lanes);
	store_put_text(root, "trouble", conn->lane_error);
	json_object_object_add(root, "rails", rails);
	for (size_t i = 0; i < conn->rail_count; i++)
		json_object_array_add(rails, rail_json(&conn->rails[i]));
	return root;
}

int connection_save(const struct connection *conn, struct error *err)
{
	char path[PATH_MAX];
	int ret;

	snprintf(path, sizeof(path), CONNECTION_FILE, conn->nqn);
	ret = store_write(path, connection_json(conn), false);
	return ret ? error_sys(err, ret, "cannot write %s", path) : 0;
}

void connection_remove(const char *nqn)
{
	char path[PATH_MAX];

	snprintf(path, sizeof(path), CONNECTION_FILE, nqn);
	unlink(path);
}

static bool has_peer(const struct connection *conn, const char *peer)
{
	for (size_t i = 0; i < conn->rail_count; i++)
		if (address_is(&conn->rails[i].peer, peer))
			return true;
	return false;
}

struct totals connection_sum_totals(const struct totals_list *list, const struct connection *conn)
{
	struct totals sum = {};

	for (const struct totals *at = list->item; at < list->item + list->count; at++) {
		if (at->role != NVWAN_ROLE_HOST || (conn && !has_peer(conn, at->peer)))
			continue;
		for (int i = 0; i < TOTALS; i++)
			sum.value[i] += at->value[i];
	}
	return sum;
}

struct totals connection_totals(const struct connection *conn)
{
	struct error ignored = {};
	struct totals_list list;
	struct totals sum;

	totals_list_get(&list, &ignored);
	sum = connection_sum_totals(&list, conn);
	free(list.item);
	return sum;
}
