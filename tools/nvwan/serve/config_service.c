// SPDX-License-Identifier: GPL-2.0
/* Parses and checks the keys of the configuration file's [service] section. */
#include <errno.h>
#include <grp.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "serve/config.h"

#define FILE_MAX	65536
#define SOCKET_MAX	107
#define TOKEN_MIN	16
#define TOKEN_MAX	1024

static int require_absolute(const char *name, const char *path, struct error *err)
{
	return *path == '/' ? 0 : error_usage(err, "%s must be an absolute path", name);
}

static int refuse_second(const char *name, bool given, struct error *err)
{
	return given ? error_usage(err, "%s may be given only once", name) : 0;
}

static int set_path(const char *name, const char *path, char **kept, struct error *err)
{
	int ret = refuse_second(name, *kept, err) ?: require_absolute(name, path, err);

	if (!ret)
		*kept = xstrdup(path);
	return ret;
}

static int add_path(const char *name, const char *path, struct strlist *list, struct error *err)
{
	int ret = require_absolute(name, path, err);

	if (!ret)
		strlist_add(list, path);
	return ret;
}

static int set_contents(const char *name, const char *path, bool secret, char **kept,
			struct error *err)
{
	int ret = refuse_second(name, *kept, err) ?: require_absolute(name, path, err);
	FILE *file = ret ? NULL : fopen(path, "re");
	struct stat st;

	if (!file)
		return ret ?: error_sys(err, -errno, "cannot read %s", path);
	*kept = xzalloc(FILE_MAX + 2);
	if (fread(*kept, 1, FILE_MAX + 1, file) > FILE_MAX)
		ret = error_set(err, -EFBIG, "%s is larger than %d bytes", path, FILE_MAX);
	else if (ferror(file))
		ret = error_sys(err, -errno, "cannot read %s", path);
	else if (secret && !fstat(fileno(file), &st) && st.st_mode & 0004)
		error_warn(err, "every user can read %s", path);
	fclose(file);
	return ret;
}

static int set_token(const char *name, const char *path, char **token, struct error *err)
{
	size_t length = 0;
	const char *start;

	if (set_contents(name, path, true, token, err))
		return err->code;
	start = *token + (str_starts(*token, BYTE_ORDER_MARK) ? strlen(BYTE_ORDER_MARK) : 0);
	start += strspn(start, " \t\r\n");
	while (start[length] > ' ' && start[length] <= '~')
		length++;
	if (length < TOKEN_MIN || length > TOKEN_MAX ||
	    start[length + strspn(start + length, " \t\r\n")])
		return error_usage(err, "%s must hold one word of %d to %d ASCII characters", path,
				   TOKEN_MIN, TOKEN_MAX);
	memmove(*token, start, length);
	(*token)[length] = '\0';
	return 0;
}

static int set_listen(const char *name, const char *text, union address *listen, struct error *err)
{
	char *host = xstrdup(text), *colon = strrchr(host, ':');
	int ret = refuse_second(name, listen->any.sa_family, err);
	struct address_list list;
	uint64_t port;

	if (!ret && (!colon || colon == host || (strchr(host, ':') != colon && colon[-1] != ']')))
		ret = error_usage(err, "listen takes ADDR:PORT, as in %s",
				  "192.0.2.1:8420 or [::1]:8420");
	if (!ret) {
		*colon = '\0';
		ret = units_parse("the port", colon + 1, UNIT_COUNT, 1, UINT16_MAX, &port, err) ?:
		      address_resolve(host, port, &list, err);
	}
	if (!ret)
		*listen = *list.item;
	free(host);
	return ret;
}

static int set_group(const char *name, gid_t *gid, struct error *err)
{
	const struct group *group = getgrnam(name);

	if (!group)
		return error_usage(err, "there is no group '%.64s'", name);
	*gid = group->gr_gid;
	return 0;
}

static int check_version(const char *text, struct error *err)
{
	uint64_t version;
	int ret = units_parse("version", text, UNIT_COUNT, 1, UINT32_MAX, &version, err);

	if (!ret && version > CONFIG_VERSION)
		return error_set(err, -EPROTO, "version %s needs a newer nvwan", text);
	return ret;
}

static int set_token_user(const char *name, const char *text, struct service_config *service,
			  struct error *err)
{
	struct user user = {};
	int ret = refuse_second(name, service->has_token_user, err) ?: user_find(text, &user, err);

	service->has_token_user = true;
	service->token_user = user.uid;
	user_free(&user);
	return ret;
}

static int set_number(const char *name, const char *text, uint64_t min, uint64_t max,
		      uint64_t *number, struct error *err)
{
	return refuse_second(name, *number, err) ?:
	       units_parse(name, text, UNIT_COUNT, min, max, number, err);
}

static int add_peer(const char *name, const char *text, struct strlist *peers, struct error *err)
{
	struct prefix prefix;

	strlist_add(peers, text);
	return prefix_parse(name, text, &prefix, err);
}

int config_service_set(struct service_config *service, const char *name, const char *value,
		       struct error *err)
{
	bool tunes;

	if (kind_word_is(name, "version"))
		return check_version(value, err);
	if (kind_word_is(name, "socket") && strlen(value) > SOCKET_MAX)
		return error_usage(err, "a socket's path is at most %d bytes", SOCKET_MAX);
	if (kind_word_is(name, "socket"))
		return set_path(name, value, &service->socket, err);
	if (kind_word_is(name, "socket_group"))
		return refuse_second(name, service->socket_group, err) ?:
		       set_group(value, &service->socket_group, err);
	if (kind_word_is(name, "listen"))
		return set_listen(name, value, &service->listen, err);
	if (kind_word_is(name, "token_file"))
		return set_token(name, value, &service->token, err);
	if (kind_word_is(name, "tls_certificate"))
		return set_contents(name, value, false, &service->tls_certificate, err);
	if (kind_word_is(name, "tls_key"))
		return set_contents(name, value, true, &service->tls_key, err);
	if (kind_word_is(name, "allow_device"))
		return add_path(name, value, &service->devices, err);
	if (kind_word_is(name, "allow_directory"))
		return add_path(name, value, &service->directories, err);
	if (kind_word_is(name, "secrets"))
		return set_path(name, value, &service->secrets, err);
	if (kind_word_is(name, "token_user"))
		return set_token_user(name, value, service, err);
	if (kind_word_is(name, "user_group"))
		return refuse_second(name, service->user_group, err) ?:
		       set_group(value, &service->user_group, err);
	if (kind_word_is(name, "user_peer"))
		return add_peer(name, value, &service->users.peers, err);
	if (kind_word_is(name, "user_port"))
		return set_number(name, value, 1, UINT16_MAX - 1, &service->users.port, err);
	if (kind_word_is(name, "user_transfers"))
		return set_number(name, value, 1, CALLER_COMMANDS_MAX / 2,
				  &service->users.transfers, err);
	if (kind_word_is(name, "user_trusted_network"))
		return spec_parse_flag(name, value, &service->users.trusted_network, err);
	if (!kind_word_is(name, "tune"))
		return error_usage(err, "unknown key '%.64s' for [service]", name);
	if (!spec_parse_flag(name, value, &tunes, err))
		service->untuned = !tunes;
	return err->code;
}

static bool is_loopback(const union address *address)
{
	if (address->any.sa_family == AF_INET6)
		return IN6_IS_ADDR_LOOPBACK(&address->v6.sin6_addr);
	return ntohl(address->v4.sin_addr.s_addr) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET;
}

int config_service_check(const struct service_config *service, struct error *err)
{
	if (!service->tls_certificate != !service->tls_key)
		return error_usage(err, "tls-certificate and tls-key go together");
	if (service->user_group && !service->users.peers.count)
		return error_usage(err, "user-group needs a user-peer");
	if (!service->listen.any.sa_family)
		return 0;
	if (!service->token)
		return error_usage(err, "listen needs a token-file");
	if (!service->tls_key && !is_loopback(&service->listen))
		return error_usage(err, "listen needs tls-certificate and tls-key, %s",
				   "unless it is on loopback");
	return 0;
}

void config_service_free(struct service_config *service)
{
	free(service->socket);
	free(service->token);
	free(service->tls_certificate);
	free(service->tls_key);
	free(service->secrets);
	strlist_free(&service->users.peers);
	strlist_free(&service->devices);
	strlist_free(&service->directories);
}
