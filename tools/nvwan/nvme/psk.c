// SPDX-License-Identifier: GPL-2.0
/*
 * Derives a PSK and its identity as the NVMe/TCP specification says, with SHA-256. libnvme has
 * only one of the two methods in each version, and neither in Debian 12.
 */
#include <nettle/hmac.h>
#include <resolv.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "nvme/psk.h"

static void hmac(const uint8_t key[KEY_SIZE], const void *data, size_t size,
		 uint8_t digest[KEY_SIZE])
{
	struct hmac_sha256_ctx state;

	hmac_sha256_set_key(&state, KEY_SIZE, key);
	hmac_sha256_update(&state, size, data);
	hmac_sha256_digest(&state, KEY_SIZE, digest);
}

/* HKDF-Extract without a salt, and then the first block of TLS 1.3's HKDF-Expand-Label. */
static void derive(const uint8_t from[KEY_SIZE], const char *label, const char *context,
		   enum psk_method method, uint8_t to[KEY_SIZE])
{
	static const uint8_t no_salt[KEY_SIZE];
	uint8_t extracted[KEY_SIZE];
	char info[PSK_IDENTITY_MAX];
	int size;

	if (method == PSK_STANDARD)
		size = snprintf(info, sizeof(info), "%c%c%c%s%c%s\1", 0, KEY_SIZE,
				(int)strlen(label), label, (int)strlen(context), context);
	else
		size = snprintf(info, sizeof(info), "%c%c%s%s\1", KEY_SIZE, 0, label, context);
	hmac(no_salt, from, KEY_SIZE, extracted);
	hmac(extracted, info, size, to);
}

struct psk psk_derive(const struct key *key, const char *host, const char *nqn,
		      enum psk_method method)
{
	char *names = xasprintf("%s %s NVMe-over-Fabrics", host, nqn);
	char context[2 * KEY_SIZE] = "01 ", *digest = context + strlen(context);
	uint8_t retained[KEY_SIZE], sum[KEY_SIZE];
	struct psk psk;

	derive(key->bytes, "tls13 HostNQN", host, method, retained);
	hmac(retained, names, strlen(names), sum);
	b64_ntop(sum, sizeof(sum), digest, context + sizeof(context) - digest);
	derive(retained, "tls13 nvme-tls-psk", context, method, psk.bytes);
	snprintf(psk.identity, sizeof(psk.identity), PSK_KIND " %s %s %s", host, nqn, digest);
	free(names);
	return psk;
}
