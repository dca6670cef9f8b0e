// SPDX-License-Identifier: GPL-2.0
/* Reads and writes the files of keys and DH-HMAC-CHAP secrets, and checks their checksums. */
#include <ctype.h>
#include <endian.h>
#include <errno.h>
#include <fcntl.h>
#include <resolv.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <zlib.h>

#include "lib/caller.h"
#include "lib/file.h"
#include "lib/store.h"
#include "nvme/secret.h"

#define FILE_MAX	4096
#define HASH_LENGTH	(sizeof("01:") - 1)

/* The text is the prefix, the number of a hash, a colon, the bytes in base64, and a colon. */
struct format {
	const char *prefix;
	const char *hashes;	/* the last digits that the number may have */
	bool has_one_size;
	const char *unlike, *damaged;
};

static const struct format secret_format = {
	"DHHC-1:", "0123", false,
	"does not hold a secret as 'nvme gen-dhchap-key' prints it",
	"holds a damaged secret, or more than one",
};

/* Debian's tlshd cannot use SHA-384. */
static const struct format key_text_format = {
	"NVMeTLSkey-1:", "1", true,
	"does not hold a key as 'nvwan export add --key' or 'nvme gen-tls-key --hmac 1' makes it",
	"holds a damaged key, or more than one",
};

/*
 * Whether the text decodes to 32, 48 or 64 bytes followed by their CRC. nvmet itself would check
 * that only when a host connects.
 */
static bool decode(const struct format *format, const char *base64, size_t length,
		   uint8_t bytes[SECRET_MAX])
{
	char *text = must(strndup(base64, length));
	uint32_t crc;
	int size = b64_pton(text, bytes, SECRET_MAX) - sizeof(crc);

	free(text);
	if (size != KEY_SIZE && (format->has_one_size || (size != 48 && size != 64)))
		return false;
	memcpy(&crc, bytes + size, sizeof(crc));
	return le32toh(crc) == crc32(0, bytes, size);
}

/* Returns NULL, or what is wrong with the text. */
static const char *parse(const struct format *format, const char *text, uint8_t bytes[SECRET_MAX])
{
	size_t head = strlen(format->prefix) + HASH_LENGTH, length = strlen(text);
	const char *hash = text + strlen(format->prefix);

	if (length <= head || !str_starts(text, format->prefix) || hash[0] != '0' ||
	    !strchr(format->hashes, hash[1]) || hash[2] != ':')
		return format->unlike;
	if (text[length - 1] != ':' || strpbrk(text, " \t\n\v\f\r") ||
	    !decode(format, text + head, length - head - 1, bytes))
		return format->damaged;
	return NULL;
}

/* Takes the white space off @length bytes at @text, which a NUL follows, and parses them. */
static const char *parse_file(const struct format *format, char *text, size_t length,
			      char secret[SECRET_MAX])
{
	uint8_t bytes[SECRET_MAX];
	char *end = text + length;

	if (str_starts(text, BYTE_ORDER_MARK))
		text += strlen(BYTE_ORDER_MARK);
	while (isspace((unsigned char)*text))
		text++;
	while (end > text && isspace((unsigned char)end[-1]))
		*--end = '\0';
	if (end == text)
		return "is empty";
	if (strlen(text) != (size_t)(end - text))
		return format->unlike;
	str_copy(secret, text, SECRET_MAX);
	return parse(format, text, bytes);
}

/* A client of the API may name the files that the configuration allows, whoever owns them. */
static FILE *open_secret(const char *path)
{
	struct error ignored = {};
	struct user before;
	int fd, cause;

	if (!caller_is_user())
		return fopen(path, "re");
	if (user_enter(&caller_get()->user, &before, &ignored))
		return NULL;
	fd = operand_open(path, O_RDONLY | O_CLOEXEC, 0);
	cause = errno;
	user_leave(&before);
	errno = cause;
	return fd < 0 ? NULL : fdopen(fd, "r");
}

static int secret_read(const struct format *format, const char *option, const char *path,
		       char secret[SECRET_MAX], struct error *err)
{
	char text[FILE_MAX + 1] = "";
	const char *fault;
	struct stat st;
	size_t length;
	FILE *file;
	int ret;

	if (strstr(path, format->prefix))
		return error_usage(err, "%s takes a file, as all users can see a command line",
				   option);
	file = open_secret(path);
	if (!file)
		return error_sys(err, -errno, "%s: cannot read %s", option, path);
	length = fread(text, 1, FILE_MAX, file);
	ret = ferror(file) ? error_sys(err, -errno, "%s: cannot read %s", option, path) : 0;
	if (!fstat(fileno(file), &st) && S_ISREG(st.st_mode) && st.st_mode & 0004)
		error_warn(err, "%s: every user can read %s", option, path);
	fclose(file);
	fault = ret ? NULL : parse_file(format, text, length, secret);
	return fault ? error_set(err, -EINVAL, "%s: %s %s", option, path, fault) : ret;
}

int secrets_read(const struct secret_files *files, struct secrets *secrets, struct error *err)
{
	*secrets = (struct secrets){ .has_key = files->key };
	if (files->key && key_read(files->key, &secrets->key, err))
		return err->code;
	if (!files->host)
		return files->ctrl ? error_usage(err, SECRET_CTRL_OPTION " needs %s as well",
						 SECRET_HOST_OPTION) : 0;
	if (secret_read(&secret_format, SECRET_HOST_OPTION, files->host, secrets->host, err) ||
	    (files->ctrl &&
	     secret_read(&secret_format, SECRET_CTRL_OPTION, files->ctrl, secrets->ctrl, err)))
		return err->code;
	if (!strcmp(secrets->host, secrets->ctrl))
		return error_set(err, -EINVAL, "the host's and the target's secret must differ");
	return 0;
}

bool key_parse(const char *text, struct key *key)
{
	uint8_t bytes[SECRET_MAX];

	if (parse(&key_text_format, text, bytes))
		return false;
	memcpy(key->bytes, bytes, KEY_SIZE);
	return true;
}

int key_read(const char *path, struct key *key, struct error *err)
{
	char text[SECRET_MAX];
	int ret = secret_read(&key_text_format, "--key", path, text, err);

	if (!ret)
		key_parse(text, key);
	return ret;
}

struct key key_random(void)
{
	struct key key;

	if (getentropy(key.bytes, KEY_SIZE))
		abort();
	return key;
}

static void format_as(const struct format *format, const struct key *key, char text[SECRET_MAX])
{
	uint32_t crc = htole32(crc32(0, key->bytes, KEY_SIZE));
	uint8_t bytes[KEY_SIZE + sizeof(crc)];
	char base64[2 * KEY_SIZE];

	memcpy(mempcpy(bytes, key->bytes, KEY_SIZE), &crc, sizeof(crc));
	b64_ntop(bytes, sizeof(bytes), base64, sizeof(base64));
	snprintf(text, SECRET_MAX, "%s01:%s:", format->prefix, base64);
}

const char *key_format(const struct key *key, char text[SECRET_MAX])
{
	format_as(&key_text_format, key, text);
	return text;
}

void key_to_secret(const struct key *key, char secret[SECRET_MAX])
{
	format_as(&secret_format, key, secret);
}

/* The file has its name only once it is whole, and never replaces one that another command made. */
static int make_key_file(const char *path)
{
	char *temporary = xasprintf("%s.XXXXXX", path), text[SECRET_MAX];
	int fd = mkostemp(temporary, O_CLOEXEC), ret = 0;
	struct key key = key_random();

	if (fd < 0 || dprintf(fd, "%s\n", key_format(&key, text)) < 0 || fsync(fd) ||
	    (link(temporary, path) && errno != EEXIST))
		ret = -errno;
	if (fd >= 0) {
		unlink(temporary);
		close(fd);
	}
	free(temporary);
	return ret ?: store_sync_name(path);
}

int key_read_or_make(const char *path, struct key *key, struct error *err)
{
	bool missing = !strstr(path, key_text_format.prefix) && access(path, F_OK) &&
		       errno == ENOENT;
	int ret = missing ? make_key_file(path) : 0;

	return ret ? error_sys(err, ret, "--key: cannot make %s", path) : key_read(path, key, err);
}
