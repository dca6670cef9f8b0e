/* SPDX-License-Identifier: GPL-2.0 */
#ifndef LIB_ADDRESS_H
#define LIB_ADDRESS_H

#include <net/if.h>
#include <netinet/in.h>

#include "lib/error.h"

#define ADDRESS_TEXT_MAX (INET6_ADDRSTRLEN + IF_NAMESIZE)
#define ADDRESSES_MAX 16

union address {
	struct sockaddr any;
	struct sockaddr_in v4;
	struct sockaddr_in6 v6;
};

struct address_list {
	union address item[ADDRESSES_MAX];
	size_t count;
};

/* An address, with or without brackets, or a host name. Gives at least one. */
int address_resolve(const char *name, uint16_t port, struct address_list *list, struct error *err);
/* Numeric, without the port, and the same for every spelling. Returns @text. */
const char *address_text(const union address *address, char text[ADDRESS_TEXT_MAX]);
/* Whether @text is a numeric spelling of @address. */
bool address_is(const union address *address, const char *text);
uint16_t address_port(const union address *address);
/* Gives the interface of this host that has the address, or "". */
void address_interface(const union address *address, char name[IF_NAMESIZE]);

struct prefix {
	uint8_t bytes[sizeof(struct in6_addr)];
	size_t size;		/* of the address: 4 or 16 */
	unsigned int length;	/* bits */
};

/* ADDRESS or ADDRESS/LENGTH. The bits past the length are cleared. */
int prefix_parse(const char *what, const char *text, struct prefix *prefix, struct error *err);
bool prefix_has(const struct prefix *prefix, const union address *address);

#endif
