/* SPDX-License-Identifier: GPL-2.0 */
/* Every address is kept as IPv6, with IPv4 mapped into it. */
#ifndef _NVWAN_ADDRESS_H
#define _NVWAN_ADDRESS_H

#include <net/ipv6.h>

#define NVWAN_V4_MAPPED_BITS 96

/* Points *@bytes at the address in its IPv4 or IPv6 form, and returns its length, 4 or 16. */
static inline int nvwan_address_bytes(const struct in6_addr *address, const void **bytes)
{
	if (ipv6_addr_v4mapped(address)) {
		*bytes = &address->s6_addr32[3];
		return sizeof(struct in_addr);
	}
	*bytes = address;
	return sizeof(*address);
}

#endif
