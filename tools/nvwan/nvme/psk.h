/* SPDX-License-Identifier: GPL-2.0 */
#ifndef NVME_PSK_H
#define NVME_PSK_H

#include "lib/util.h"

#define KEY_SIZE		32
#define PSK_IDENTITY_MAX	512
/* How an identity starts. The host's and the subsystem's NQN follow, and then a digest. */
#define PSK_KIND		"NVMe1R01"

/* What a key's file holds. */
struct key {
	uint8_t bytes[KEY_SIZE];
};

/* What TLS takes. It is made from a key, for one host and one subsystem. */
struct psk {
	char identity[PSK_IDENTITY_MAX];	/* "" for none */
	uint8_t bytes[KEY_SIZE];
};

/* Before version 1.16, libnvme did not follow the standard. The two have different identities. */
enum psk_method { PSK_STANDARD, PSK_EARLY_LIBNVME, PSK_METHODS };

struct psk psk_derive(const struct key *key, const char *host, const char *nqn,
		      enum psk_method method);

#endif
