// SPDX-License-Identifier: GPL-2.0
/* Turns the paths' windows into settings for each socket, inside the budget. */
#include <net/tcp.h>

#include "budget.h"
#include "defaults.h"
#include "path.h"
#include "profile.h"
#include "sockets.h"
#include "tuning.h"

/* TCP doubles buffer sizes in places, and the result must still fit an int. */
#define BUFFER_MAX	((u64)SZ_1G - 1)
/* With less than a few jumbo frames of window, delayed ACKs stall the peer. */
#define CLAMP_MIN	((u64)SZ_64K)

static u64 memory;

/* The sum of the socket limits in force. */
u64 nvwan_sockets_memory(void)
{
	return READ_ONCE(memory);
}

static u64 path_load(const struct nvwan_path *path)
{
	const struct nvwan_conn *conn;
	u64 load = 0;

	list_for_each_entry(conn, &path->conns, link)
		load += conn->load[NVWAN_SEND] + conn->load[NVWAN_RECEIVE];
	return load;
}

static void claim_buffers(struct nvwan_path *path, struct nvwan_claim *total)
{
	/* TCP offers as little as half of a receive buffer as window. */
	const u64 full[NVWAN_DIRECTIONS] = {
		[NVWAN_SEND] = min(path->window.bytes, BUFFER_MAX),
		[NVWAN_RECEIVE] = min(2 * path->window.bytes, BUFFER_MAX),
	};
	u64 load = path_load(path);
	struct nvwan_conn *conn;
	int i;

	list_for_each_entry(conn, &path->conns, link) {
		for (i = 0; i < NVWAN_DIRECTIONS; i++) {
			conn->claim[i] = nvwan_share_claim(full[i], conn->load[i], load);
			total->need += conn->claim[i].need;
			total->want += conn->claim[i].want;
		}
	}
}

/* Divides the path's rate cap among its busy sockets. Returns bytes a second, or 0 for no cap. */
static u64 socket_rate_cap(const struct nvwan_path *path)
{
	const struct nvwan_conn *conn;
	u64 top = 0, busy = 0;

	if (!path->profile->overrides.max_rate)
		return 0;

	list_for_each_entry(conn, &path->conns, link)
		top = max(top, conn->recent);
	list_for_each_entry(conn, &path->conns, link) {
		if (conn->recent > top / 8)
			busy++;
	}
	return max(path->profile->overrides.max_rate / 8 / max(busy, 1ULL), 1ULL);
}

static struct nvwan_tuning path_tuning(const struct nvwan_path *path)
{
	bool wan = path->window.mode == NVWAN_MODE_WAN;
	u64 cap = socket_rate_cap(path);
	struct nvwan_tuning tuning = {
		.cc = path->profile->cc ?: (wan ? nvwan_defaults.cc : NULL),
		.max_pacing_rate = cap,
		.first_flight = path->window.first_flight,
		.tos = path->profile->tos,
		.paced = wan || cap,
		.batched = wan,
	};

	/* The peer can only be slowed through the window that we offer it. */
	if (wan && cap)
		tuning.receive_clamp = clamp(nvwan_bdp(cap, path->window.rtt_us), CLAMP_MIN,
					     BUFFER_MAX);
	return tuning;
}

/*
 * A buffer is left to autotuning whenever that can reach the granted size, so a small budget never
 * makes a socket slower than stock. It still starts from the grant, which autotuning would take
 * many round trips to reach. Only a rate cap needs a smaller buffer to be @fixed.
 */
static void grant_buffer(struct nvwan_tuning *tuning, const struct nvwan_conn *conn,
			 enum nvwan_direction direction, u64 bytes, bool fixed)
{
	u64 stock = nvwan_tuning_stock_buffer(conn, direction);

	if (bytes > (fixed ? 2 * CLAMP_MIN : stock))
		tuning->buffer[direction] = bytes;
	else
		tuning->least_buffer[direction] = min(bytes, stock);
}

static u64 tune_path(struct nvwan_path *path, const struct nvwan_claim *total, u64 budget)
{
	const struct nvwan_tuning common = path_tuning(path);
	struct nvwan_conn *conn;
	u64 granted = 0;

	list_for_each_entry(conn, &path->conns, link) {
		struct nvwan_tuning tuning = common;
		int i;

		for (i = 0; i < NVWAN_DIRECTIONS; i++)
			grant_buffer(&tuning, conn, i,
				     nvwan_share_grant(&conn->claim[i], total, budget),
				     i == NVWAN_RECEIVE && tuning.receive_clamp);
		if (!tuning.buffer[NVWAN_RECEIVE])
			tuning.receive_clamp = 0;
		nvwan_tuning_set(conn, &tuning);
		granted += (u64)tuning.buffer[NVWAN_SEND] + tuning.buffer[NVWAN_RECEIVE];
	}
	return granted;
}

/* Call this once every path's window is decided. */
void nvwan_sockets_apply(void)
{
	u64 budget = nvwan_budget_socket_limit();
	struct nvwan_claim total = {};
	struct nvwan_path *path;
	u64 granted = 0;

	nvwan_for_each_path(path)
		claim_buffers(path, &total);

	nvwan_for_each_path(path) {
		granted += tune_path(path, &total, budget);
		/*
		 * A need includes a margin of a factor of two, so the budget limits the rate only
		 * when it is below half of the needs.
		 */
		if (total.need / 2 > budget && path->window.bytes && path_load(path))
			path->window.limit = NVWAN_LIMIT_BUDGET;
	}
	WRITE_ONCE(memory, granted);
}
