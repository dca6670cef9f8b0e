/* SPDX-License-Identifier: GPL-2.0 */
#ifndef SERVE_CONFIG_H
#define SERVE_CONFIG_H

#include <sys/types.h>

#include "lib/address.h"
#include "lib/caller.h"
#include "lib/store.h"
#include "serve/spec.h"

#define CONFIG_VERSION		1
#define CONFIG_SOCKET_DEFAULT	STORE_RUNTIME "/api.sock"
#define CONFIG_SPECS_MAX	1024
#define CONFIG_NOBODY		65534

/* The [service] section. Texts are NULL where the file has none. */
struct service_config {
	char *socket;
	gid_t socket_group;		/* 0: root alone */
	union address listen;		/* of no family if there is no TCP */
	char *token, *tls_certificate, *tls_key;	/* what their files hold */
	struct strlist devices, directories;
	char *secrets;
	bool untuned;
	bool has_token_user;
	uid_t token_user;		/* whose rights the clients over TCP have */
	gid_t user_group;		/* 0: there are no users */
	struct user_policy users;
};

struct config {
	struct service_config service;
	struct spec *specs;
	size_t count;
};

/* An error message names the file and the line. Free @config even after a failure. */
int config_read(const char *path, struct config *config, struct error *err);
void config_free(struct config *config);

/* config_read() uses these to set each key of [service], and then to check the whole section. */
int config_service_set(struct service_config *service, const char *name, const char *value,
		       struct error *err);
int config_service_check(const struct service_config *service, struct error *err);
void config_service_free(struct service_config *service);

#endif
