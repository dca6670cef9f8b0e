// SPDX-License-Identifier: GPL-2.0
/* Runs the commands that make, update, replace or remove one item, and records the result. */
#include <errno.h>
#include <stdlib.h>

#include "serve/allow.h"
#include "serve/item.h"
#include "serve/run.h"

bool change_is_needed(const struct change *change)
{
	const struct item_state *applied = &change->item->applied;

	return !applied->parts || applied->requested != change->requested ||
	       !spec_equals(&applied->spec, &change->wanted) ||
	       spec_count_parts(&applied->spec) < applied->parts ||
	       spec_export_is_overmounted(&applied->spec);
}

static int run_spec(struct change *change, const struct spec *spec, enum spec_use use,
		    struct error *err)
{
	struct run command = {
		.words = spec_command_line(spec, use),
		.resolved = change->requested,
		.caller = spec->owner,
	};

	run_command(&command, err);
	free(change->output);
	change->output = command.output;
	strlist_free(&command.words);
	return err->code;
}

static int remove_if_made(struct change *change, struct error *err)
{
	const struct item_state *applied = &change->item->applied;

	if (!applied->made || !spec_count_parts(&applied->spec))
		return 0;
	if (!run_spec(change, &applied->spec, SPEC_DEL, err))
		serve_log("%s %s: removed", change->item->kind->name, change->item->name);
	return err->code;
}

/* "export add" fails for a directory that it can read only in part, but still lists the export. */
static bool lists_exports(const char *output)
{
	struct json_object *root = json_tokener_parse(output ?: "");
	bool listed = json_object_object_get(root, "exports");

	json_object_put(root);
	return listed;
}

static int add(struct change *change, const struct spec *checked, struct error *err)
{
	struct item *item = change->item;
	struct item_state applied = {
		.spec = change->wanted,
		.requested = change->requested,
		.made = item->applied.made && spec_count_parts(&item->applied.spec),
	};
	bool absent = !spec_count_parts(&change->wanted);
	struct error saving = {};

	/*
	 * Ownership is recorded before the command runs, so that a service that is killed meanwhile
	 * still knows that it made the item.
	 */
	applied.made |= absent;
	if (absent && item_record(item, &applied, err))
		return err->code;
	change->done = !run_spec(change, checked, SPEC_ADD, err) || lists_exports(change->output);
	if (!change->done && !absent)
		return err->code;

	applied.made &= change->done;
	applied.parts = change->done ? spec_count_parts(&change->wanted) : 0;
	if (item_record(item, &applied, &saving))
		error_warn(err, "%s", saving.message);
	if (change->done)
		serve_log("%s %s: %s", item->kind->name, item->name, absent ? "made" : "updated");
	return err->code;
}

/* A host that is no longer there has been revoked by hand, or by an earlier attempt. */
static int revoke_host(const struct item *item, const char *host, struct error *err)
{
	const char *const words[] = { "export", "del", "-n", item->name, "--allow", host };
	struct run command = {};

	for (size_t i = 0; i < ARRAY_SIZE(words); i++)
		strlist_add(&command.words, words[i]);
	if (run_command(&command, err) == -ENOENT)
		error_clear(err);
	free(command.output);
	strlist_free(&command.words);
	return err->code;
}

/* Returns false, and does nothing, if the item must be removed first. */
static bool update(struct change *change, const struct spec *checked, struct error *err)
{
	struct strlist revoked;
	struct spec rest = {};
	bool possible;

	spec_copy(&rest, &change->item->applied.spec);
	revoked = spec_export_take_revoked(&rest, &change->wanted);
	possible = spec_can_update(&rest, &change->wanted);
	for (size_t i = 0; possible && !err->code && i < revoked.count; i++)
		revoke_host(change->item, revoked.item[i], err);
	if (possible && !err->code)
		add(change, checked, err);
	strlist_free(&revoked);
	spec_free(&rest);
	return possible;
}

static int replace(struct change *change, const struct spec *checked, struct error *err)
{
	const struct item_state *applied = &change->item->applied;

	/* While a client's export was away, somebody else may have taken its name. */
	if (change->requested && !applied->made && spec_count_parts(&change->wanted))
		return error_set(err, -EEXIST, "it was not made by the service: left alone");
	if (!spec_count_parts(&applied->spec))
		return add(change, checked, err);
	if (update(change, checked, err))
		return err->code;
	if (!applied->made)
		return error_set(err, -EEXIST, "it was there before the service: %s",
				 "delete it by hand to change more than its additions");
	/* Deleting an export forgets its --exclude and --user, so those are compared first. */
	return spec_export_check_replacement(&applied->spec, &change->wanted, err) ?:
	       remove_if_made(change, err) ?: add(change, checked, err);
}

int change_apply(struct change *change, struct error *err)
{
	static const struct item_state none;
	struct spec checked = {};
	int ret;

	if (!change->wanted.kind) {
		ret = remove_if_made(change, err) ?: item_record(change->item, &none, err);
		change->done = !ret;
		return ret;
	}
	if (!change->requested)
		return replace(change, &change->wanted, err);
	ret = allow_check_run(&change->wanted, false, &checked, err) ?:
	      replace(change, &checked, err);
	spec_free(&checked);
	return ret;
}
