// SPDX-License-Identifier: GPL-2.0
/*
 * Moves the bytes of a link to and from ssh. It also sends heartbeats, which are NUL bytes, and
 * closes a link that falls silent. So both ends notice an outage, however busy they are.
 */
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "lib/channel.h"
#include "lib/child.h"
#include "sync/link.h"
#include "sync/pump.h"

#define HEARTBEAT_MSEC	3000
#define SILENCE_USEC	(30 * USEC_PER_SEC)
/* For the last messages to reach the far end, before ssh is killed. */
#define LINGER_USEC	(5 * USEC_PER_SEC)
#define TICK_MSEC	100
#define BUFFER_SIZE	65536
#define ERRORS_SHOWN	400
/* This is all that the far end's shell sees. Any login shell can run it. */
#define FAR_COMMAND	"sh -c 'PATH=\"$PATH:/usr/local/sbin:/usr/sbin\"; exec nvwan peer'"

struct pump {
	int link, in, out;
	uint64_t linger;
	atomic_ullong closed_at;	/* when the link was closed; or 0 */
};

static void *send_thread(void *context)
{
	struct pump *pump = context;
	char bytes[BUFFER_SIZE];
	ssize_t got;

	do {
		*bytes = '\0';
		got = channel_can_read(pump->link, HEARTBEAT_MSEC) ?
		      read(pump->link, bytes, sizeof(bytes)) : 1;
		/* What the other end has sent is still to be read, even if it reads no more. */
		if (got > 0)
			channel_write(pump->out, bytes, got);
	} while (got > 0);
	shutdown(pump->out, SHUT_WR);
	pump->closed_at = monotonic_usec();
	return NULL;
}

static size_t drop_heartbeats(char *bytes, size_t size)
{
	size_t kept = 0;

	for (size_t i = 0; i < size; i++)
		if (bytes[i])
			bytes[kept++] = bytes[i];
	return kept;
}

/* With @patient, the first byte may take for ever. Returns whether it has ended in silence. */
static bool pump_run(struct pump *pump, bool patient)
{
	uint64_t heard_at = patient ? 0 : monotonic_usec();
	char bytes[BUFFER_SIZE];
	pthread_t thread;

	if (pthread_create(&thread, NULL, send_thread, pump))
		return false;
	while (!pump->closed_at ||
	       (heard_at && monotonic_usec() < pump->closed_at + pump->linger)) {
		ssize_t got;

		if (!channel_can_read(pump->in, TICK_MSEC)) {
			if (heard_at && monotonic_usec() > heard_at + SILENCE_USEC)
				return true;
			continue;
		}
		got = read(pump->in, bytes, sizeof(bytes));
		if (got <= 0)
			break;
		channel_write(pump->link, bytes, drop_heartbeats(bytes, got));
		heard_at = monotonic_usec();
	}
	return false;
}

void pump_answer(int link)
{
	static struct pump pump;

	signal(SIGPIPE, SIG_IGN);
	pump = (struct pump){ .link = link, .in = STDIN_FILENO, .out = STDOUT_FILENO };
	pump_run(&pump, false);
}

/* ssh stays in the user's process group, where it can ask for a password. */
static pid_t start_ssh(const char *rsh, const char *host, int stream, int errors)
{
	char *script = xasprintf("exec %s \"$@\"", rsh);
	pid_t ssh = fork();

	if (!ssh) {
		dup2(stream, STDIN_FILENO);
		dup2(stream, STDOUT_FILENO);
		dup2(errors, STDERR_FILENO);
		execl("/bin/sh", "sh", "-c", script, "sh", host, FAR_COMMAND, NULL);
		_exit(EXIT_FAILURE);
	}
	free(script);
	return ssh;
}

static int stop_ssh(pid_t ssh, bool at_once)
{
	int status = 0;

	for (int i = 0; !at_once && i < 1000 / TICK_MSEC; i++) {
		if (waitpid(ssh, &status, WNOHANG))
			return status;
		sleep_usec(TICK_MSEC * USEC_PER_MSEC);
	}
	kill(ssh, SIGTERM);
	return status;
}

static void tell_loss(int link, int status, int errors, bool silent)
{
	off_t size = lseek(errors, 0, SEEK_END);
	struct json_object *lost = link_message("lost");
	char said[ERRORS_SHOWN + 1] = "", *end = said;

	end += MAX(pread(errors, said, ERRORS_SHOWN, MAX(size - ERRORS_SHOWN, 0)), 0);
	for (char *at = said; at < end; at++)
		if (*at == '\r' || *at == '\n')
			*at = ' ';
	while (end > said && end[-1] == ' ')
		*--end = '\0';
	store_put_number(lost, "status", WIFEXITED(status) ? WEXITSTATUS(status) : 0);
	store_put_text(lost, "errors", silent ? "it was silent for 30 s" : said);
	link_send(&(struct link){ .fd = link }, lost);
}

static void run_session(int link, const char *rsh, const char *host, bool first)
{
	int stream[2], errors = memfd_create("errors", MFD_CLOEXEC);
	static struct pump pump;
	bool silent;
	pid_t ssh;

	signal(SIGCHLD, SIG_DFL);
	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, stream))
		return;
	ssh = start_ssh(rsh, host, stream[1], errors);
	if (ssh < 0)
		return;
	close(stream[1]);
	signal(SIGPIPE, SIG_IGN);
	pump = (struct pump){ link, stream[0], stream[0], LINGER_USEC, 0 };
	silent = pump_run(&pump, first);
	tell_loss(link, stop_ssh(ssh, silent), errors, silent);
}

/* A cancel must be able to end the job in order, so ssh too ignores the terminal's signals. */
void pump_dial(int requests, const char *rsh, const char *host)
{
	int null = open("/dev/null", O_RDWR | O_CLOEXEC), link;
	char byte;

	for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
		dup2(null, fd);
	signal(SIGINT, SIG_IGN);
	signal(SIGHUP, SIG_IGN);
	child_reap_automatically();
	for (bool first = true; channel_receive(requests, &byte, 1, &link, 1) > 0; first = false) {
		if (!fork()) {
			close(requests);
			run_session(link, rsh, host, first);
			_exit(EXIT_SUCCESS);
		}
		close(link);
	}
}
