// SPDX-License-Identifier: GPL-2.0
/* nvwan serve */
#include "cmd/commands.h"
#include "serve/config.h"
#include "serve/serve.h"

enum { OPTION_CHECK = ARGS_LONG_ONLY };

static void describe_order(struct out *out, const struct order *order)
{
	struct strlist words = order_words(order, ORDER_ADD);

	out_str(out, "name", order_name(order));
	out_str(out, "kind", order->kind->name);
	out_num(out, "line", order->line, UNIT_COUNT);
	out_json_only(out_strlist(out, "command", &words));
	strlist_free(&words);
}

static int check(const char *path, struct out *out, struct error *err)
{
	struct config config;
	int ret = config_read(path, &config, err);
	struct out *list = ret ? NULL : out_list(out, "sections");

	for (size_t i = 0; !ret && i < config.count; i++)
		describe_order(out_record(list, NULL), &config.orders[i]);
	config_free(&config);
	return ret;
}

static int serve_main(int argc, char **argv, struct out *out, struct error *err)
{
	static const struct option known[] = {
		{ "config", required_argument, NULL, 'c' },
		{ "check", no_argument, NULL, OPTION_CHECK },
		{}
	};
	const char *path = NULL;
	bool checks = false;
	int option, ret = 0;

	while (!ret && (option = args_next(argc, argv, known, err))) {
		if (option == OPTION_CHECK)
			checks = true;
		else
			ret = option == 'c' ? args_once("--config", &path, err) : option;
	}
	ret = ret ?: args_at_most(argc, argv, 0, err);
	return ret ?: checks ? check(path ?: CONFIG_DEFAULT, out, err) : serve_run(path, err);
}

const struct command serve_command = {
	.name = "serve",
	.synopsis = "[--config FILE] [--check]",
	.summary = "keep the node as a file describes it, and offer an HTTP API",
	.options =
	"  -c, --config FILE  the file (" CONFIG_DEFAULT ")\n"
	"      --check        only read it, and list its sections or its first error\n",
	.run = serve_main,
};
