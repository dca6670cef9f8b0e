// SPDX-License-Identifier: GPL-2.0
/*
 * Defines the kinds of sections and requests: the commands that add and delete each, its keys, and
 * how to count the parts of it that exist.
 */
#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "cmd/commands.h"
#include "export/gateway.h"
#include "export/keeper.h"
#include "genl/profile.h"
#include "lib/sysfs.h"
#include "serve/kind.h"

static unsigned int profile_parts(const char *name, const char *as)
{
	struct profile_list profiles = {};
	struct error ignored = {};
	unsigned int parts = 0;

	/* A query would load the module again after somebody unloaded it, so check first. */
	if (sysfs_exists("/sys/module/" NVWAN_FAMILY_NAME))
		profile_list_get(&profiles, &ignored);
	for (size_t i = 0; i < profiles.count; i++)
		parts += !strcmp(profiles.item[i].name, name);
	free(profiles.item);
	error_free(&ignored);
	return parts;
}

static unsigned int export_parts(const char *nqn, const char *as)
{
	struct export export;
	unsigned int parts;

	if (!export_is_ours(nqn))
		return 0;
	export_get(nqn, &export);
	parts = 1 + export.allow_any + export.hosts.count + export.keyed.count + export.port_count;
	for (size_t i = 0; i < export.namespace_count; i++) {
		const struct export_namespace *ns = &export.namespaces[i];
		struct keeper_state keeper;

		if (ns->superseded)
			continue;
		parts += !(ns->view.relay && ns->view.lost);
		parts += keeper_look(&ns->generation, &keeper) && keeper.interval;
	}
	export_free(&export);
	return parts;
}

/* One controller is enough: the kernel reconnects it, and steering restores missing rails. */
static unsigned int connection_parts(const char *name, const char *as)
{
	struct controller_list ctrls = controller_list();
	bool found = false;

	for (size_t i = 0; i < ctrls.count; i++)
		found |= !strcmp(ctrls.item[i].nqn, name);
	free(ctrls.item);
	return found;
}

static unsigned int gateway_parts(const char *name, const char *as)
{
	char *exported = gateway_name(name, as);
	unsigned int parts = export_parts(exported, NULL);

	free(exported);
	return parts;
}

#define KIND(word, adding, removing, counting) \
	{ .name = word, .add = adding, .del = removing, .count_parts = counting }

struct kind profile_kind = KIND("profile", &profile_set_command, &profile_del_command,
				profile_parts);
struct kind export_kind = KIND("export", &export_add_command, &export_del_command, export_parts);
struct kind connection_kind = KIND("connection", &connect_command, &disconnect_command,
				   connection_parts);
struct kind gateway_kind = KIND("gateway", &gateway_add_command, &gateway_del_command,
				gateway_parts);
struct kind copy_kind = KIND("copy", &copy_command, NULL, NULL);
struct kind fetch_kind = KIND("fetch", &fetch_command, NULL, NULL);
struct kind sync_kind = KIND("sync", &sync_command, NULL, NULL);

static struct kind *const kinds[] = {
	&profile_kind, &export_kind, &connection_kind, &gateway_kind, &copy_kind, &fetch_kind,
	&sync_kind,
};

void kind_init_all(void)
{
	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++) {
		struct option_table *table = &kinds[i]->options;
		struct kind_key *key = kinds[i]->keys;

		options_gather(kinds[i]->add->options, table);
		for (struct option_row *row = table->rows; row < table->rows + table->count; row++)
			if (!(row->flags & OPTION_NO_KEY))
				*key++ = (struct kind_key){ option_key(row), row };
	}
}

static int fold(unsigned char letter)
{
	return letter == '-' ? '_' : tolower(letter);
}

bool kind_word_is(const char *word, const char *name)
{
	while (*word && fold(*word) == fold(*name)) {
		word++;
		name++;
	}
	return !*word && !*name;
}

const struct kind *kind_find(const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++)
		if (kind_word_is(name, kinds[i]->name))
			return kinds[i];
	return NULL;
}

/* A key may also be spelt as the name of its command-line option. */
const struct kind_key *kind_find_key(const struct kind *kind, const char *name)
{
	for (const struct kind_key *key = kind->keys; key->name; key++)
		if (kind_word_is(name, key->name) || kind_word_is(name, key->row->name))
			return key;
	return NULL;
}
