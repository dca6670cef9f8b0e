// SPDX-License-Identifier: GPL-2.0
/* Starts the jobs of clients, and resumes them. ticket.h tells how it knows which. */
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>
#include <uuid.h>

#include "job/supervisor.h"
#include "lib/sysfs.h"
#include "serve/allow.h"
#include "serve/jobs.h"
#include "serve/run.h"

#define TICKET_DIR	STORE_LASTING "/tickets"
#define TICKET_VERSION	1
#define DELAY_MAX	(15 * USEC_PER_SEC)

struct ticket {
	char *path;
	int fd;			/* holds the lock */
};

/* A new ticket is not yet locked. */
static pthread_mutex_t issuing = PTHREAD_MUTEX_INITIALIZER;
static atomic_uint waiting;

static bool is_torn(const struct ticket *ticket)
{
	struct stat st;

	return fstat(ticket->fd, &st) || !st.st_nlink;
}

static bool take(struct ticket *ticket)
{
	ticket->fd = open(ticket->path, O_RDONLY | O_CLOEXEC);
	return ticket->fd >= 0 && !flock(ticket->fd, LOCK_EX | LOCK_NB) && !is_torn(ticket);
}

/* The lock stays with the supervisor, if there is one. */
static void put(struct ticket *ticket)
{
	if (ticket->fd >= 0)
		close(ticket->fd);
	free(ticket->path);
	free(ticket);
}

static int issue(struct ticket *ticket, const struct order *order, struct error *err)
{
	struct json_object *root;
	char name[UUID_STR_LEN];
	uuid_t fresh;
	int ret = store_make_directory(TICKET_DIR, 0700);

	uuid_generate_random(fresh);
	uuid_unparse_lower(fresh, name);
	*ticket = (struct ticket){ .path = xasprintf(TICKET_DIR "/%s.json", name), .fd = -1 };
	if (!ret) {
		root = order_encode(order);
		store_put_number(root, "version", TICKET_VERSION);
		pthread_mutex_lock(&issuing);
		ret = store_write(ticket->path, root, true) ?: take(ticket) ? 0 : -errno;
		pthread_mutex_unlock(&issuing);
	}
	return ret ? error_sys(err, ret, "cannot note the job in " TICKET_DIR) : 0;
}

static int run(const struct ticket *ticket, const struct order *order, enum order_use use,
	       char **output, struct error *err)
{
	struct child child = { .resolved = true, .ticket = ticket->path, .ticket_fd = ticket->fd };
	struct order passed = {};

	/* A destination that is missing at a resume may lie on a file system not yet mounted. */
	if (!fence_pass(order, use == ORDER_ADD, &passed, err)) {
		child.words = order_words(&passed, use);
		child_run(&child, err);
	}
	*output = child.output;
	strlist_free(&child.words);
	order_free(&passed);
	return err->code;
}

int jobs_start(const struct order *order, char **output, struct error *err)
{
	struct ticket *ticket = xzalloc(sizeof(*ticket));
	int ret = issue(ticket, order, err) ?: run(ticket, order, ORDER_ADD, output, err);

	if (ret)
		ticket_tear(ticket->path);
	put(ticket);
	return ret;
}

/* Its devices, its peer and its file systems may each come late. */
static void resume(const struct ticket *ticket, const struct order *order)
{
	uint64_t deadline = monotonic_usec() + SUPERVISOR_OUTAGE_MAX, delay = USEC_PER_SEC;
	const char *kind = order->kind->name, *to = order_value(order, "destination");
	struct error err = {}, last = {};
	char *output;

	while (!is_torn(ticket)) {
		run(ticket, order, ORDER_RESUME, &output, &err);
		free(output);
		if (!err.code) {
			serve_log("%s to %s: resumed", kind, to);
			break;
		}
		/* The kernel may be at work on it for hours yet, without its supervisor. */
		if (err.code == -EBUSY)
			deadline = monotonic_usec() + SUPERVISOR_OUTAGE_MAX;
		if (err.usage || err.code == -ESTALE || monotonic_usec() > deadline) {
			serve_log("%s to %s: given up: %s", kind, to, err.message);
			ticket_tear(ticket->path);
			break;
		}
		if (strcmp(last.message, err.message))
			serve_log("%s to %s: not resumed yet: %s", kind, to, err.message);
		error_set(&last, err.code, "%s", err.message);
		error_free(&err);
		sleep_usec(delay);
		delay = MIN(2 * delay, DELAY_MAX);
	}
	error_free(&err);
}

static void *redeem(void *context)
{
	struct ticket *ticket = context;
	struct json_object *root = json_object_from_fd(ticket->fd);
	uint64_t version = store_number(root, "version");
	struct order order = {};
	bool sound = version == TICKET_VERSION && !order_decode(&order, root) && !order.kind->del;

	waiting++;
	if (sound)
		resume(ticket, &order);
	else
		serve_log("%s %s: left alone", ticket->path,
			  version > TICKET_VERSION ? "needs a newer nvwan" : "is damaged");
	/* Staying locked, it is not named again. */
	if (!sound)
		ticket->fd = -1;
	order_free(&order);
	json_object_put(root);
	put(ticket);
	waiting--;
	return NULL;
}

void jobs_tick(void)
{
	struct strlist names;

	pthread_mutex_lock(&issuing);
	names = sysfs_list(TICKET_DIR);
	for (size_t i = 0; i < names.count; i++) {
		const char *suffix = strrchr(names.item[i], '.');
		struct ticket *ticket;
		pthread_t thread;

		if (!suffix || strcmp(suffix, ".json"))
			continue;
		ticket = xzalloc(sizeof(*ticket));
		ticket->path = xasprintf(TICKET_DIR "/%s", names.item[i]);
		if (take(ticket) && !pthread_create(&thread, NULL, redeem, ticket))
			pthread_detach(thread);
		else
			put(ticket);
	}
	strlist_free(&names);
	pthread_mutex_unlock(&issuing);
}

unsigned int jobs_waiting(void)
{
	return waiting;
}
