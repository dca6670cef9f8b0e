// SPDX-License-Identifier: GPL-2.0
/* Runs nvwan's commands in child processes, and collects their output and errors. */
#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "job/record.h"
#include "lib/caller.h"
#include "lib/child.h"
#include "lib/file.h"
#include "serve/run.h"

static pid_t start_tool(const struct child_setup *setup, char *const argv[], char *const envp[])
{
	char *program = child_program("nvwan");
	pid_t pid = child_start(setup);

	if (!pid) {
		execve(program, argv, envp);
		_exit(EXIT_FAILURE);
	}
	free(program);
	return pid;
}

pid_t run_tune_follow(void)
{
	static char *const argv[] = { "nvwan", "tune", "--follow", NULL };
	const struct child_setup setup = { .errors = STDERR_FILENO, .dies_with_parent = true };

	return start_tool(&setup, argv, environ);
}

/* Appends the NULL that execve() needs. */
static void terminate(struct strlist *list)
{
	array_append(&list->item, &list->count, sizeof(*list->item));
}

/* The user is looked up each time, so that a change of its groups counts. */
static void add_caller(struct strlist *envp, uid_t uid)
{
	static pthread_mutex_t database_lock = PTHREAD_MUTEX_INITIALIZER;
	char *text = xasprintf("%u", uid);
	struct caller caller = {};
	struct error ignored = {};

	pthread_mutex_lock(&database_lock);
	user_find(text, &caller.user, &ignored);
	pthread_mutex_unlock(&database_lock);
	free(text);
	caller.user.uid = uid;
	text = caller_encode(&caller);
	strlist_add(envp, text);
	user_free(&caller.user);
	free(text);
}

static int run_and_wait(const struct run *run, int out, int errors)
{
	const struct child_setup setup = { .out = out, .errors = errors, .passed = run->hold };
	char *record = xasprintf(JOB_NAME_VARIABLE "=%s", run->record ?: "");
	struct strlist argv = {}, envp = {};
	pid_t pid;

	strlist_add(&argv, "nvwan");
	if (!run->text)
		strlist_add(&argv, "-j");
	strlist_add_all(&argv, &run->words);
	if (run->resolved)
		strlist_add(&envp, OPERAND_RESOLVED "=1");
	if (run->caller)
		add_caller(&envp, run->caller);
	if (run->record)
		strlist_add(&envp, record);
	for (char **variable = environ; *variable; variable++)
		strlist_add(&envp, *variable);
	terminate(&argv);
	terminate(&envp);

	pid = start_tool(&setup, argv.item, envp.item);
	child_wait(pid);
	strlist_free(&envp);
	strlist_free(&argv);
	free(record);
	return pid < 0 ? pid : 0;
}

static char *read_whole(int fd)
{
	off_t size = lseek(fd, 0, SEEK_END);
	char *text = xzalloc(size > 0 ? size + 1 : 1);

	if (size > 0 && pread(fd, text, size, 0) != size)
		*text = '\0';
	return text;
}

/* Copies a command's warnings and error into @err. Returns false if @output is not JSON. */
static bool parse_result(const char *output, struct error *err)
{
	struct json_object *root = json_tokener_parse(output);
	struct json_object *warnings = json_object_object_get(root, "warnings");
	struct json_object *failure = json_object_object_get(root, "error");

	for (size_t i = 0; warnings && i < json_object_array_length(warnings); i++)
		error_warn(err, "%s",
			   json_object_get_string(json_object_array_get_idx(warnings, i)));
	if (failure) {
		error_set(err, -(int)store_number(failure, "errno"), "%s",
			  store_text(failure, "message"));
		err->usage = store_number(failure, "usage");
	}
	json_object_put(root);
	return root;
}

static void collect_output(struct run *run, int out, int errors, struct error *err)
{
	char *message;

	run->output = read_whole(out);
	if (run->text && *run->output)
		return;
	if (!run->text && parse_result(run->output, err))
		return;
	free(run->output);
	run->output = NULL;
	message = read_whole(errors);
	message[strcspn(message, "\n")] = '\0';
	error_set(err, -EIO, "'nvwan %s' ended with no answer%s%s", *run->words.item,
		  *message ? ": " : "", message);
	free(message);
}

int run_command(struct run *run, struct error *err)
{
	int out = memfd_create("output", MFD_CLOEXEC), errors = memfd_create("errors", MFD_CLOEXEC);
	int ret = out < 0 || errors < 0 ? -errno : run_and_wait(run, out, errors);

	if (ret)
		error_sys(err, ret, "cannot run 'nvwan %s'", *run->words.item);
	else
		collect_output(run, out, errors, err);
	if (out >= 0)
		close(out);
	if (errors >= 0)
		close(errors);
	return err->code;
}
