/* SPDX-License-Identifier: GPL-2.0 */
#ifndef SERVE_CONFIG_H
#define SERVE_CONFIG_H

#include <sys/types.h>

#include "lib/address.h"
#include "lib/store.h"
#include "serve/spec.h"

#define CONFIG_VERSION		1
#define CONFIG_SOCKET_DEFAULT	STORE_RUNTIME "/api.sock"
#define CONFIG_ORDERS_MAX	1024

/* The [service] section. Texts are NULL where the file has none. */
struct service {
	char *socket;
	gid_t socket_group;		/* 0: root alone */
	union address listen;		/* of no family if there is no TCP */
	char *token, *tls_certificate, *tls_key;	/* what their files hold */
	struct strlist devices, directories;
	char *secrets;
	bool untuned;
};

struct config {
	struct service service;
	struct order *orders;
	size_t count;
};

/* An error names the file and the line. Free @config in either case. */
int config_read(const char *path, struct config *config, struct error *err);
void config_free(struct config *config);

/* For config_read(): one key of [service], and then the whole of it. */
int service_set(struct service *service, const char *name, const char *value, struct error *err);
int service_check(const struct service *service, struct error *err);
void service_free(struct service *service);

#endif
