// SPDX-License-Identifier: GPL-2.0
/* Carries out steering's decisions. */
#include <errno.h>
#include <fcntl.h>
#include <linux/nvme_ioctl.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/wait.h>
#include <unistd.h>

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

/* An errand's state. What it has read of the connection holds while it has the lock. */
struct turn {
	struct record record;
	struct lane_list lanes;
	struct strlist added;
	struct error err;
	int lock;
};

/* Returns true in the new process, which is nobody's child to wait for and must _exit(). */
static bool errand_fork(struct errand *errand)
{
	int ends[2];
	pid_t pid;

	errand_release(errand);
	if (pipe2(ends, O_CLOEXEC | O_NONBLOCK))
		return false;
	pid = fork();
	if (!pid) {
		background_enter(ends[1]);
		if (fork())
			_exit(0);
		return true;
	}
	close(ends[1]);
	if (pid > 0)
		waitpid(pid, NULL, 0);
	*errand = (struct errand){ .running = true, .fd = ends[0] };
	return false;
}

static bool fork_unwatched(void)
{
	struct errand errand = {};

	if (errand_fork(&errand))
		return true;
	errand_release(&errand);
	return false;
}

bool errand_has_ended(struct errand *errand)
{
	char byte;

	if (!errand->running || read(errand->fd, &byte, 1))
		return false;
	errand_release(errand);
	return true;
}

void errand_release(struct errand *errand)
{
	if (errand->running)
		close(errand->fd);
	errand->running = false;
}

/* Lets whoever waits go first. Ends the process if the connection has gone. */
static void take_turn(struct turn *turn)
{
	if (turn->lock)
		record_unlock(turn->lock);
	turn->lock = record_lock(turn->record.nqn, true, &turn->err);
	if (turn->lock < 0 || record_load(turn->record.nqn, &turn->record, &turn->err))
		_exit(1);
	lanes_list(&turn->record, &turn->lanes);
}

static bool rail_works(const struct lane_list *lanes, size_t rail)
{
	for (size_t i = 0; i < lanes->count; i++)
		if (lanes->item[i].rail == rail && lanes->item[i].live)
			return true;
	return false;
}

static int add_lane_on(struct turn *turn, size_t rail)
{
	char name[CONTROLLER_NAME_MAX];
	int ret = lanes_add(&turn->record, rail, name, &turn->err);

	if (!ret)
		strlist_add(&turn->added, name);
	return ret;
}

static void end_errand(struct turn *turn)
{
	if (turn->lock)
		record_unlock(turn->lock);
	_exit(!!lanes_settle(&turn->record, &turn->added, &turn->err));
}

/* An attempt on a dead rail would hold up every other connect on this host. */
static int add_lane(struct turn *turn)
{
	const struct lane_list *lanes = &turn->lanes;
	int best = -1;

	for (size_t rail = 0; rail < turn->record.rail_count; rail++)
		if (!*turn->record.rails[rail].left && rail_works(lanes, rail) &&
		    (best < 0 || lanes_on_rail(lanes, rail) < lanes_on_rail(lanes, best)))
			best = rail;
	return best < 0 ? -ENETDOWN : add_lane_on(turn, best);
}

/* The last on the fullest rail, and rather one that is not working. */
static int drop_lane(struct turn *turn)
{
	const struct lane_list *lanes = &turn->lanes;
	unsigned int most = 0;
	size_t best = 0;

	for (size_t i = 0; i < lanes->count; i++) {
		const struct lane_state *lane = &lanes->item[i];
		unsigned int score = 2 * lanes_on_rail(lanes, lane->rail) + !lane->live;

		if (score >= most) {
			most = score;
			best = i;
		}
	}
	return lanes_drop(&turn->record, lanes->item[best].name, &turn->err);
}

/* One lane a turn, so that a count set by hand or a disconnect takes over at once. */
static void converge(struct turn *turn)
{
	for (int step = 0; step < LANES_MAX; step++) {
		take_turn(turn);
		if (turn->lanes.count == turn->record.lanes ||
		    (turn->lanes.count < turn->record.lanes ? add_lane(turn) : drop_lane(turn)))
			return;
	}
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
		uint64_t idle = turn->record.rails[lane->rail].rtt, rtt;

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

void errand_resize(struct errand *errand, const struct record *record, unsigned int lanes)
{
	struct turn turn = { .record = *record };

	if (!errand_fork(errand))
		return;
	take_turn(&turn);
	turn.record.lanes = lanes;
	if (!turn.record.automatic || record_save(&turn.record, &turn.err))
		_exit(0);
	/* The search then finds that it got no lane, and goes back. */
	if (lanes <= turn.lanes.count || !network_is_full(&turn))
		converge(&turn);
	end_errand(&turn);
}

void errand_catch_up(const struct record *record)
{
	struct error ignored = {};

	if (fork_unwatched())
		_exit(!!lanes_settle(record, NULL, &ignored));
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
	for (size_t i = 0; i < turn->record.rail_count; i++)
		other_works |= i != rail && rail_works(&turn->lanes, i);
	if (!other_works)
		return;
	str_copy(turn->record.rails[rail].left, reason, RAIL_REASON_MAX);
	if (record_save(&turn->record, &turn->err))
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
	if (turn->record.automatic)
		turn->record.lanes = turn->lanes.count - 1;
	if (record_save(&turn->record, &turn->err))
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

static unsigned int fair_share(const struct record *record)
{
	return record->lanes / record->rail_count ?: 1;
}

static void take_back(struct turn *turn, size_t rail, bool strict)
{
	if (!rail_answers(&turn->record.rails[rail], strict, &turn->err))
		return;
	for (int step = 0; step < LANES_MAX; step++) {
		bool full;

		take_turn(turn);
		if (rail >= turn->record.rail_count)
			return;
		full = lanes_on_rail(&turn->lanes, rail) >= fair_share(&turn->record);
		/* Making room first keeps within the limit on lanes. */
		if (!full && turn->lanes.count == LANES_MAX)
			drop_lane(turn);
		if (!full && add_lane_on(turn, rail))
			break;
		*turn->record.rails[rail].left = '\0';
		if (record_save(&turn->record, &turn->err) || full)
			break;
	}
	converge(turn);
}

void errand_remedy(struct errand *errand, const struct record *record,
		   const struct lane_list *lanes, struct remedy remedy)
{
	struct turn turn = { .record = *record };

	if (!errand_fork(errand))
		return;
	switch (remedy.kind) {
	case REMEDY_CHALLENGE:
		for (size_t i = 0; i < lanes->count; i++)
			if (lanes->item[i].rail == remedy.index && lanes->item[i].live)
				challenge_lane(lanes->item[i].name,
					       record->rails[remedy.index].rtt);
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
	end_errand(&turn);
}
