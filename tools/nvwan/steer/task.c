// SPDX-License-Identifier: GPL-2.0
/* Carries out steering's decisions. */
#include <fcntl.h>
#include <linux/nvme_ioctl.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "connect/lanes.h"
#include "connect/probe.h"
#include "lib/child.h"
#include "lib/sysfs.h"
#include "steer/task.h"

#define KEEP_ALIVE	0x18
#define POLL_INTERVAL	(10 * USEC_PER_MSEC)
#define STATE_TIMEOUT	(2 * USEC_PER_SEC)
/* At 10% loss each way, fewer than one rail in fifty passes them all. */
#define HEALTH_PROBES	10
/* A lost handshake is repeated after a second. */
#define PROBE_SLACK	(900 * USEC_PER_MSEC)
/* A busy host delays a command by up to this much. */
#define QUEUE_SLACK	(5 * USEC_PER_MSEC)

/* A task's state. What it has read of the connection holds while it has the lock. */
struct turn {
	struct connection conn;
	struct lane_list lanes;
	struct strlist added;
	struct error err;
	int lock;
};

/* Returns true in the new process, which must _exit(). */
static bool steer_task_fork(struct steer_task *task)
{
	pid_t child;

	steer_task_release(task);
	child = child_start_reporting((struct child_setup){ .unwatched = true }, &task->fd);
	task->running = child > 0;
	return !child;
}

static bool fork_unwatched(void)
{
	return !child_start(&(struct child_setup){ .unwatched = true });
}

bool steer_task_has_ended(struct steer_task *task)
{
	char byte;

	if (!task->running || read(task->fd, &byte, 1))
		return false;
	steer_task_release(task);
	return true;
}

void steer_task_release(struct steer_task *task)
{
	if (task->running)
		close(task->fd);
	task->running = false;
}

static void end_turn(struct turn *turn)
{
	if (turn->lock)
		connection_unlock(turn->lock);
	turn->lock = 0;
}

/* Lets whoever waits go first. Ends the process if the connection has gone. */
static void take_turn(struct turn *turn)
{
	end_turn(turn);
	turn->lock = connection_lock(turn->conn.nqn, &turn->err);
	if (turn->lock < 0 || connection_load(turn->conn.nqn, &turn->conn, &turn->err))
		_exit(1);
	lanes_list(&turn->conn, &turn->lanes);
}

static void converge(struct turn *turn)
{
	end_turn(turn);
	lanes_reconcile(turn->conn.nqn, true, -1, &turn->err);
}

static void end_task(struct turn *turn)
{
	end_turn(turn);
	_exit(!!lanes_settle(&turn->conn, &turn->added, &turn->err));
}

/*
 * An admin command shares the link with the data, but no connection. If it is
 * slow on every rail, the network is what queues, and a lane would only add the
 * stall of its own set-up.
 */
static bool network_is_full(struct turn *turn)
{
	bool asked[RAILS_MAX] = {}, full = false;

	for (size_t i = 0; i < turn->lanes.count; i++) {
		const struct lane_state *lane = &turn->lanes.item[i];
		uint64_t idle = turn->conn.rails[lane->rail].rtt, rtt;

		if (!lane->live || asked[lane->rail])
			continue;
		asked[lane->rail] = true;
		full = !controller_ping(lane->name, &rtt, &turn->err) &&
		       rtt > idle + idle / 2 + QUEUE_SLACK;
		if (!full)
			break;
	}
	return full;
}

void steer_task_resize(struct steer_task *task, const struct connection *conn, unsigned int lanes)
{
	struct turn turn = { .conn = *conn };

	if (!steer_task_fork(task))
		return;
	take_turn(&turn);
	turn.conn.lanes = lanes;
	if (!turn.conn.automatic || connection_save(&turn.conn, &turn.err))
		_exit(0);
	/* The search then finds that it got no lane, and goes back. */
	if (lanes <= turn.lanes.count || !network_is_full(&turn))
		converge(&turn);
	end_task(&turn);
}

void steer_task_catch_up(const struct connection *conn)
{
	struct error ignored = {};

	if (fork_unwatched())
		_exit(!!lanes_settle(conn, NULL, &ignored));
}

/*
 * When any command times out, the driver fails the lane's I/O over and starts
 * to reconnect. This brings that on within seconds, and only if the lane is dead.
 */
static void challenge_lane(const char *name, uint64_t rtt)
{
	struct nvme_admin_cmd command = {
		.opcode = KEEP_ALIVE,
		.timeout_ms = health_patience(rtt) / USEC_PER_MSEC,
	};

	if (fork_unwatched())
		_exit(!!ioctl(open(xasprintf("/dev/%s", name), O_RDONLY), NVME_IOCTL_ADMIN_CMD,
			      &command));
}

static bool is_listed(const char *name)
{
	struct controller ctrl;

	return controller_get(name, &ctrl);
}

/* The write returns only when the target has answered, or a minute later. */
static void write_until(const char *name, const char *file, bool (*unchanged)(const char *name))
{
	uint64_t deadline = monotonic_usec() + STATE_TIMEOUT;

	if (fork_unwatched())
		_exit(!!sysfs_write("1", CONTROLLER_DIR "/%s", name, file));
	while (unchanged(name) && monotonic_usec() < deadline)
		sleep_usec(POLL_INTERVAL);
}

/* A removal alone would wait for the lane's commands. A reset fails them over. */
static void evict(const struct lane_state *lane)
{
	if (lane->live)
		write_until(lane->name, "reset_controller", controller_is_live);
	write_until(lane->name, "delete_controller", is_listed);
}

static void leave_rail(struct turn *turn, size_t rail, const char *reason)
{
	bool other_works = false;

	take_turn(turn);
	for (size_t i = 0; i < turn->conn.rail_count; i++)
		other_works |= i != rail && lanes_live_on_rail(&turn->lanes, i);
	if (!other_works)
		return;
	str_copy(turn->conn.rails[rail].left, reason, RAIL_REASON_MAX);
	if (connection_save(&turn->conn, &turn->err))
		return;
	for (size_t i = 0; i < turn->lanes.count; i++)
		if (turn->lanes.item[i].rail == rail)
			evict(&turn->lanes.item[i]);
	converge(turn);
}

/* Where the count was set by hand, a fresh lane takes its place. */
static void drop_laggard(struct turn *turn, const char *name)
{
	const struct lane_state *laggard = NULL;
	bool other_works = false;

	take_turn(turn);
	for (size_t i = 0; i < turn->lanes.count; i++) {
		if (!strcmp(turn->lanes.item[i].name, name))
			laggard = &turn->lanes.item[i];
		else
			other_works |= turn->lanes.item[i].live;
	}
	if (!laggard || !other_works)
		return;
	if (turn->conn.automatic)
		turn->conn.lanes = turn->lanes.count - 1;
	if (connection_save(&turn->conn, &turn->err))
		return;
	evict(laggard);
	converge(turn);
}

/* Whether each of some handshakes succeeds; with @strict, at the first try. */
static bool rail_answers(const struct rail *rail, bool strict, struct error *err)
{
	typeof(probe_tcp) *probe = rail->transport->rdma ? probe_rdma : probe_tcp;
	bool routed = rail->source.any.sa_family == AF_UNSPEC;

	for (int i = 0; i < (strict ? HEALTH_PROBES : 1); i++) {
		uint64_t start = monotonic_usec(), rtt;

		if (probe(&rail->peer, routed ? NULL : &rail->source, &rtt, err) ||
		    (strict && monotonic_usec() - start > PROBE_SLACK + 2 * rtt))
			return false;
	}
	return true;
}

static unsigned int fair_share(const struct connection *conn)
{
	return conn->lanes / conn->rail_count ?: 1;
}

static void take_back(struct turn *turn, size_t rail, bool strict)
{
	if (!rail_answers(&turn->conn.rails[rail], strict, &turn->err))
		return;
	for (int step = 0; step < LANES_MAX; step++) {
		char name[CONTROLLER_NAME_MAX];
		bool full;

		take_turn(turn);
		if (rail >= turn->conn.rail_count)
			return;
		full = lanes_on_rail(&turn->lanes, rail) >= fair_share(&turn->conn);
		/* Making room first keeps within the limit on lanes. */
		if (!full && turn->lanes.count == LANES_MAX)
			lanes_drop_one(&turn->conn, &turn->lanes, &turn->err);
		if (!full && lanes_add(&turn->conn, rail, name, &turn->err))
			break;
		if (!full)
			strlist_add(&turn->added, name);
		*turn->conn.rails[rail].left = '\0';
		if (connection_save(&turn->conn, &turn->err) || full)
			break;
	}
	converge(turn);
}

void steer_task_remedy(struct steer_task *task, const struct connection *conn,
		       const struct lane_list *lanes, struct remedy remedy)
{
	struct turn turn = { .conn = *conn };

	if (!steer_task_fork(task))
		return;
	switch (remedy.kind) {
	case REMEDY_CHALLENGE:
		for (size_t i = 0; i < lanes->count; i++)
			if (lanes->item[i].rail == remedy.index && lanes->item[i].live)
				challenge_lane(lanes->item[i].name,
					       conn->rails[remedy.index].rtt);
		break;
	case REMEDY_LEAVE_LOSSY:
		leave_rail(&turn, remedy.index, "it loses many packets");
		break;
	case REMEDY_LEAVE_SLOW:
		leave_rail(&turn, remedy.index, "it holds up the other rails");
		break;
	case REMEDY_TAKE_BACK:
	case REMEDY_FALL_BACK:
		take_back(&turn, remedy.index, remedy.kind == REMEDY_TAKE_BACK);
		break;
	case REMEDY_DROP_LANE:
		drop_laggard(&turn, lanes->item[remedy.index].name);
		break;
	case REMEDY_NONE:
		break;
	}
	end_task(&turn);
}
