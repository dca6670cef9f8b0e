// SPDX-License-Identifier: GPL-2.0
/* The routes of Documentation/openapi.yaml. An answer is the JSON of the command behind it. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "serve/allow.h"
#include "serve/api.h"
#include "serve/jobs.h"
#include "serve/managed.h"
#include "serve/run.h"

#define JSON_TYPE	"application/json"
#define METRICS_TYPE	"text/plain; version=0.0.4; charset=utf-8"
#define JSON_DEPTH	4

struct call {
	const struct api_request *request;
	const struct route *route;
	char *name;		/* what the route's '*' stood for; or NULL */
	char *output;
};

struct route {
	const char *method, *path;
	int (*serve)(struct call *call, struct error *err);
	const char *command;
	const struct kind *kind;
};

static char *print_json(struct out *out, const struct error *err)
{
	char *text = NULL;
	size_t size;
	FILE *file = must(open_memstream(&text, &size));

	out_print_json(out, err, file);
	fclose(file);
	out_free(out);
	return must(text);
}

static int run_words(struct call *call, bool text, struct error *err)
{
	char *command = xstrdup(call->route->command), *rest = command;
	struct child child = { .text = text };

	while (rest)
		strlist_add(&child.words, strsep(&rest, " "));
	if (call->name) {
		strlist_add(&child.words, "--");
		strlist_add(&child.words, call->name);
	}
	child_run(&child, err);
	call->output = child.output;
	strlist_free(&child.words);
	free(command);
	return err->code;
}

static int run(struct call *call, struct error *err)
{
	return run_words(call, false, err);
}

static int metrics(struct call *call, struct error *err)
{
	return run_words(call, true, err);
}

static int health(struct call *call, struct error *err)
{
	struct out *out = out_new();

	keep_describe(out);
	out_num(out, "jobs_to_resume", jobs_waiting(), UNIT_COUNT);
	call->output = print_json(out, err);
	return 0;
}

static struct json_object *parse_body(const struct api_request *request, struct error *err)
{
	struct json_tokener *tokener = must(json_tokener_new_ex(JSON_DEPTH));
	struct json_object *root;

	json_tokener_set_flags(tokener, JSON_TOKENER_STRICT | JSON_TOKENER_VALIDATE_UTF8);
	/* With its terminator, which tells the parser that no more will come. */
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

	if (!kind || kind->del)
		error_usage(err, "kind is copy or fetch");
	json_object_object_del(root, "kind");
	return kind;
}

static int create(struct call *call, struct error *err)
{
	struct json_object *root = parse_body(call->request, err);
	const struct kind *kind = call->route->kind;
	struct order order = {};

	if (!err->code && !kind)
		kind = take_job_kind(root, err);
	if (!err->code && !order_from_request(&order, kind, root, err) && !fence_admit(&order, err))
		(kind->del ? keep_request : jobs_start)(&order, &call->output, err);
	order_free(&order);
	json_object_put(root);
	return err->code;
}

static int refresh(struct call *call, struct error *err)
{
	return keep_refresh(call->route->kind, call->name, &call->output, err);
}

static int withdraw(struct call *call, struct error *err)
{
	return keep_withdraw(call->route->kind, call->name, &call->output, err);
}

static const struct route routes[] = {
	{ "GET", "/healthz", health, NULL, NULL },
	{ "GET", "/metrics", metrics, "stat --prometheus", NULL },
	{ "GET", "/v1/paths", run, "show", NULL },
	{ "GET", "/v1/profiles", run, "profile show", NULL },
	{ "POST", "/v1/profiles", create, NULL, &profile_kind },
	{ "DELETE", "/v1/profiles/*", withdraw, NULL, &profile_kind },
	{ "GET", "/v1/exports", run, "export show", NULL },
	{ "POST", "/v1/exports", create, NULL, &export_kind },
	{ "DELETE", "/v1/exports/*", withdraw, NULL, &export_kind },
	{ "POST", "/v1/exports/*/refresh", refresh, NULL, &export_kind },
	{ "GET", "/v1/connections", run, "connections", NULL },
	{ "POST", "/v1/connections", create, NULL, &connection_kind },
	{ "DELETE", "/v1/connections/*", withdraw, NULL, &connection_kind },
	{ "GET", "/v1/jobs", run, "job show", NULL },
	{ "POST", "/v1/jobs", create, NULL, NULL },
	{ "GET", "/v1/jobs/*", run, "job show", NULL },
	{ "POST", "/v1/jobs/*/pause", run, "job pause", NULL },
	{ "POST", "/v1/jobs/*/resume", run, "job resume", NULL },
	{ "POST", "/v1/jobs/*/cancel", run, "job cancel", NULL },
};

/* A '*' stands for one part of the path, which goes to *@name unless that is NULL. */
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

static unsigned int status_of(const struct error *err)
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

static void serve_route(const struct route *route, const struct api_request *request,
			struct api_reply *reply)
{
	struct call call = { .request = request, .route = route };
	struct error err = {};

	matches(route->path, request->path, &call.name);
	route->serve(&call, &err);
	reply->status = status_of(&err);
	reply->type = route->serve == metrics && !err.code ? METRICS_TYPE : JSON_TYPE;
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

	for (const struct route *route = routes; route < routes + ARRAY_SIZE(routes); route++) {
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
