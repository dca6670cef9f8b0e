// SPDX-License-Identifier: GPL-2.0
/* Agrees with the far end on an export, and pulls from it. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "export/lease.h"
#include "lib/address.h"
#include "sync/session.h"

struct json_object *session_request(const struct session *session, const char *type)
{
	const struct job_options *job = &session->fetch.job.options;
	const struct fabric_options *fabric = &job->connect.fabric;
	struct json_object *request = link_message("request");

	store_put_number(request, "version", LINK_VERSION);
	store_put_text(request, "direction", type);
	store_put_text(request, "path", session->path);
	store_put_text(request, "label", job->label ?: "");
	store_put_list(request, "exclude", &session->fetch.options.exclude);
	store_put_number(request, "checksums", session->fetch.options.checksums);
	store_put_number(request, "refresh_usec", session->options->refresh);
	store_put_text(request, "transport", fabric->transport ?: "tcp");
	store_put_list(request, "addresses", &fabric->addresses);
	store_put_number(request, "port", fabric->port);
	store_put_flag(request, "trusted_network", session->options->trusted_network);
	store_put_flag(request, "dhchap", fabric_host_knows("dhchap_secret"));
	sync_put_nonce(request);
	return request;
}

static int greet(struct link *link, struct error *err)
{
	struct json_object *hello;
	int ret = link_expect(link, "hello", &hello, err);

	if (!ret && store_number(hello, "oldest_version") > LINK_VERSION)
		ret = error_set(err, -EPROTO, "the nvwan on %s needs a newer one here", link->peer);
	json_object_put(hello);
	return ret;
}

/* Whether there is TLS is for the user to say, and never for the far end. */
static int take_offer(struct session *session, struct error *err)
{
	struct connect_options *connect = &session->fetch.job.options.connect;
	const struct strlist *given = &connect->fabric.addresses;
	const char *host = given->count ? *given->item : store_text(session->offer, "address");
	bool bare = strchr(host, ':') && *host != '[';

	session->secrets.has_key = key_parse(store_text(session->offer, "key"),
					     &session->secrets.key);
	if (!session->secrets.has_key && !session->options->trusted_network)
		return error_set(err, -EPROTO, "%s has offered no key", session->link.peer);
	if (strchr(host, '/'))
		return error_set(err, -EINVAL, "'%.64s' is not an address", host);
	session->url = xasprintf("nvme+%s://%s%s%s:%u/%s", connect->fabric.transport ?: "tcp",
				 bare ? "[" : "", host, bare ? "]" : "",
				 (unsigned int)store_number(session->offer, "port"),
				 session->names.nqn);
	for (size_t i = 1; i < given->count; i++)
		strlist_add(&session->rails, given->item[i]);
	connect->fabric.addresses = session->rails;
	connect->secrets = &session->secrets;
	connect->no_tls = session->secrets.has_key && session->options->trusted_network;
	connect->hostnqn = session->names.host;
	return 0;
}

int session_agree(struct session *session, struct json_object *request, struct error *err)
{
	int ret;

	link_send(&session->link, json_object_get(request));
	ret = greet(&session->link, err) ?:
	      link_expect(&session->link, "offer", &session->offer, err);
	session->names = sync_derive_names(request, session->offer);
	json_object_put(request);
	ret = ret ?: take_offer(session, err) ?:
	      lease_take(LEASE_CONNECTION, session->names.nqn, session->link.fd, err);
	if (ret > 0)
		session->lease = ret;
	return ret < 0 ? ret : 0;
}

int session_pull(struct session *session, struct out *out, struct error *err)
{
	struct fetch *fetch = &session->fetch;
	struct error unreadable = {};
	struct json_object *end;
	int ret = session_agree(session, session_request(session, "pull"), err);

	if (ret)
		return ret;
	sync_take_source(session->offer, fetch);
	link_take_outcome(&session->link, session->offer, &unreadable);
	strlist_add_all(&err->warnings, &unreadable.warnings);
	fetch->job.options.source = session->url;
	ret = fetch_run(fetch, out, err);
	session->started = fetch->job.record.status.id;
	session->handed_over = fetch->job.handed_over;
	if (!ret && !session->handed_over && unreadable.code && !fetch->options.names.count)
		ret = error_set(err, unreadable.code, "%s", unreadable.message);
	error_free(&unreadable);
	if (session->handed_over)
		return ret;
	end = link_message("end");
	sync_put_counts(end, &fetch->job.record.status);
	store_put_number(end, "errno", -ret);
	link_send(&session->link, end);
	return ret;
}

void session_close(struct session *session)
{
	if (session->lease)
		close(session->lease);
	link_close(&session->link);
	json_object_put(session->offer);
	strlist_free(&session->rails);
	free(session->url);
}
