// SPDX-License-Identifier: GPL-2.0
/* Makes the connections that a job's URLs need, and ends them after their last job. */
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <syslog.h>
#include <unistd.h>

#include "connect/lane.h"
#include "job/remotes.h"
#include "lib/cancel.h"
#include "lib/child.h"
#include "lib/escape.h"
#include "lib/sysfs.h"
#include "nvme/generation.h"
#include "nvme/remote.h"

#define JOIN_INTERVAL (20 * USEC_PER_MSEC)
#define RELISTINGS_MAX 10

struct remote {
	struct url url;	/* its NSID aside */
	struct connect_result result;
	enum { RESULT_CURRENT, RESULT_OUTDATED, RESULT_UNTUNED } state;
};

struct remote_use {
	char *nqn;
	int fd;		/* from connection_join(); negative for a caller who may not connect */
};

static bool same_subsystem(const struct url *a, const struct url *b)
{
	return !strcmp(a->transport, b->transport) && !strcasecmp(a->host, b->host) &&
	       (a->port ?: FABRIC_PORT_DEFAULT) == (b->port ?: FABRIC_PORT_DEFAULT) &&
	       !strcmp(a->nqn, b->nqn);
}

/* Returns 1 if the job had not used that NQN before, 0 if it had, or -ECANCELED. */
static int use_connection(struct remotes *remotes, const char *nqn, int cancel_fd,
			  struct error *err)
{
	struct remote_use *use;

	for (size_t i = 0; i < remotes->use_count; i++)
		if (!strcmp(remotes->uses[i].nqn, nqn))
			return 0;
	use = array_append(&remotes->uses, &remotes->use_count, sizeof(*use));
	use->nqn = xstrdup(nqn);
	while ((use->fd = connection_join(nqn)) == -EAGAIN) {
		if (cancel_check(cancel_fd, err))
			return error_set(err, err->code, "%s; an earlier job is still ending %s",
					 err->message, nqn);
		sleep_usec(JOIN_INTERVAL);
	}
	return 1;
}

static int remote_connect(struct remote *remote, struct connect_options options, struct error *err)
{
	struct strlist addresses = {};
	int ret;

	strlist_add(&addresses, remote->url.host);
	for (size_t i = 0; i < options.fabric.addresses.count; i++)
		strlist_add(&addresses, options.fabric.addresses.item[i]);
	options.fabric.addresses = addresses;
	options.fabric.transport = remote->url.transport;
	options.fabric.port = remote->url.port;
	options.fabric.nqn = remote->url.nqn;
	options.temporary = true;
	ret = connect_begin(&options, &remote->result, err);
	if (!ret && remote->result.other_rails && (options.hostnqn || options.sources.count))
		error_warn(err, "%s also has lanes without this -q or -w, and they carry %s",
			   remote->url.nqn, "the job too: disconnect it first to avoid that");
	strlist_free(&addresses);
	return ret;
}

/* A disk is in sysfs a moment before it opens, and a moment after. */
static bool is_absent(const char *device)
{
	int fd = open(device, O_RDONLY | O_CLOEXEC);

	if (fd < 0)
		return errno == ENOENT || errno == ENXIO || errno == ENODEV;
	close(fd);
	return false;
}

/*
 * Gives @end the current device, if there is only one. Returns false if the list is out of date,
 * since a device that has gone may have been the current one.
 */
static bool pick_current(const struct strlist *devices, struct endpoint *end)
{
	struct strlist current = {};
	struct generation generation;
	bool valid;

	strlist_add_all(&current, devices);
	generation = generation_keep_current(&current);
	valid = current.count;
	for (size_t i = 0; valid && i < devices->count; i++)
		valid = !is_absent(devices->item[i]);
	if (valid && current.count == 1) {
		end->path = xstrdup(*current.item);
		end->generation = generation;
	}
	strlist_free(&current);
	return valid;
}

static int pick_nsid(const struct connect_result *result, struct endpoint *end, struct error *err)
{
	const struct strlist *devices = &result->devices;
	char nsids[128] = "";

	for (size_t i = 0; i < devices->count; i++) {
		size_t used = strlen(nsids);
		struct stat st;
		uint32_t nsid = stat(devices->item[i], &st) ? 0 : remote_nsid(st.st_rdev);

		if (end->url->nsid && nsid == end->url->nsid) {
			end->path = xstrdup(devices->item[i]);
			end->generation = generation_of_device(end->path);
			return 0;
		}
		if (used < sizeof(nsids) - 32)
			snprintf(nsids + used, sizeof(nsids) - used, "%s%u", i ? ", " : "", nsid);
		else if (nsids[used - 1] != '.')
			str_copy(nsids + used, ", ...", sizeof(nsids) - used);
	}
	if (end->url->nsid)
		return error_set(err, -ENODEV, "%s does not exist: the NSIDs there are %s",
				 end->name, nsids);
	return error_set(err, -EINVAL, "%s is ambiguous: add /NSID, one of %s", end->name, nsids);
}

/* Returns the place after the last remote if @url has none yet. */
static struct remote *remote_of(const struct remotes *remotes, const struct url *url)
{
	struct remote *remote = remotes->item;

	while (remote != remotes->item + remotes->count && !same_subsystem(&remote->url, url))
		remote++;
	return remote;
}

static void tune_lanes(const struct strlist *lanes)
{
	struct error ignored = {};

	for (size_t i = 0; i < lanes->count; i++)
		lane_tune(lanes->item[i], 0, false, &ignored);
	error_free(&ignored);
}

static int end_connect(struct remotes *remotes, const struct endpoint *end,
		       const struct connect_options *options, int cancel_fd, struct error *err)
{
	struct remote *remote = remote_of(remotes, end->url);

	if (cancel_check(cancel_fd, err))
		return err->code;
	if (remote == remotes->item + remotes->count) {
		*remote = (struct remote){ .url = *end->url, .state = RESULT_OUTDATED };
		remotes->count++;
	}
	if (remote->state == RESULT_UNTUNED)
		tune_lanes(&remote->result.controllers);
	if (remote->state != RESULT_OUTDATED)
		return 0;
	remote->state = RESULT_CURRENT;
	connect_result_free(&remote->result);
	if (use_connection(remotes, remote->url.nqn, cancel_fd, err) < 0)
		return err->code;
	return remote_connect(remote, *options, err);
}

/* An address belongs to one target. */
static int check_one_export(const struct endpoints *ends, struct error *err)
{
	const struct url *first = NULL;

	for (size_t i = 0; i < ends->count; i++) {
		first = first ?: ends->item[i]->url;
		if (ends->item[i]->url && !same_subsystem(first, ends->item[i]->url))
			return error_usage(err, "with -a, all URLs must name the same export");
	}
	return 0;
}

int remotes_connect(struct remotes *remotes, const struct endpoints *ends,
		    const struct connect_options *options, int cancel_fd, struct error *err)
{
	struct connect_options shared = *options;

	if ((options->fabric.addresses.count && check_one_export(ends, err)) ||
	    (!remotes->item && secrets_read(&options->fabric.secret_files, &remotes->secrets, err)))
		return err->code;
	shared.secrets = options->secrets ?: &remotes->secrets;
	remotes->item = remotes->item ?: xzalloc(ends->count * sizeof(*remotes->item));
	for (size_t i = 0; i < ends->count; i++)
		if (ends->item[i]->url &&
		    end_connect(remotes, ends->item[i], &shared, cancel_fd, err))
			return endpoints_blame(ends, ends->item[i]->line, err);
	return 0;
}

uint64_t remotes_size_of(const struct remotes *remotes, const struct url *url)
{
	const struct strlist *lanes = &remote_of(remotes, url)->result.controllers;
	struct error ignored = {};
	uint32_t nsid = url->nsid, *nsids = NULL;
	size_t count;

	if (!lanes->count)
		return 0;
	if (!nsid && !controller_namespaces(*lanes->item, &nsids, &count, &ignored) && count == 1)
		nsid = *nsids;
	free(nsids);
	return nsid ? controller_namespace_size(*lanes->item, nsid) : 0;
}

/* Asks the target for its namespaces, and waits for their devices. */
static int list_again(const char *nqn, struct connect_result *result, struct error *err)
{
	struct controller_list ctrls = controller_list_of(nqn);
	size_t lane = 0;
	int ret;

	while (lane + 1 < ctrls.count && !controller_is_live(ctrls.item[lane].name))
		lane++;
	strlist_free(&result->devices);
	ret = ctrls.count ? lane_wait(ctrls.item[lane].name, 0, &result->devices, err) :
			    error_set(err, -ENOTCONN, "the connection to %s has gone", nqn);
	free(ctrls.item);
	if (!ret)
		tune_lanes(&result->controllers);
	return ret;
}

/* A refresh can take a generation's device away at any moment after it was listed. */
static int end_await(const struct remotes *remotes, struct endpoint *end, struct error *err)
{
	struct connect_result *result = &remote_of(remotes, end->url)->result;

	if (connect_await(result, err))
		return err->code;
	for (int left = RELISTINGS_MAX; !end->url->nsid && !pick_current(&result->devices, end);) {
		if (!left--)
			return error_set(err, -ENODEV, "the target's namespaces keep changing");
		if (list_again(end->url->nqn, result, err))
			return err->code;
	}
	return end->path ? 0 : pick_nsid(result, end, err);
}

int remotes_await(const struct remotes *remotes, const struct endpoints *ends, struct error *err)
{
	for (size_t i = 0; i < ends->count; i++)
		if (ends->item[i]->url && end_await(remotes, ends->item[i], err))
			return endpoints_blame(ends, ends->item[i]->line, err);
	return 0;
}

static int end_join(struct remotes *remotes, const struct endpoint *end, bool digests,
		    int cancel_fd, struct error *err)
{
	struct blockdev_stack stack = blockdev_stack(endpoint_device(end));
	struct controller ctrl;
	int ret = 0;

	for (size_t i = 0; !ret && i < stack.count; i++) {
		if (remote_controller(stack.item[i], &ctrl))
			ret = use_connection(remotes, ctrl.nqn, cancel_fd, err);
		if (ret > 0)
			ret = connect_protect(ctrl.nqn, digests, err);
	}
	free(stack.item);
	return ret;
}

int remotes_join(struct remotes *remotes, const struct endpoints *ends, bool digests,
		 int cancel_fd, struct error *err)
{
	for (size_t i = 0; i < ends->count; i++)
		if (end_join(remotes, ends->item[i], digests, cancel_fd, err))
			return endpoints_blame(ends, ends->item[i]->line, err);
	return 0;
}

void remotes_keep(struct remotes *remotes)
{
	for (size_t i = 0; i < remotes->count; i++)
		remotes->item[i].state = RESULT_OUTDATED;
}

enum remote_state remotes_look(struct remotes *remotes, const char **device)
{
	struct remote *remote = remotes->item;
	struct connect_result *result = &remote->result;
	struct controller_list ctrls = controller_list_of(remote->url.nqn);

	connect_result_free(result);
	for (size_t i = 0; i < ctrls.count; i++) {
		if (!controller_is_live(ctrls.item[i].name))
			continue;
		strlist_add(&result->controllers, ctrls.item[i].name);
		controller_devices(ctrls.item[i].name, &result->devices);
	}
	free(ctrls.item);
	generation_keep_current(&result->devices);
	*device = result->devices.count == 1 ? *result->devices.item : NULL;
	remote->state = *device ? RESULT_UNTUNED : RESULT_OUTDATED;
	return result->controllers.count ? REMOTE_LIVE :
	       ctrls.count ? REMOTE_RECONNECTING : REMOTE_GONE;
}

void remotes_rescan(const struct remotes *remotes)
{
	const struct strlist *lanes = &remotes->item->result.controllers;

	for (size_t i = 0; i < lanes->count; i++)
		sysfs_write("1", CONTROLLER_DIR "/rescan_controller", lanes->item[i]);
}

/* Afterwards it has only the descriptors of the connections whose last user it was. */
static void leave(struct remotes *remotes)
{
	for (size_t i = 0; i < remotes->use_count; i++) {
		struct remote_use *use = &remotes->uses[i];

		if (use->fd >= 0 && !connection_leave(use->fd)) {
			close(use->fd);
			use->fd = -1;
		}
	}
}

static void disconnect(const struct remotes *remotes, struct error *err)
{
	for (size_t i = remotes->use_count; i--;) {
		const struct remote_use *use = &remotes->uses[i];
		struct error failure = {};

		if (use->fd >= 0 && connect_release(use->nqn, &failure))
			error_warn(err, "%s stays connected: %s", use->nqn, failure.message);
		error_free(&failure);
	}
}

/* Returns whether a child does it. */
static bool disconnect_later(const struct remotes *remotes, int gate)
{
	int *kept = xzalloc((remotes->use_count + 1) * sizeof(*kept));
	const struct child_setup setup = { .kept = kept, .kept_count = remotes->use_count + 1 };
	struct error err = {};
	pid_t child;

	for (size_t i = 0; i < remotes->use_count; i++)
		kept[i] = remotes->uses[i].fd;
	kept[remotes->use_count] = gate;
	child = child_start(&setup);
	free(kept);
	if (child)
		return child > 0;
	disconnect(remotes, &err);
	for (size_t i = 0; i < err.warnings.count; i++)
		syslog(LOG_DAEMON | LOG_WARNING, "%s", escape_text(err.warnings.item[i]));
	_exit(EXIT_SUCCESS);
}

void remotes_release(struct remotes *remotes, bool later, int gate, struct error *err)
{
	leave(remotes);
	if (!later || !disconnect_later(remotes, gate))
		disconnect(remotes, err);
	for (size_t i = 0; i < remotes->use_count; i++) {
		if (remotes->uses[i].fd >= 0)
			close(remotes->uses[i].fd);
		free(remotes->uses[i].nqn);
	}
	for (size_t i = 0; i < remotes->count; i++)
		connect_result_free(&remotes->item[i].result);
	free(remotes->uses);
	free(remotes->item);
	*remotes = (struct remotes){};
}
