// SPDX-License-Identifier: GPL-2.0
/*
 * A lab guest's init: serves the requests of agent.py over a virtio port.
 * Every request runs in a child, so one that blocks holds up no other.
 */
#define _GNU_SOURCE
#include <err.h>
#include <fcntl.h>
#include <poll.h>
#include <sched.h>
#include <signal.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include "boot.h"

#define MAX_JOBS	256
#define CHUNK		32768

enum op {
	/* Requests. The body is "netns\0argument\0data". */
	OP_RUN,
	OP_READ,
	OP_WRITE,
	OP_SIGNAL,
	/* Replies */
	OP_STDOUT,
	OP_STDERR,
	OP_EXIT,
	OP_READY,
};

struct header {
	uint32_t id;
	uint32_t op;
	uint32_t len;
};

struct request {
	enum op op;
	const char *netns;
	const char *arg;
	const char *data;
	size_t len;
};

/* A slot is free once its child is reaped and both pipes have closed. */
struct job {
	uint32_t id;
	pid_t pid;
	int pipe[2];	/* stdout and stderr, 0 when closed */
};

static struct job jobs[MAX_JOBS];
static int port;

static void write_all(int fd, const void *buf, size_t len, const char *name)
{
	while (len) {
		ssize_t n = write(fd, buf, len);

		if (n < 0)
			err(1, "%s", name);
		buf += n;
		len -= n;
	}
}

static void port_read(void *buf, size_t len)
{
	while (len) {
		ssize_t n = read(port, buf, len);

		if (n <= 0)
			errx(1, "the runner has gone");
		buf += n;
		len -= n;
	}
}

static void reply(uint32_t id, enum op op, const void *data, size_t len)
{
	static struct {
		struct header header;
		char body[CHUNK];
	} frame;

	frame.header = (struct header){ id, op, len };
	memcpy(frame.body, data, len);
	write_all(port, &frame, sizeof(frame.header) + len, "port");
}

static int must_open(const char *path, int flags)
{
	int fd = open(path, flags | O_CLOEXEC, 0644);

	if (fd < 0)
		err(1, "%s", path);
	return fd;
}

static void child_run(const struct request *req)
{
	int input = memfd_create("stdin", MFD_CLOEXEC);

	write_all(input, req->data, req->len, "stdin");
	lseek(input, 0, SEEK_SET);
	dup2(input, STDIN_FILENO);
	execlp("sh", "sh", "-ec", req->arg, NULL);
	err(127, "sh");
}

static void child_read(const char *path)
{
	int fd = must_open(path, O_RDONLY);
	char buf[CHUNK];
	ssize_t n;

	while ((n = read(fd, buf, sizeof(buf))) > 0)
		write_all(STDOUT_FILENO, buf, n, "stdout");
	if (n < 0)
		err(1, "%s", path);
}

static void child(const struct request *req)
{
	sigset_t none;

	close(port);
	sigemptyset(&none);
	sigprocmask(SIG_SETMASK, &none, NULL);
	setsid();
	if (*req->netns && setns(must_open(req->netns, O_RDONLY), CLONE_NEWNET))
		err(1, "%s", req->netns);

	if (req->op == OP_RUN)
		child_run(req);
	else if (req->op == OP_READ)
		child_read(req->arg);
	else
		write_all(must_open(req->arg, O_WRONLY | O_CREAT | O_TRUNC),
			  req->data, req->len, req->arg);
	_exit(0);
}

static void job_start(uint32_t id, const struct request *req)
{
	struct job *job = jobs;
	int out[2], error[2];

	while (job->pid || job->pipe[0] || job->pipe[1])
		if (++job == jobs + MAX_JOBS)
			errx(1, "more than %d commands at once", MAX_JOBS);
	if (pipe2(out, O_CLOEXEC) || pipe2(error, O_CLOEXEC))
		err(1, "pipe");

	*job = (struct job){ id, fork(), { out[0], error[0] } };
	if (job->pid < 0)
		err(1, "fork");
	if (!job->pid) {
		dup2(out[1], STDOUT_FILENO);
		dup2(error[1], STDERR_FILENO);
		child(req);
	}
	close(out[1]);
	close(error[1]);
	fcntl(out[0], F_SETFL, O_NONBLOCK);
	fcntl(error[0], F_SETFL, O_NONBLOCK);
}

static void job_signal(uint32_t id, int sig)
{
	/* The group does not exist until the child has called setsid(). */
	for (struct job *job = jobs; job < jobs + MAX_JOBS; job++)
		if (job->pid && job->id == id && kill(-job->pid, sig))
			kill(job->pid, sig);
}

/* Forwards at most a full pipe, so that a chatty command starves no other. */
static void job_forward(struct job *job, int stream)
{
	char buf[CHUNK];

	for (int i = 0; i < 2 && job->pipe[stream]; i++) {
		ssize_t n = read(job->pipe[stream], buf, sizeof(buf));

		if (n < 0)
			return;
		if (n) {
			reply(job->id, OP_STDOUT + stream, buf, n);
		} else {
			close(job->pipe[stream]);
			job->pipe[stream] = 0;
		}
	}
}

static void job_finish(struct job *job, int status)
{
	int32_t code = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);

	job_forward(job, 0);
	job_forward(job, 1);
	reply(job->id, OP_EXIT, &code, sizeof(code));
	job->pid = 0;
}

static void reap(int signals)
{
	struct signalfd_siginfo info;
	int status;
	pid_t pid;

	if (read(signals, &info, sizeof(info)) < 0)
		err(1, "signalfd");
	while ((pid = waitpid(-1, &status, WNOHANG)) > 0)
		for (struct job *job = jobs; job < jobs + MAX_JOBS; job++)
			if (job->pid == pid)
				job_finish(job, status);
}

static void serve_request(void)
{
	struct header header;
	struct request req;
	char *body;

	port_read(&header, sizeof(header));
	body = malloc(header.len);
	if (!body)
		err(1, "request");
	port_read(body, header.len);

	req.op = header.op;
	req.netns = body;
	req.arg = strchr(req.netns, 0) + 1;
	req.data = strchr(req.arg, 0) + 1;
	req.len = body + header.len - req.data;
	if (req.op == OP_SIGNAL)
		job_signal(header.id, atoi(req.arg));
	else
		job_start(header.id, &req);
	free(body);
}

static void serve(int signals)
{
	struct pollfd fds[2 + 2 * MAX_JOBS] = { { port, POLLIN }, { signals, POLLIN } };
	int owner[2 + 2 * MAX_JOBS];
	int n = 2;

	for (int i = 0; i < 2 * MAX_JOBS; i++) {
		if (!jobs[i / 2].pipe[i % 2])
			continue;
		owner[n] = i;
		fds[n++] = (struct pollfd){ jobs[i / 2].pipe[i % 2], POLLIN };
	}
	if (poll(fds, n, -1) < 0)
		return;

	for (int i = 2; i < n; i++)
		if (fds[i].revents)
			job_forward(&jobs[owner[i] / 2], owner[i] % 2);
	if (fds[1].revents)
		reap(signals);
	if (fds[0].revents)
		serve_request();
}

int main(void)
{
	sigset_t mask;
	int signals;

	port = boot();
	sigemptyset(&mask);
	sigaddset(&mask, SIGCHLD);
	sigprocmask(SIG_BLOCK, &mask, NULL);
	signals = signalfd(-1, &mask, SFD_CLOEXEC);

	reply(0, OP_READY, "", 0);
	for (;;)
		serve(signals);
}
