// SPDX-License-Identifier: GPL-2.0
/* The nvwan-serve program, which "nvwan serve" starts. */
#include "cmd/commands.h"
#include "serve/config.h"
#include "serve/serve.h"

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

static int run(void *given, struct out *out, struct error *err)
{
	const struct serve_args *args = given;

	if (args->check)
		return check(args->config ?: CONFIG_DEFAULT, out, err);
	return serve_run(args->config, err);
}

int main(int argc, char **argv)
{
	struct command serve = serve_command;

	serve.run = run;
	kinds_init();
	return command_main((const struct command *[]){ &serve, NULL }, argc, argv);
}
