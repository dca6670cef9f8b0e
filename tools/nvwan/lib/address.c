// SPDX-License-Identifier: GPL-2.0
/* Resolves host names, and parses, prints and compares IP addresses and address ranges. */
#include <arpa/inet.h>
#include <errno.h>
#include <ifaddrs.h>
#include <netdb.h>
#include <stdlib.h>
#include <string.h>

#include "lib/address.h"
#include "lib/units.h"

static int lookup(const char *name, uint16_t port, int flags, struct address_list *list)
{
	struct addrinfo hints = { .ai_socktype = SOCK_STREAM, .ai_flags = flags }, *found;
	int ret = getaddrinfo(name, NULL, &hints, &found);

	list->count = 0;
	if (ret)
		return ret;
	for (struct addrinfo *at = found; at && list->count < ADDRESSES_MAX; at = at->ai_next) {
		union address *address = &list->item[list->count++];

		memset(address, 0, sizeof(*address));
		memcpy(address, at->ai_addr, at->ai_addrlen);
		if (at->ai_family == AF_INET)
			address->v4.sin_port = htons(port);
		else
			address->v6.sin6_port = htons(port);
	}
	freeaddrinfo(found);
	return 0;
}

int address_resolve(const char *name, uint16_t port, struct address_list *list, struct error *err)
{
	size_t length = strlen(name);
	struct in_addr v4;
	char *bare;
	int ret;

	/* The resolver would take "10.1" for 10.0.0.1, and "010" for 8. */
	if (!name[strspn(name, "0123456789.")] && inet_pton(AF_INET, name, &v4) != 1)
		return error_usage(err, "'%s' is not a valid address", name);
	if (*name == '[' && name[length - 1] == ']')
		bare = must(strndup(name + 1, length - 2));
	else
		bare = xstrdup(name);
	ret = lookup(bare, port, 0, list);
	free(bare);
	if (ret)
		return error_set(err, -ENXIO, "cannot resolve '%s': %s", name, gai_strerror(ret));
	return 0;
}

const char *address_text(const union address *address, char text[ADDRESS_TEXT_MAX])
{
	if (getnameinfo(&address->any, sizeof(*address), text, ADDRESS_TEXT_MAX, NULL, 0,
			NI_NUMERICHOST))
		*text = '\0';
	return text;
}

bool address_is(const union address *address, const char *text)
{
	char ours[ADDRESS_TEXT_MAX], theirs[ADDRESS_TEXT_MAX];
	struct address_list list;

	return !lookup(text, 0, AI_NUMERICHOST, &list) &&
	       !strcmp(address_text(address, ours), address_text(list.item, theirs));
}

uint16_t address_port(const union address *address)
{
	return ntohs(address->any.sa_family == AF_INET ? address->v4.sin_port :
							 address->v6.sin6_port);
}

int prefix_parse(const char *what, const char *text, struct prefix *prefix, struct error *err)
{
	const char *slash = strchrnul(text, '/');
	char *address = must(strndup(text, slash - text));
	bool v6 = strchr(address, ':'), valid;
	uint64_t length = v6 ? 128 : 32;

	*prefix = (struct prefix){ .size = length / 8 };
	valid = inet_pton(v6 ? AF_INET6 : AF_INET, address, prefix->bytes) == 1;
	free(address);
	if (!valid || (*slash && units_parse(what, slash + 1, UNIT_COUNT, 0, length, &length, err)))
		return error_usage(err, "%s: '%.64s' is not an address range such as %s", what,
				   text, "192.0.2.0/24 or 2001:db8::/32");
	prefix->length = length;
	for (size_t bit = length; bit < 8 * prefix->size; bit++)
		prefix->bytes[bit / 8] &= ~(0x80 >> bit % 8);
	return 0;
}

bool prefix_has(const struct prefix *prefix, const union address *address)
{
	bool v4 = address->any.sa_family == AF_INET;
	const uint8_t *bytes = v4 ? (const void *)&address->v4.sin_addr :
				    (const void *)&address->v6.sin6_addr;
	bool has = prefix->size == (v4 ? sizeof(struct in_addr) : sizeof(struct in6_addr));

	for (size_t bit = 0; has && bit < prefix->length; bit++)
		has = !((bytes[bit / 8] ^ prefix->bytes[bit / 8]) & 0x80 >> bit % 8);
	return has;
}

static bool same_host(const union address *a, const union address *b)
{
	if (a->any.sa_family != b->any.sa_family)
		return false;
	if (a->any.sa_family == AF_INET)
		return a->v4.sin_addr.s_addr == b->v4.sin_addr.s_addr;
	return a->any.sa_family == AF_INET6 &&
	       IN6_ARE_ADDR_EQUAL(&a->v6.sin6_addr, &b->v6.sin6_addr);
}

void address_interface(const union address *address, char name[IF_NAMESIZE])
{
	struct ifaddrs *all;

	*name = '\0';
	if (getifaddrs(&all))
		return;
	for (const struct ifaddrs *at = all; at && !*name; at = at->ifa_next)
		if (at->ifa_addr && same_host(address, (const union address *)at->ifa_addr))
			str_copy(name, at->ifa_name, IF_NAMESIZE);
	freeifaddrs(all);
}
