// SPDX-License-Identifier: GPL-2.0
/*
 * The nvwan-serve program, which "nvwan serve" executes. It starts the service's parts, and then
 * runs the main loop, which also handles the signals.
 */
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cmd/commands.h"
#include "export/lease.h"
#include "genl/target.h"
#include "lib/child.h"
#include "lib/module.h"
#include "nvme/fabric.h"
#include "serve/allow.h"
#include "serve/api.h"
#include "serve/followers.h"
#include "serve/jobs.h"
#include "serve/managed.h"
#include "serve/run.h"
#include "serve/users.h"

#define LOCK_DIR STORE_RUNTIME "/service"

struct server {
	const char *path;
	struct config initial;	/* the listeners keep these settings until a restart */
	bool tunes;
	pid_t tuner;
};

static int lock_instance(struct error *err)
{
	int ret = store_make_directory(LOCK_DIR, 0700), fd;

	if (ret)
		return error_sys(err, ret, "cannot make " LOCK_DIR);
	fd = open(LOCK_DIR, O_RDONLY | O_CLOEXEC);
	if (fd >= 0 && !flock(fd, LOCK_EX | LOCK_NB))
		return 0;
	if (errno == EWOULDBLOCK)
		return error_set(err, -EBUSY, "the service is already running");
	return error_sys(err, -errno, "cannot lock " LOCK_DIR);
}

static void log_warnings(struct error *err)
{
	for (size_t i = 0; i < err->warnings.count; i++)
		serve_log("warning: %s", err->warnings.item[i]);
	strlist_free(&err->warnings);
}

static void apply_config(struct server *server, const struct config *config)
{
	allow_configure(&config->service);
	users_configure(&config->service);
	managed_configure(config);
	followers_configure(config);
	server->tunes = !config->service.untuned;
}

static bool same_listeners(const struct service_config *a, const struct service_config *b)
{
	return !strcmp(a->socket ?: "", b->socket ?: "") && a->socket_group == b->socket_group &&
	       a->user_group == b->user_group && a->token_user == b->token_user &&
	       a->has_token_user == b->has_token_user &&
	       !memcmp(&a->listen, &b->listen, sizeof(a->listen)) &&
	       !strcmp(a->tls_key ?: "", b->tls_key ?: "") &&
	       !strcmp(a->tls_certificate ?: "", b->tls_certificate ?: "");
}

static void reload(struct server *server)
{
	struct error err = {};
	struct config config;

	if (config_read(server->path, &config, &err)) {
		serve_log("not reloaded, and nothing changed: %s", err.message);
	} else {
		if (config.service.token)
			http_set_token(config.service.token);
		if (!same_listeners(&server->initial.service, &config.service))
			error_warn(&err, "changes to socket, listen and TLS need a restart, %s",
				   "as do those to token-user and user-group");
		apply_config(server, &config);
		log_warnings(&err);
		serve_log("reloaded %s", server->path);
	}
	config_free(&config);
	error_free(&err);
}

static void supervise_tuner(struct server *server)
{
	if (server->tuner > 0 && waitpid(server->tuner, NULL, WNOHANG))
		server->tuner = 0;
	if (server->tuner > 0 && !server->tunes)
		kill(server->tuner, SIGKILL);
	if (server->tuner <= 0 && server->tunes)
		server->tuner = run_tune_follow();
}

/*
 * The default file may be missing, unless the service has made something for it. Otherwise a file
 * that was lost by mistake would remove all that it had asked for.
 */
static int read_initial_config(struct server *server, bool named, struct error *err)
{
	if (!named && access(server->path, F_OK) && errno == ENOENT && !item_list_has_configured())
		return 0;
	return config_read(server->path, &server->initial, err);
}

/* Returns only if the service cannot start. A NULL @path is the default file. */
static int serve_run(const char *path, struct error *err)
{
	static const struct timespec tick = { .tv_sec = 1 };
	/* This is static because other threads use it until the process exits. */
	static struct server server;
	sigset_t signals;
	int number, ret;

	server.path = path ?: CONFIG_DEFAULT;
	sigemptyset(&signals);
	sigaddset(&signals, SIGHUP);
	sigaddset(&signals, SIGINT);
	sigaddset(&signals, SIGTERM);
	sigprocmask(SIG_BLOCK, &signals, NULL);
	signal(SIGPIPE, SIG_IGN);
	/* As a container's first process, the service also inherits ended supervisors. */
	child_reap_automatically();
	ret = fabric_require_admin("serve", err) ?: lock_instance(err) ?: item_list_load(err) ?:
	      read_initial_config(&server, path, err) ?: module_load(NVWAN_FAMILY_NAME, err);
	if (ret)
		return ret;
	target_count_hosts(err);
	apply_config(&server, &server.initial);
	if (users_start(server.initial.service.user_group, err) ||
	    http_start(&server.initial.service, err))
		return err->code;
	log_warnings(err);
	serve_log("serving");

	do {
		managed_tick();
		jobs_tick();
		followers_tick();
		lease_sweep();
		supervise_tuner(&server);
		number = sigtimedwait(&signals, NULL, &tick);
		if (number == SIGHUP)
			reload(&server);
	} while (number != SIGINT && number != SIGTERM);
	/* All state is on disk at all times, and the commands under way finish by themselves. */
	serve_log("stopped: connections, exports and jobs go on");
	_exit(EXIT_SUCCESS);
}

static void describe_spec(struct out *out, const struct spec *spec)
{
	struct strlist words = spec_command_line(spec, SPEC_ADD);

	out_str(out, "name", spec_name(spec));
	out_str(out, "kind", spec->kind->name);
	out_num(out, "line", spec->line, UNIT_COUNT);
	out_json_only(out_strlist(out, "command", &words));
	strlist_free(&words);
}

static int check(const char *path, struct out *out, struct error *err)
{
	struct config config;
	int ret = config_read(path, &config, err);
	struct out *list = ret ? NULL : out_list(out, "sections");

	for (size_t i = 0; !ret && i < config.count; i++)
		describe_spec(out_record(list, NULL), &config.specs[i]);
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
	kind_init_all();
	return command_main((const struct command *[]){ &serve, NULL }, argc, argv);
}
