// SPDX-License-Identifier: GPL-2.0
/* Reads DH-HMAC-CHAP secrets from files, and checks their format and checksum. */
#include <ctype.h>
#include <endian.h>
#include <errno.h>
#include <resolv.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <zlib.h>

#include "nvme/secret.h"

#define PREFIX		"DHHC-1:"
#define HEAD_LENGTH	(sizeof(PREFIX "00:") - 1)
#define FILE_MAX	4096

/*
 * Whether the text decodes to a key of 32, 48 or 64 bytes followed by its CRC. nvmet itself would
 * check that only when a host connects.
 */
static bool key_is_valid(const char *base64, size_t length)
{
	char *text = must(strndup(base64, length));
	uint8_t key[SECRET_MAX];
	uint32_t crc;
	int size = b64_pton(text, key, sizeof(key)) - sizeof(crc);

	free(text);
	if (size != 32 && size != 48 && size != 64)
		return false;
	memcpy(&crc, key + size, sizeof(crc));
	return le32toh(crc) == crc32(0, key, size);
}

/* Parses @length bytes at @text, which a NUL follows. Returns NULL, or what is wrong with them. */
static const char *secret_parse(char *text, size_t length, char secret[SECRET_MAX])
{
	char *end = text + length;

	if (str_starts(text, BYTE_ORDER_MARK))
		text += strlen(BYTE_ORDER_MARK);
	while (isspace((unsigned char)*text))
		text++;
	while (end > text && isspace((unsigned char)end[-1]))
		*--end = '\0';
	if (end == text)
		return "is empty";
	if (strlen(text) != (size_t)(end - text) || strlen(text) <= HEAD_LENGTH ||
	    !str_starts(text, PREFIX "0") || !strchr("0123", text[HEAD_LENGTH - 2]) ||
	    text[HEAD_LENGTH - 1] != ':')
		return "does not hold a secret as 'nvme gen-dhchap-key' prints it";
	if (end[-1] != ':' || strpbrk(text, " \t\n\v\f\r") ||
	    !key_is_valid(text + HEAD_LENGTH, end - text - HEAD_LENGTH - 1))
		return "holds a damaged secret, or more than one";
	str_copy(secret, text, SECRET_MAX);
	return NULL;
}

static int secret_read(const char *option, const char *path, char secret[SECRET_MAX],
		       struct error *err)
{
	char text[FILE_MAX + 1] = "";
	const char *fault;
	struct stat st;
	size_t length;
	FILE *file;
	int ret;

	if (strstr(path, PREFIX))
		return error_usage(err, "%s takes a file, as all users can see a command line",
				   option);
	file = fopen(path, "re");
	if (!file)
		return error_sys(err, -errno, "%s: cannot read %s", option, path);
	length = fread(text, 1, FILE_MAX, file);
	ret = ferror(file) ? error_sys(err, -errno, "%s: cannot read %s", option, path) : 0;
	if (!fstat(fileno(file), &st) && S_ISREG(st.st_mode) && st.st_mode & 0004)
		error_warn(err, "%s: every user can read %s", option, path);
	fclose(file);
	fault = ret ? NULL : secret_parse(text, length, secret);
	return fault ? error_set(err, -EINVAL, "%s: %s %s", option, path, fault) : ret;
}

int secrets_read(const struct secret_files *files, struct secrets *secrets, struct error *err)
{
	*secrets = (struct secrets){};
	if (!files->host)
		return files->ctrl ? error_usage(err, SECRET_CTRL_OPTION " needs %s as well",
						 SECRET_HOST_OPTION) : 0;
	if (secret_read(SECRET_HOST_OPTION, files->host, secrets->host, err) ||
	    (files->ctrl && secret_read(SECRET_CTRL_OPTION, files->ctrl, secrets->ctrl, err)))
		return err->code;
	if (!strcmp(secrets->host, secrets->ctrl))
		return error_set(err, -EINVAL, "the host's and the target's secret must differ");
	return 0;
}
