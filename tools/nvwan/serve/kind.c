// SPDX-License-Identifier: GPL-2.0
/* The keys of each kind, the options that they stand for, and how to see that one is there. */
#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "cmd/commands.h"
#include "export/gateway.h"
#include "genl/profile.h"
#include "lib/sysfs.h"
#include "serve/kind.h"
#include "serve/spec.h"

static unsigned int profile_parts(const struct order *order)
{
	struct profile_list profiles = {};
	struct error ignored = {};
	unsigned int parts = 0;

	/* Asking would load a module that somebody has unloaded. The command reports on that. */
	if (sysfs_exists("/sys/module/" NVWAN_FAMILY_NAME))
		profile_list_get(&profiles, &ignored);
	for (size_t i = 0; i < profiles.count; i++)
		parts += !strcmp(profiles.item[i].name, order_name(order));
	free(profiles.item);
	error_free(&ignored);
	return parts;
}

static unsigned int subsystem_parts(const char *nqn)
{
	struct export export;
	unsigned int parts;

	if (!export_is_ours(nqn))
		return 0;
	export_get(nqn, &export);
	parts = 1 + export.allow_any + export.hosts.count + export.port_count;
	for (size_t i = 0; i < export.namespace_count; i++)
		parts += !(export.namespaces[i].view.relay && export.namespaces[i].view.lost);
	export_free(&export);
	return parts;
}

static unsigned int export_parts(const struct order *order)
{
	return subsystem_parts(order_name(order));
}

/* The kernel reconnects a controller that it has, and steering looks after rails. */
static unsigned int connection_parts(const struct order *order)
{
	struct controller_list ctrls = controller_list();
	bool found = false;

	for (size_t i = 0; i < ctrls.count; i++)
		found |= !strcmp(ctrls.item[i].nqn, order_name(order));
	free(ctrls.item);
	return found;
}

static unsigned int gateway_parts(const struct order *order)
{
	char *name = gateway_name(order_name(order), order_value(order, "as"));
	unsigned int parts = subsystem_parts(name);

	free(name);
	return parts;
}

static const struct key profile_keys[] = {
	{ "name", NULL, KEY_NAMES | KEY_REQUIRED },
	{ "peer", "peer", KEY_ADJUSTS },
	{ "rate", "rate", KEY_ADJUSTS },
	{ "rtt", "rtt", KEY_ADJUSTS },
	{ "window", "window", KEY_ADJUSTS },
	{ "max_rate", "max-rate", KEY_ADJUSTS },
	{ "cc", "cc", KEY_ADJUSTS },
	{ "tos", "tos", KEY_ADJUSTS },
	{ "off", "off", KEY_FLAG | KEY_ADJUSTS },
	{}
};

static const struct key fabric_keys[] = {
	{ "nqn", "nqn", KEY_NAMES | KEY_REQUIRED | KEY_NQN },
	{ "address", "traddr", KEY_MANY | KEY_REQUIRED | KEY_GROWS },
	{ "port", "trsvcid", 0 },
	{ "transport", "transport", 0 },
	{ "tls", "tls", KEY_FLAG },
	{ "dhchap_secret", "dhchap-secret", KEY_SECRET },
	{ "dhchap_ctrl_secret", "dhchap-ctrl-secret", KEY_SECRET },
	{}
};

static const struct key export_keys[] = {
	{ "device", NULL, KEY_MANY | KEY_PATH | KEY_GROWS },
	{ "directory", NULL, KEY_PATH },
	{ "allow", "allow", KEY_MANY | KEY_NQN | KEY_GROWS },
	{ "allow_any", "allow-any", KEY_FLAG },
	{ "read_only", "read-only", KEY_FLAG | KEY_ADJUSTS },
	{ "writable", "writable", KEY_FLAG },
	{ "exclude", "exclude", KEY_MANY },
	{ "user", "user", 0 },
	{ "force", "force", KEY_FLAG | KEY_ADJUSTS },
	{}
};

/* A gateway has these, and a connection those from CONNECTION_KEYS on. */
#define CONNECTION_KEYS 8
static const struct key gateway_keys[] = {
	{ "as", "as", KEY_NAMES | KEY_NQN },
	{ "listen", "listen", KEY_MANY | KEY_REQUIRED | KEY_GROWS },
	{ "listen_port", "listen-port", 0 },
	{ "listen_transport", "listen-transport", 0 },
	{ "allow", "allow", KEY_MANY | KEY_NQN | KEY_GROWS },
	{ "allow_any", "allow-any", KEY_FLAG },
	{ "read_only", "read-only", KEY_FLAG | KEY_ADJUSTS },
	{ "writable", "writable", KEY_FLAG },

	[CONNECTION_KEYS] = { "lanes", "lanes", KEY_ADJUSTS },
	{ "hostnqn", "hostnqn", KEY_NQN },
	{ "host_address", "host-traddr", KEY_MANY },
	{ "header_digest", "hdr-digest", KEY_FLAG },
	{ "data_digest", "data-digest", KEY_FLAG },
	{ "no_digest", "no-digest", KEY_FLAG },
	{}
};

static const struct key job_keys[] = {
	{ "source", NULL, KEY_REQUIRED | KEY_PATH | KEY_URL },
	{ "destination", NULL, KEY_REQUIRED | KEY_PATH | KEY_URL },
	{ "verify", "verify", KEY_FLAG },
	{ "label", "label", 0 },
	{ "max_rate", "max-rate", 0 },
	{ "min_rate", "min-rate", 0 },
	{ "min_rate_time", "min-rate-time", 0 },
	{ "deadline", "deadline", 0 },
	{ "outage_time", "outage-time", 0 },
	{ "hostnqn", "hostnqn", KEY_NQN },
	{ "host_address", "host-traddr", KEY_MANY },
	{ "header_digest", "hdr-digest", KEY_FLAG },
	{ "data_digest", "data-digest", KEY_FLAG },
	{ "no_digest", "no-digest", KEY_FLAG },
	{}
};

static const struct key copy_keys[] = {
	{ "force", "force", KEY_FLAG | KEY_FIRST_RUN },
	{ "resume", "resume", KEY_FLAG | KEY_FIRST_RUN },
	{ "src_offset", "src-offset", 0 },
	{ "dst_offset", "dst-offset", 0 },
	{ "length", "length", 0 },
	{ "checkpoint_interval", "checkpoint-interval", 0 },
	{}
};

/* Set-ID bits and device nodes would reach beyond the allowed directories. */
static const struct key fetch_keys[] = {
	{ "include", "include", KEY_MANY },
	{ "exclude", "exclude", KEY_MANY },
	{ "delete", "delete", KEY_FLAG },
	{ "max_delete", "max-delete", 0 },
	{ "force", "force", KEY_FLAG },
	{ "shard", "shard", 0 },
	{ "user", "user", 0 },
	{ "owners", "owners", KEY_FLAG },
	{}
};

const struct kind profile_kind = {
	"profile", &profile_set_command, &profile_del_command, profile_keys, NULL, profile_parts
};

const struct kind export_kind = {
	"export", &export_add_command, &export_del_command, fabric_keys, export_keys, export_parts
};

const struct kind connection_kind = {
	"connection", &connect_command, &disconnect_command, fabric_keys,
	gateway_keys + CONNECTION_KEYS, connection_parts
};

const struct kind gateway_kind = {
	"gateway", &gateway_add_command, &gateway_del_command, fabric_keys, gateway_keys,
	gateway_parts
};

const struct kind copy_kind = { "copy", &copy_command, NULL, job_keys, copy_keys, NULL };
const struct kind fetch_kind = { "fetch", &fetch_command, NULL, job_keys, fetch_keys, NULL };

static int fold(unsigned char letter)
{
	return letter == '-' ? '_' : tolower(letter);
}

bool kind_word_is(const char *word, const char *name)
{
	while (*word && fold(*word) == fold(*name)) {
		word++;
		name++;
	}
	return !*word && !*name;
}

const struct kind *kind_find(const char *name)
{
	static const struct kind *const kinds[] = {
		&profile_kind, &export_kind, &connection_kind, &gateway_kind, &copy_kind,
		&fetch_kind,
	};

	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++)
		if (kind_word_is(name, kinds[i]->name))
			return kinds[i];
	return NULL;
}

const struct key *kind_next_key(const struct kind *kind, const struct key *key)
{
	const struct key *end = kind->keys;

	if (!key)
		return kind->keys;
	if ((++key)->name)
		return key;
	while (end->name)
		end++;
	return key == end ? kind->more_keys : NULL;
}

/* The option's own name will do as well. */
const struct key *kind_key(const struct kind *kind, const char *name)
{
	for (const struct key *key = NULL; (key = kind_next_key(kind, key));)
		if (kind_word_is(name, key->name) ||
		    (key->option && kind_word_is(name, key->option)))
			return key;
	return NULL;
}
