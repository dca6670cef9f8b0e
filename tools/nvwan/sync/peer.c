// SPDX-License-Identifier: GPL-2.0
/* The far end of a sync: it makes the export that a request needs, until its link closes. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "dataset/pattern.h"
#include "export/lease.h"
#include "export/steps.h"
#include "job/log.h"
#include "lib/caller.h"
#include "lib/channel.h"
#include "lib/file.h"
#include "sync/receive.h"
#include "sync/sync.h"

/* A request has the names of --files-from. */
#define LINE_MAX_BYTES (64 << 20)

struct peer {
	struct link link;
	struct json_object *request, *offer;
	char client[ADDRESS_TEXT_MAX], server[ADDRESS_TEXT_MAX];	/* as ssh has them */
	struct sync_names names;
	struct key key;
	struct export_options export;
};

static int check_client(struct peer *peer, struct error *err)
{
	char *copy = xstrdup(getenv("SSH_CONNECTION") ?: ""), *rest = copy;
	struct address_list client;

	str_copy(peer->client, strsep(&rest, " "), sizeof(peer->client));
	strsep(&rest, " ");
	str_copy(peer->server, strsep(&rest, " ") ?: "", sizeof(peer->server));
	free(copy);
	if (!caller_is_user())
		return 0;
	return address_resolve(peer->client, 0, &client, err) ?:
	       caller_check_peer(client.item, err);
}

/* A user could otherwise take any port, and make it require TLS. */
static int choose_port(struct peer *peer, struct error *err)
{
	uint64_t asked = store_number(peer->request, "port");
	uint64_t usual = (caller_is_user() ? caller_get()->policy.port : 0) ?: SYNC_PORT_DEFAULT;

	usual += peer->export.trusted_network;
	peer->export.fabric.port = asked ?: usual;
	if (asked > UINT16_MAX || (asked && asked != usual && caller_is_user()))
		return error_set(err, -EACCES, "users may listen only on port %u: %s",
				 (unsigned int)usual, "see user-port in nvwan.conf(5)");
	return 0;
}

static int prepare_export(struct peer *peer, struct error *err)
{
	struct export_options *export = &peer->export;

	sync_put_nonce(peer->offer);
	peer->names = sync_derive_names(peer->request, peer->offer);
	peer->key = key_random();
	export->temporary = true;
	export->trusted_network = store_number(peer->request, "trusted_network");
	export->fabric.nqn = peer->names.nqn;
	export->fabric.transport = store_text(peer->request, "transport");
	strlist_add(&export->hosts, peer->names.host);
	store_list(peer->request, "addresses", &export->fabric.addresses);
	if (!export->fabric.addresses.count && !*peer->server)
		return error_set(err, -EDESTADDRREQ, "SSH_CONNECTION is not set: give -a ADDR");
	if (!export->fabric.addresses.count)
		strlist_add(&export->fabric.addresses, peer->server);
	if (!export->trusted_network || store_number(peer->request, "dhchap"))
		export->key = &peer->key;
	return caller_check_trust(export->trusted_network, err) ?: choose_port(peer, err);
}

/* On a trusted network the key is for DH-HMAC-CHAP, which this kernel may lack. */
static int add_export(struct peer *peer, bool *made, struct error *err)
{
	int ret = export_add(&peer->export, made, err);

	if (ret != -EOPNOTSUPP || !peer->export.trusted_network || !peer->export.key)
		return ret;
	error_free(err);
	*err = (struct error){};
	peer->export.key = NULL;
	return export_add(&peer->export, made, err);
}

/* A walk can take hours. Whatever this leaves, the lease removes. */
static void *exit_on_loss(void *context)
{
	const struct link *link = context;

	while (!channel_is_closed(link->fd, -1))
		continue;
	_exit(EXIT_FAILURE);
}

/* A directory that can be read only in part is offered, and the offer says so. */
static int make_export(struct peer *peer, struct error *err)
{
	char key[SECRET_MAX];
	pthread_t watcher;
	bool made, watches = !pthread_create(&watcher, NULL, exit_on_loss, &peer->link);
	int ret = add_export(peer, &made, err);

	if (watches) {
		pthread_cancel(watcher);
		pthread_join(watcher, NULL);
	}
	if (!made)
		return ret;
	store_put_text(peer->offer, "address", peer->server);
	store_put_number(peer->offer, "port", peer->export.fabric.port);
	store_put_text(peer->offer, "key", peer->export.key ? key_format(&peer->key, key) : "");
	link_put_outcome(peer->offer, err);
	error_free(err);
	*err = (struct error){};
	return 0;
}

/* The counts are the near end's word. The kernel's log has the bytes that were really sent. */
static void log_pull(const struct peer *peer, uint64_t started, struct json_object *end)
{
	struct job_status status = { .uid = caller_uid(), .started = started };
	uint64_t code = end ? store_number(end, "errno") : ENOLINK;
	char *path = file_absolute(store_text(peer->request, "path"));
	struct json_object *entry;
	struct error ignored = {};

	sync_take_counts(end, &status);
	status.elapsed = realtime_usec() - started;
	entry = transfer_entry_new(&status);
	transfer_entry_text(entry, "label", store_text(peer->request, "label"));
	store_put_text(entry, "direction", "push");
	transfer_entry_text(entry, "source", path);
	transfer_entry_text(entry, "source_nqn", peer->names.nqn);
	transfer_entry_text(entry, "peer", peer->client);
	transfer_entry_update(entry, &status, realtime_usec());
	transfer_entry_conclude(entry, !code ? "done" : code == ECANCELED ? "cancelled" : "failed",
				-code, code ? strerror(code) : "");
	transfer_log_add(store_text(peer->offer, "nonce"), entry, &ignored);
	error_free(&ignored);
	json_object_put(entry);
	free(path);
}

static int serve_pull(struct peer *peer, struct error *err)
{
	uint64_t started = realtime_usec();
	struct json_object *end = NULL;
	struct sync_source source;
	struct error ignored = {};
	int ret = sync_source_find(store_text(peer->request, "path"), &source, err) ?:
		  sync_take_checksums(peer->request, &peer->export.checksums, err);
	uint64_t refresh = store_number(peer->request, "refresh_usec");

	if (!ret) {
		strlist_add(&peer->export.devices, source.directory);
		store_list(peer->request, "exclude", &peer->export.excludes);
		peer->export.only = source.only;
		peer->export.refresh = refresh ? MAX(MIN(refresh, INT64_MAX), USEC_PER_SEC) : 0;
		sync_put_source(peer->offer, &source);
		ret = make_export(peer, err);
	}
	if (!ret) {
		link_send(&peer->link, json_object_get(peer->offer));
		link_expect(&peer->link, "end", &end, &ignored);
		log_pull(peer, started, end);
	}
	error_free(&ignored);
	json_object_put(end);
	sync_source_free(&source);
	return ret;
}

/* The near end needs to know the new inbox from the one that it replaces. */
static int offer_inbox(struct peer *peer, const char *inbox, struct error *err)
{
	struct export export;
	int ret;

	peer->export.inbox = inbox;
	ret = make_export(peer, err);
	if (ret)
		return ret;
	export_get(peer->names.nqn, &export);
	store_put_number(peer->offer, "nsid", export.namespace_count ? export.namespaces->nsid : 0);
	export_free(&export);
	link_send(&peer->link, json_object_get(peer->offer));
	return 0;
}

/* Runs the fetch that *@request asks for, and replaces that by the next request, or NULL. */
static int receive_once(struct peer *peer, struct json_object **request, const char *path,
			struct error *err)
{
	const char *only = store_text(*request, "only");
	char *name = xasprintf("%s:%s%s%s", peer->client, store_text(*request, "directory"),
			       *only ? "/" : "", only);
	struct fetch fetch = { .job.options.destination = path };
	char image[VIEW_PATH_SIZE], inbox[VIEW_PATH_SIZE];
	struct json_object *next = NULL;
	struct buffer manifest = {};
	struct stat st;
	int control = sync_take_options(*request, &fetch, err) ?:
		      fetch_check_options(&fetch, err) ?:
		      view_add_mirror(store_number(*request, "size"), image, inbox, err);
	int ret = control < 0 ? control : 0;

	fetch.job.options.source = image;
	fetch.options.manifest_text = store_number(*request, "manifest") ? &manifest : NULL;
	store_put_flag(peer->offer, "is_new",
		       operand_stat(path, &st) && !fetch_picks(&fetch.options));
	if (!ret && offer_inbox(peer, inbox, err)) {
		close(control);
		ret = err->code;
	}
	ret = ret ?: receive_run(&peer->link, control, &fetch, name, &next, err);
	strlist_free(&fetch.options.include);
	strlist_free(&fetch.options.exclude);
	fetch_unprepare(&fetch);
	free(name);
	json_object_put(*request);
	*request = next;
	return ret;
}

static int serve_push(struct peer *peer, struct error *err)
{
	char *path = file_absolute(store_text(peer->request, "path"));
	struct json_object *request = json_object_get(peer->request);
	int ret = 0;

	while (!ret && request)
		ret = receive_once(peer, &request, path, err);
	free(path);
	return ret;
}

static int serve(struct peer *peer, struct error *err)
{
	const char *direction = store_text(peer->request, "direction");
	bool pulls = !strcmp(direction, "pull");
	int lease, ret;

	if (store_number(peer->request, "version") != LINK_VERSION ||
	    (!pulls && strcmp(direction, "push")))
		return error_set(err, -EPROTO, "the request needs a newer nvwan");
	if (strlen(store_text(peer->request, "label")) > JOB_LABEL_MAX)
		return error_set(err, -EPROTO, "the label is too long");
	if (check_client(peer, err) || prepare_export(peer, err))
		return err->code;
	lease_sweep();
	lease = lease_take(LEASE_EXPORT, peer->names.nqn, peer->link.fd, err);
	if (lease < 0)
		return lease;
	ret = pulls ? serve_pull(peer, err) : serve_push(peer, err);
	/* The near end disconnects first, and then closes the link. */
	if (!ret)
		channel_is_closed(peer->link.fd, -1);
	close(lease);
	return ret;
}

int peer_run(int link, struct error *err)
{
	struct peer peer = {
		.link = { .fd = link, .peer = "the near end", .limit = LINE_MAX_BYTES },
		.offer = link_message("offer"),
	};
	struct json_object *message = link_message("hello");
	int ret;

	store_put_number(message, "oldest_version", LINK_VERSION);
	link_send(&peer.link, message);
	ret = link_expect(&peer.link, "request", &peer.request, err) ?:
	      caller_require_root("sync", err) ?: caller_begin_transfer(err) ?: serve(&peer, err);
	if (ret) {
		message = link_message("error");
		link_put_outcome(message, err);
		link_send(&peer.link, message);
	}
	strlist_free(&peer.export.hosts);
	strlist_free(&peer.export.devices);
	strlist_free(&peer.export.excludes);
	strlist_free(&peer.export.fabric.addresses);
	json_object_put(peer.request);
	json_object_put(peer.offer);
	link_close(&peer.link);
	return ret;
}
