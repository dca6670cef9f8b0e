/* SPDX-License-Identifier: GPL-2.0 */
#ifndef NVME_KEYRING_H
#define NVME_KEYRING_H

#include "nvme/secret.h"

/*
 * A host's PSK is in no lasting keyring: it lives as long as a controller uses it. This gives its
 * serial number, which is valid until the calling thread ends or adds that PSK again.
 */
int keyring_lend(const struct psk *psk, int32_t *serial, struct error *err);
/* Reads back what was lent. Returns false for any other key. */
bool keyring_read(int32_t serial, struct psk *psk);

/* The rest is for a target, whose PSKs tlshd finds in the kernel's keyring. */

/*
 * Lets @key open @nqn to @host, beside any key that does so already. Where it adds a PSK, it
 * adds the identity to @added. @seconds is how long it is valid, and 0 is for ever.
 */
int keyring_grant(const struct key *key, const char *host, const char *nqn, unsigned int seconds,
		  struct strlist *added, struct error *err);
void keyring_undo(const struct strlist *added);
/* Revokes each key of that host but @kept, which may be NULL. Its connections end. */
void keyring_revoke(const char *host, const char *nqn, const struct key *kept);
/* These concern only the keys that keyring_grant() has added. */
void keyring_revoke_granted(const char *nqn);
void keyring_set_time(const char *nqn, unsigned int seconds);
bool keyring_has_granted(const char *host, const char *nqn);

#endif
