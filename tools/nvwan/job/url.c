// SPDX-License-Identifier: GPL-2.0
/* URLs that name a remote namespace. */
#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "job/url.h"

/* The next one stands for all namespaces. */
#define NSID_MAX	0xfffffffeU

/* Each take_*() moves *@at past its part, and returns what is wrong or NULL. */

static const char *take_transport(const char **at, struct url *url)
{
	static const char *const schemes[] = { "nvme+tcp://", "nvme+rdma://" };

	for (size_t i = 0; i < ARRAY_SIZE(schemes); i++) {
		const char *name = strchr(schemes[i], '+') + 1;

		if (strncasecmp(*at, schemes[i], strlen(schemes[i])))
			continue;
		memcpy(url->transport, name, strcspn(name, ":"));
		*at += strlen(schemes[i]);
		return NULL;
	}
	return "it must start with nvme+tcp:// or nvme+rdma://";
}

static const char *take_text(const char **at, const char *ends, char *text, size_t size)
{
	for (; **at && !strchr(ends, **at); size--) {
		const char *from = *at;
		char hex[3] = "";

		if (size == 1)
			return "its host or NQN is too long";
		if (*from != '%') {
			*text++ = *(*at)++;
			continue;
		}
		if (isxdigit((unsigned char)from[1]) && isxdigit((unsigned char)from[2]))
			memcpy(hex, from + 1, 2);
		*text = strtoul(hex, NULL, 16);
		if (!*text++)
			return "% must start an escape from %01 to %FF, and is itself %25";
		*at += 3;
	}
	return NULL;
}

static bool take_char(const char **at, char wanted)
{
	if (**at != wanted)
		return false;
	(*at)++;
	return true;
}

/* 0 unless a number up to @max is all that stands before the next slash. */
static uint32_t take_number(const char **at, uint32_t max)
{
	uint64_t value = 0;

	while (isdigit((unsigned char)**at) && value <= max)
		value = value * 10 + *(*at)++ - '0';
	return value <= max && (!**at || **at == '/') ? value : 0;
}

static const char *take_host(const char **at, struct url *url)
{
	bool bracket = take_char(at, '[');
	const char *fault = take_text(at, bracket ? "]/" : ":/", url->host, sizeof(url->host));

	if (fault)
		return fault;
	if (bracket && !take_char(at, ']'))
		return "the bracket around its address is not closed";
	if (**at == ':' && (*at)[1 + strcspn(*at + 1, ":/")] == ':')
		return "an IPv6 address needs brackets, as in [2001:db8::2]";
	if (!*url->host)
		return "it has no host";
	if (strchr(url->host, '@'))
		return "it takes no user name: give a host NQN with -q";
	if (!take_char(at, ':'))
		return NULL;
	url->port = take_number(at, UINT16_MAX);
	return url->port ? NULL : "its port is not a number from 1 to 65535";
}

static const char *take_nqn(const char **at, struct url *url)
{
	const char *fault = NULL;

	if (take_char(at, '/'))
		fault = take_text(at, "/", url->nqn, sizeof(url->nqn));
	return fault ?: *url->nqn ? NULL : "/NQN must follow its host";
}

static const char *take_nsid(const char **at, struct url *url)
{
	if (!take_char(at, '/') || !**at)
		return NULL;
	url->nsid = take_number(at, NSID_MAX);
	if (!url->nsid)
		return "its NSID is not a number from 1 to 4294967294";
	take_char(at, '/');
	return **at ? "nothing may follow its NSID" : NULL;
}

bool is_url(const char *text)
{
	return !strncasecmp(text, "nvme", 4) && str_starts(text + strcspn(text, ":/"), "://");
}

bool url_parse_host(const char *text, struct url *url)
{
	*url = (struct url){};
	return !take_transport(&text, url) && !take_host(&text, url) && !text[strspn(text, "/")];
}

int url_parse(const char *text, struct url *url, struct error *err)
{
	const char *at = text, *fault;

	*url = (struct url){};
	if (strpbrk(text, "?#"))
		fault = "it takes no query or fragment: write ? as %3F and # as %23";
	else
		fault = take_transport(&at, url) ?: take_host(&at, url) ?:
			take_nqn(&at, url) ?: take_nsid(&at, url);
	return fault ? error_usage(err, "'%.600s' is not a valid URL: %s", text, fault) : 0;
}
