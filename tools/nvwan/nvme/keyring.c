// SPDX-License-Identifier: GPL-2.0
/* Keeps PSKs in the kernel, where tlshd reads them. */
#include <errno.h>
#include <keyutils.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "nvme/fabric.h"
#include "nvme/keyring.h"

#define TYPE		"psk"
/* A key has no place for a note, so these permissions are also how nvwan knows its own. */
#define GRANTED		(KEY_POS_ALL | KEY_USR_VIEW | KEY_USR_SETATTR)
#define LENT		(KEY_POS_ALL | KEY_USR_VIEW | KEY_USR_READ)

struct entry {
	key_serial_t serial;
	key_perm_t permissions;
	char identity[PSK_IDENTITY_MAX];
	char host[NQN_MAX + 1], nqn[NQN_MAX + 1];
};

struct entries {
	struct entry *item;
	size_t count;
};

static bool describe(key_serial_t serial, struct entry *entry)
{
	char *text = NULL;
	bool valid;

	*entry = (struct entry){ .serial = serial };
	valid = keyctl_describe_alloc(serial, &text) > 0 &&
		sscanf(text, TYPE ";%*d;%*d;%x;%511[^\n]", &entry->permissions,
		       entry->identity) == 2 &&
		sscanf(entry->identity, "%*s %222s %222s", entry->host, entry->nqn) == 2;
	free(text);
	return valid;
}

static key_serial_t add(const struct psk *psk, key_serial_t keyring, key_perm_t permissions)
{
	key_serial_t serial = add_key(TYPE, psk->identity, psk->bytes, KEY_SIZE, keyring);

	return serial < 0 || keyctl_setperm(serial, permissions) ? -errno : serial;
}

int keyring_lend(const struct psk *psk, int32_t *serial, struct error *err)
{
	*serial = add(psk, KEY_SPEC_THREAD_KEYRING, LENT);
	return *serial < 0 ? error_sys(err, *serial, "cannot give the key to the kernel") : 0;
}

bool keyring_read(int32_t serial, struct psk *psk)
{
	struct entry entry;

	return describe(serial, &entry) && entry.permissions == LENT &&
	       keyctl_read(serial, (char *)psk->bytes, KEY_SIZE) == KEY_SIZE &&
	       str_copy(psk->identity, entry.identity, sizeof(psk->identity));
}

/* Linking the keyring makes this thread the possessor of its keys. */
static key_serial_t open_keyring(void)
{
	key_serial_t keyring = find_key_by_type_and_desc("keyring", ".nvme", 0);

	return keyring < 0 || keyctl_link(keyring, KEY_SPEC_THREAD_KEYRING) ? -errno : keyring;
}

/* A key that has expired no longer tells whose it was, and the kernel would keep it for minutes. */
static struct entries list_keys(const char *host, const char *nqn)
{
	key_serial_t keyring = open_keyring(), *serials = NULL;
	long size = keyring < 0 ? 0 : keyctl_read_alloc(keyring, (void **)&serials);
	struct entries found = {};
	struct entry entry;

	for (long i = 0; i < size / (long)sizeof(*serials); i++) {
		errno = 0;
		if (!describe(serials[i], &entry)) {
			if (errno == EKEYEXPIRED)
				keyctl_unlink(serials[i], keyring);
		} else if ((!host || !strcmp(entry.host, host)) &&
			   (!nqn || !strcmp(entry.nqn, nqn))) {
			*(struct entry *)array_append(&found.item, &found.count,
						      sizeof(entry)) = entry;
		}
	}
	free(serials);
	return found;
}

static key_serial_t find_identity(const struct entries *keys, const char *identity)
{
	for (size_t i = 0; i < keys->count; i++)
		if (!strcmp(keys->item[i].identity, identity))
			return keys->item[i].serial;
	return 0;
}

/* One that is there stays, because connections hold that very key, and must end with it. */
int keyring_grant(const struct key *key, const char *host, const char *nqn, unsigned int seconds,
		  struct strlist *added, struct error *err)
{
	struct entries keys = list_keys(host, nqn);
	key_serial_t keyring = open_keyring(), serial = keyring;

	for (int method = 0; serial > 0 && method < PSK_METHODS; method++) {
		struct psk psk = psk_derive(key, host, nqn, method);

		serial = find_identity(&keys, psk.identity);
		if (serial) {
			keyctl_setperm(serial, GRANTED);
			continue;
		}
		serial = add(&psk, keyring, GRANTED);
		strlist_add(added, psk.identity);
		if (serial > 0 && keyctl_set_timeout(serial, seconds))
			serial = -errno;
	}
	free(keys.item);
	return serial < 0 ? error_sys(err, serial, "cannot add the key to the .nvme keyring") : 0;
}

void keyring_undo(const struct strlist *added)
{
	struct entries keys = added->count ? list_keys(NULL, NULL) : (struct entries){};

	for (size_t i = 0; i < keys.count; i++)
		if (strlist_has(added, keys.item[i].identity))
			keyctl_invalidate(keys.item[i].serial);
	free(keys.item);
}

void keyring_revoke(const char *host, const char *nqn, const struct key *kept)
{
	struct entries keys = list_keys(host, nqn);
	struct strlist identities = {};

	for (int method = 0; kept && method < PSK_METHODS; method++) {
		struct psk psk = psk_derive(kept, host, nqn, method);

		strlist_add(&identities, psk.identity);
	}
	for (size_t i = 0; i < keys.count; i++)
		if (!strlist_has(&identities, keys.item[i].identity))
			keyctl_invalidate(keys.item[i].serial);
	strlist_free(&identities);
	free(keys.item);
}

static struct entries list_granted(const char *host, const char *nqn)
{
	struct entries keys = list_keys(host, nqn);

	for (size_t i = keys.count; i--;)
		if (keys.item[i].permissions != GRANTED)
			keys.item[i] = keys.item[--keys.count];
	return keys;
}

void keyring_revoke_granted(const char *nqn)
{
	struct entries keys = list_granted(NULL, nqn);

	for (size_t i = 0; i < keys.count; i++)
		keyctl_invalidate(keys.item[i].serial);
	free(keys.item);
}

void keyring_set_time(const char *nqn, unsigned int seconds)
{
	struct entries keys = list_granted(NULL, nqn);

	for (size_t i = 0; i < keys.count; i++)
		keyctl_set_timeout(keys.item[i].serial, seconds);
	free(keys.item);
}

bool keyring_has_granted(const char *host, const char *nqn)
{
	struct entries keys = list_granted(host, nqn);

	free(keys.item);
	return keys.count;
}
