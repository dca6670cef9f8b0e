// SPDX-License-Identifier: GPL-2.0
/* Decides how the hosts of an export prove who they are, and gives them their keys and secrets. */
#include <errno.h>
#include <stdlib.h>

#include "export/access.h"
#include "export/term.h"
#include "genl/target.h"
#include "lib/module.h"
#include "nvme/keyring.h"

#define NO_TLS "%s has no TLS for NVMe: to send clear text, say --trusted-network"

static bool has_keys(const struct export_options *options)
{
	return options->keys.count || options->key;
}

static bool keys_are_for_tls(const struct export_options *options)
{
	return has_keys(options) && (options->fabric.tls || !options->trusted_network);
}

int access_check_options(const struct export_options *options, struct error *err)
{
	const struct transport *transport;

	if (options->allow_any == !!options->hosts.count)
		return error_usage(err, "say who may connect: either --allow HOSTNQN or %s",
				   "--allow-any");
	for (size_t i = 0; i < options->hosts.count; i++)
		if (nqn_check("--allow", options->hosts.item[i], err))
			return err->code;
	if (options->allow_any && (options->fabric.secret_files.host || options->keys.count))
		return error_usage(err, "a %s belongs to a host: use --allow, not --allow-any",
				   options->keys.count ? "key" : "secret");
	if (options->keys.count > 1 && options->keys.count != options->hosts.count)
		return error_usage(err, "give one key for all the hosts, or one for each --allow");
	if (options->keys.count && options->fabric.secret_files.host)
		return error_usage(err, "--key does not go with " SECRET_HOST_OPTION);
	if (transport_find(options->fabric.transport, &transport, err) ||
	    transport_check(transport, false, options->fabric.tls, err))
		return err->code;
	return transport->rdma && keys_are_for_tls(options) ? error_usage(err, NO_TLS, "RDMA") : 0;
}

int access_read(struct export_access *access, struct error *err)
{
	const struct export_options *options = access->options;

	if (keys_are_for_tls(options) && !export_target_has_tls())
		return error_set(err, -EOPNOTSUPP, NO_TLS, "this kernel");
	if ((keys_are_for_tls(options) && tlshd_check(err)) ||
	    secrets_read(&options->fabric.secret_files, &access->secrets, err))
		return err->code;
	if (!has_keys(options))
		return 0;
	access->keys = xzalloc(options->hosts.count * sizeof(*access->keys));
	for (size_t i = 0; i < options->hosts.count; i++) {
		if (i >= options->keys.count)
			access->keys[i] = options->key ? *options->key : *access->keys;
		else if (key_read_or_make(options->keys.item[i], &access->keys[i], err))
			return err->code;
	}
	return 0;
}

/* This is not among the checks of the options, so that an old nvwan.conf can still be read. */
static int check_names_are_proved(const struct export_options *options, const struct export *before,
				  struct error *err)
{
	if (has_keys(options) || options->fabric.tls || options->trusted_network)
		return 0;
	for (size_t i = 0; i < options->hosts.count; i++)
		if (!strlist_has(&before->keyed, options->hosts.item[i]))
			return error_usage(err, "%s: give --key, or say --trusted-network",
					   options->fabric.secret_files.host ?
					   "a secret leaves the data of --allow in clear text" :
					   "anyone can state the name that --allow gives");
	return 0;
}

static bool will_use_secrets(const struct export_access *access, const struct export *before)
{
	const struct export_options *options = access->options;
	bool secrets = *access->secrets.host || before->authenticated.count ||
		       (access->keys && !keys_are_for_tls(options));

	for (size_t i = 0; i < options->hosts.count; i++)
		secrets |= export_host_has_secret(options->hosts.item[i]);
	return secrets;
}

/*
 * A kernel that can derive a TLS key from a secret also stops asking for the secret on every TLS
 * connection. Its target does not show that, but its host driver has the option for it.
 * If the host driver cannot tell, the export is refused too.
 */
static int check_secrets_apply(struct error *err)
{
	if (module_load("nvme_fabrics", err))
		return err->code;
	if (fabric_host_knows("tls") && !fabric_host_knows("concat"))
		return 0;
	return error_set(err, -EOPNOTSUPP, "this kernel's NVMe target may ask for no secret %s",
			 "over TLS: use either a secret or TLS for an export");
}

int access_plan(struct export_access *access, const struct export *before,
		const struct transport *transport, const union address *addresses,
		struct error *err)
{
	const struct export_options *options = access->options;
	bool keyed = keys_are_for_tls(options) || before->keyed.count;

	if (check_names_are_proved(options, before, err))
		return err->code;
	if (keyed && (transport->rdma || (options->trusted_network && !options->fabric.tls)))
		return error_set(err, -EEXIST, "%s is exported with keys, and so only over TLS: %s",
				 options->fabric.nqn, "delete it first to change that");
	access->requires_tls = keyed || options->fabric.tls;
	access->accepts_tls = access->requires_tls;
	for (size_t i = 0; i < before->port_count; i++) {
		if (keyed && !before->ports[i].tls)
			return error_set(err, -EEXIST, "%s is already exported in clear text: %s",
					 options->fabric.nqn, "delete it first to change that");
		access->accepts_tls |= before->ports[i].accepts_tls;
	}
	for (size_t i = 0; i < options->fabric.addresses.count; i++)
		access->accepts_tls |= export_port_at_accepts_tls(transport, &addresses[i]);
	if (!access->accepts_tls || !export_target_has_tls())
		return 0;
	return (will_use_secrets(access, before) ? check_secrets_apply(err) : 0) ?:
	       target_tie_keys(err);
}

static uint64_t end_of_term(const struct export_options *options)
{
	return options->term ? realtime_usec() + options->term : term_get(options->fabric.nqn);
}

void access_apply(struct export_access *access, struct nvmet_change *change)
{
	const struct export_options *options = access->options;
	unsigned int seconds = options->temporary ? TERM_LEASE_SECONDS :
			       term_seconds_left(end_of_term(options));

	for (size_t i = 0; !change->code && i < options->hosts.count; i++) {
		struct secrets secrets = access->secrets;

		if (keys_are_for_tls(options))
			change->code = keyring_grant(&access->keys[i], options->hosts.item[i],
						     options->fabric.nqn, seconds, &access->granted,
						     change->err);
		else if (access->keys)
			key_to_secret(&access->keys[i], secrets.host);
		export_host_allow(change, options->fabric.nqn, options->hosts.item[i], &secrets);
	}
}

void access_conclude(struct export_access *access, struct nvmet_change *change)
{
	const struct export_options *options = access->options;
	uint64_t end = end_of_term(options);

	if (!change->code && options->term)
		change->code = term_set(options->fabric.nqn, end, change->err);
	if (change->code) {
		keyring_undo(&access->granted);
		return;
	}
	if (options->term)
		keyring_set_time(options->fabric.nqn, term_seconds_left(end));
	for (size_t i = 0; keys_are_for_tls(options) && i < options->hosts.count; i++)
		keyring_revoke(options->hosts.item[i], options->fabric.nqn, &access->keys[i]);
}

void access_free(struct export_access *access)
{
	strlist_free(&access->granted);
	free(access->keys);
}
