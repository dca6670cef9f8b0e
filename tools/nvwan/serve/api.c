// SPDX-License-Identifier: GPL-2.0
/*
 * Answers the routes of Documentation/openapi.yaml. Most answers are the JSON that the route's
 * command printed.
 */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "serve/allow.h"
#include "serve/api.h"
#include "serve/followers.h"
#include "serve/jobs.h"
#include "serve/managed.h"
#include "serve/run.h"

#define JSON_TYPE	"application/json"
#define METRICS_TYPE	"text/plain; version=0.0.4; charset=utf-8"
#define JSON_DEPTH	4

struct api_call {
	const struct api_request *request;
	const struct api_route *route;
	char *name;		/* what the route's '*' stood for; or NULL */
	char *output;
};

struct api_route {
	const char *method, *path;
	int (*serve)(struct api_call *call, struct error *err);
	const char *command;
	const struct kind *kind;
};

static char *print_json(struct out *out, const struct error *err)
{
	char *text = out_format_json(out, err);

	out_free(out);
	return text;
}

static int run_route(struct api_call *call, bool text, struct error *err)
{
	char *words = xstrdup(call->route->command), *rest = words;
	struct run command = { .text = text, .caller = text ? 0 : call->request->caller };

	while (rest)
		strlist_add(&command.words, strsep(&rest, " "));
	if (call->name && strrchr(call->route->command, '\0')[-1] == '=') {
		char **option = &command.words.item[command.words.count - 1], *bare = *option;

		*option = xasprintf("%s%s", bare, call->name);
		free(bare);
	} else if (call->name) {
		strlist_add(&command.words, "--");
		strlist_add(&command.words, call->name);
	}
	run_command(&command, err);
	call->output = command.output;
	strlist_free(&command.words);
	free(words);
	return err->code;
}

static int handle_command(struct api_call *call, struct error *err)
{
	return run_route(call, false, err);
}

static int handle_metrics(struct api_call *call, struct error *err)
{
	return run_route(call, true, err);
}

static int handle_health(struct api_call *call, struct error *err)
{
	struct out *out = out_new();

	managed_describe(out);
	followers_describe(out);
	out_num(out, "jobs_to_resume", jobs_count_waiting(), UNIT_COUNT);
	call->output = print_json(out, err);
	return 0;
}

static struct json_object *parse_body(const struct api_request *request, struct error *err)
{
	struct json_tokener *tokener = must(json_tokener_new_ex(JSON_DEPTH));
	struct json_object *root;

	json_tokener_set_flags(tokener, JSON_TOKENER_STRICT | JSON_TOKENER_VALIDATE_UTF8);
	/* The length includes the NUL, which tells the parser that no more input follows. */
	root = json_tokener_parse_ex(tokener, request->body, request->size + 1);
	if (strlen(request->body) != request->size)
		error_usage(err, "the body is not JSON: it holds a NUL");
	else if (json_tokener_get_error(tokener) != json_tokener_success)
		error_usage(err, "the body is not JSON: %s at byte %zu",
			    json_tokener_error_desc(json_tokener_get_error(tokener)),
			    json_tokener_get_parse_end(tokener));
	else if (!json_object_is_type(root, json_type_object))
		error_usage(err, "the body is not a JSON object");
	json_tokener_free(tokener);
	return root;
}

static const struct kind *take_job_kind(struct json_object *root, struct error *err)
{
	bool given = json_object_object_get_ex(root, "kind", NULL);
	const struct kind *kind = given ? kind_find(store_text(root, "kind")) : &copy_kind;

	if (kind != &copy_kind && kind != &fetch_kind)
		error_usage(err, "kind is copy or fetch");
	json_object_object_del(root, "kind");
	return kind;
}

static int handle_create(struct api_call *call, struct error *err)
{
	struct json_object *root = parse_body(call->request, err);
	const struct kind *kind = call->route->kind;
	struct spec spec = {};

	if (!err->code && !kind)
		kind = take_job_kind(root, err);
	if (!err->code && !spec_from_request(&spec, kind, root, call->request->caller, err) &&
	    !allow_check_request(&spec, err)) {
		if (kind_is_job(kind))
			jobs_start(&spec, &call->output, err);
		else
			managed_create(&spec, &call->output, err);
	}
	spec_free(&spec);
	json_object_put(root);
	return err->code;
}

static int handle_refresh(struct api_call *call, struct error *err)
{
	return managed_refresh(call->route->kind, call->name, call->request->caller, &call->output,
			       err);
}

static int handle_delete(struct api_call *call, struct error *err)
{
	return managed_delete(call->route->kind, call->name, call->request->caller, &call->output,
			      err);
}

static const struct api_route routes[] = {
	{ "GET", "/healthz", handle_health, NULL, NULL },
	{ "GET", "/metrics", handle_metrics, "stat --prometheus", NULL },
	{ "GET", "/v1/paths", handle_command, "show", NULL },
	{ "GET", "/v1/profiles", handle_command, "profile show", NULL },
	{ "POST", "/v1/profiles", handle_create, NULL, &profile_kind },
	{ "DELETE", "/v1/profiles/*", handle_delete, NULL, &profile_kind },
	{ "GET", "/v1/exports", handle_command, "export show", NULL },
	{ "POST", "/v1/exports", handle_create, NULL, &export_kind },
	{ "DELETE", "/v1/exports/*", handle_delete, NULL, &export_kind },
	{ "POST", "/v1/exports/*/refresh", handle_refresh, NULL, &export_kind },
	{ "GET", "/v1/connections", handle_command, "connections", NULL },
	{ "POST", "/v1/connections", handle_create, NULL, &connection_kind },
	{ "DELETE", "/v1/connections/*", handle_delete, NULL, &connection_kind },
	{ "GET", "/v1/jobs", handle_command, "job show", NULL },
	{ "POST", "/v1/jobs", handle_create, NULL, NULL },
	{ "GET", "/v1/jobs/*", handle_command, "job show", NULL },
	{ "POST", "/v1/jobs/*/pause", handle_command, "job pause", NULL },
	{ "POST", "/v1/jobs/*/resume", handle_command, "job resume", NULL },
	{ "POST", "/v1/jobs/*/cancel", handle_command, "job cancel", NULL },
	{ "GET", "/v1/history", handle_command, "log --last=1000", NULL },
	{ "GET", "/v1/history/*", handle_command, "log --last=1000 --label=", NULL },
};

/* A '*' in @pattern matches one component of @path. If @name is given, it gets a copy of that. */
static bool matches(const char *pattern, const char *path, char **name)
{
	size_t head = strcspn(pattern, "*"), length;

	if (!pattern[head])
		return !strcmp(pattern, path);
	if (strncmp(pattern, path, head))
		return false;
	length = strcspn(path + head, "/");
	if (!length || strcmp(pattern + head + 1, path + head + length))
		return false;
	if (name)
		*name = must(strndup(path + head, length));
	return true;
}

static unsigned int http_status(const struct error *err)
{
	switch (-err->code) {
	case 0:
		return 200;
	case EINVAL: case ERANGE: case EISDIR: case ENOTDIR: case ENOTBLK: case ENAMETOOLONG:
		return 400;
	case EACCES: case EPERM: case ELOOP:
		return 403;
	case ENOENT: case ESRCH: case ENODEV:
		return 404;
	case EEXIST: case EBUSY: case EALREADY: case ESTALE: case EROFS: case ENOSPC:
	case EREMOTEIO:
		return 409;
	case ECONNREFUSED: case ECONNRESET: case ETIMEDOUT: case EHOSTUNREACH: case ENETUNREACH:
		return 502;
	default:
		return 500;
	}
}

void api_refuse(struct api_reply *reply, unsigned int status, int code, const char *why)
{
	struct error err = {};

	error_set(&err, code, "%s", why);
	reply->status = status;
	reply->type = JSON_TYPE;
	reply->body = print_json(out_new(), &err);
}

static void serve_route(const struct api_route *route, const struct api_request *request,
			struct api_reply *reply)
{
	struct api_call call = { .request = request, .route = route };
	struct error err = {};

	matches(route->path, request->path, &call.name);
	route->serve(&call, &err);
	reply->status = http_status(&err);
	reply->type = route->serve == handle_metrics && !err.code ? METRICS_TYPE : JSON_TYPE;
	reply->body = call.output ?: print_json(out_new(), &err);
	if (strcmp(route->method, "GET"))
		serve_log("%s %s: %u%s%s", route->method, request->path, reply->status,
			  err.code ? ": " : "", err.message);
	error_free(&err);
	free(call.name);
}

void api_serve(const struct api_request *request, struct api_reply *reply)
{
	const char *method = strcmp(request->method, "HEAD") ? request->method : "GET";
	char allow[sizeof(reply->allow)] = "", *end = allow;

	for (const struct api_route *route = routes; route < routes + ARRAY_SIZE(routes); route++) {
		if (!matches(route->path, request->path, NULL))
			continue;
		if (!strcmp(route->method, method)) {
			serve_route(route, request, reply);
			return;
		}
		end = stpcpy(stpcpy(end, *allow ? ", " : ""), route->method);
	}
	str_copy(reply->allow, allow, sizeof(reply->allow));
	if (*allow)
		api_refuse(reply, 405, -EOPNOTSUPP, "the path does not take this method");
	else
		api_refuse(reply, 404, -ENOENT, "there is no such path");
}
