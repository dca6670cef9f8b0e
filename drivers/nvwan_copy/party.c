// SPDX-License-Identifier: GPL-2.0
/*
 * A pair's part in a stream: it reports its tap's position to the buffer, polls for the other
 * party's, and says how it ended. This is in the kernel so that a killed program still has that
 * last word, and so that none waits for I/O in an outage.
 *
 * Positions only rise, so messages and answers may overtake each other.
 */
#include <linux/blkdev.h>
#include <linux/slab.h>

#include "nvwan.h"
#include "engine_work.h"
#include "pair.h"
#include "party.h"
#include "tap.h"

/* In a round trip, and so about as many are under way. */
#define REPORTS		8
#define HEARTBEAT_NS	NSEC_PER_SEC
/* Writeback throttling would let only one other write be under way on a long path. */
#define DIRECT_WRITE	(REQ_OP_WRITE | REQ_SYNC | REQ_IDLE)

struct copy_party {
	struct copy_pair *pair;
	struct nvwan_copy_claim claim;
	struct work_struct submit;
	struct llist_head queued, completed;

	/* The rest is guarded by copy_lock. */
	unsigned int polls, reports;	/* under way */
	u64 reported, reported_ns;
	u64 sequence;			/* of the latest status */
	enum { PARTY_ACTIVE, PARTY_ENDING, PARTY_HAS_ENDED, PARTY_CONFIRMED } step;
};

/* One message or one poll. Each has a new page, which a lane that has failed may still send. */
struct exchange {
	struct llist_node node;
	struct copy_party *party;
	struct page *page;
	bool is_poll, is_last;
	int error;
};

static enum nvwan_stream_role role_of(const struct copy_party *party)
{
	return party->pair->tap->is_inlet ? NVWAN_STREAM_SENDER : NVWAN_STREAM_RECEIVER;
}

/* This may run in any context. Unloading waits for the RCU section, as for a block. */
static void exchange_complete(struct bio *bio)
{
	struct exchange *exchange = bio->bi_private;

	exchange->error = blk_status_to_errno(bio->bi_status);
	bio_put(bio);
	rcu_read_lock();
	llist_add(&exchange->node, &exchange->party->completed);
	copy_engine_kick();
	rcu_read_unlock();
}

/* A worker submits, because a full queue makes that wait. */
static void submit_queued(struct work_struct *work)
{
	struct copy_party *party = container_of(work, struct copy_party, submit);
	struct llist_node *batch = llist_reverse_order(llist_del_all(&party->queued));
	struct block_device *bdev = copy_pair_device(party->pair)->bdev;
	struct exchange *exchange, *next;

	llist_for_each_entry_safe(exchange, next, batch, node) {
		struct bio *bio = bio_alloc(bdev, 1, exchange->is_poll ? REQ_OP_READ : DIRECT_WRITE,
					    GFP_NOIO);

		bio->bi_iter.bi_sector = (exchange->is_poll ? NVWAN_STREAM_NEWS(role_of(party)) :
							      NVWAN_STREAM_CONTROL) >> SECTOR_SHIFT;
		bio->bi_ioprio = NVWAN_BULK_IOPRIO;
		bio->bi_private = exchange;
		bio->bi_end_io = exchange_complete;
		__bio_add_page(bio, exchange->page, sizeof(struct nvwan_stream_message), 0);
		submit_bio(bio);
	}
}

/* It does not wait for memory under copy_lock. The engine's next pass tries again. */
static struct exchange *exchange_new(struct copy_party *party)
{
	struct exchange *exchange = kzalloc(sizeof(*exchange), GFP_NOIO | __GFP_NORETRY);

	if (!exchange)
		return NULL;
	exchange->party = party;
	exchange->page = alloc_page(GFP_NOIO | __GFP_NORETRY | __GFP_NOWARN | __GFP_ZERO);
	if (exchange->page)
		return exchange;
	kfree(exchange);
	return NULL;
}

static void exchange_start(struct copy_party *party, struct exchange *exchange)
{
	if (exchange->is_poll)
		party->polls++;
	else
		party->reports++;
	llist_add(&exchange->node, &party->queued);
	queue_work(party->pair->job->wq, &party->submit);
}

/* The bytes that fill no sector count once all before them are at the buffer. */
static u64 position_of(const struct copy_tap *tap)
{
	if (!tap->is_inlet)
		return tap->released;
	return tap->end - tap->start < NVWAN_STREAM_SECTOR ? tap->end : tap->start;
}

static void report(struct copy_party *party, enum nvwan_stream_verb verb,
		   enum nvwan_stream_state state, u64 now)
{
	struct exchange *exchange = exchange_new(party);
	struct copy_tap *tap = party->pair->tap;
	struct nvwan_stream_message *message;

	if (!exchange)
		return;
	party->reported = position_of(tap);
	party->reported_ns = now;
	message = page_address(exchange->page);
	message->magic = cpu_to_le64(NVWAN_STREAM_MAGIC);
	message->buffer = cpu_to_le64(party->claim.buffer);
	message->token = cpu_to_le64(party->claim.token);
	message->position = cpu_to_le64(party->reported);
	message->patience_ms = cpu_to_le64(party->claim.patience_ms);
	message->pace_us = cpu_to_le32(party->pair->rtt_ns / NSEC_PER_USEC /
				       (NVWAN_STREAM_POLLS - 1));
	message->role = role_of(party);
	message->verb = verb;
	message->state = state;
	if (tap->is_inlet && party->reported == tap->end)
		copy_tap_get_fragment(tap, message->fragment);
	exchange->is_last = verb != NVWAN_STREAM_REPORT;
	if (exchange->is_last)
		party->step = PARTY_ENDING;
	exchange_start(party, exchange);
}

static void fail(struct copy_party *party, enum nvwan_copy_step step, int error)
{
	copy_pair_fail(party->pair, step, party->pair->tap->start, error);
}

static void hear_head(struct copy_party *party, const struct nvwan_stream_status *status)
{
	struct copy_tap *tap = party->pair->tap;
	u64 head = le64_to_cpu(status->head);

	if (head < tap->limit || head > tap->origin + party->pair->length) {
		fail(party, NVWAN_COPY_STEP_STREAM, -EPROTO);
		return;
	}
	tap->limit = head;
	tap->fragment_size = head % NVWAN_STREAM_SECTOR;
	memcpy(tap->fragment, status->fragment, tap->fragment_size);
}

static bool receiver_has_all(const struct copy_tap *tap)
{
	return tap->finished && tap->state > NVWAN_STREAM_OPEN && tap->released == tap->limit;
}

static void hear(struct copy_party *party, const struct nvwan_stream_status *status)
{
	enum nvwan_stream_role role = role_of(party);
	struct copy_tap *tap = party->pair->tap;
	u64 token = party->claim.token;

	if (le64_to_cpu(status->magic) != NVWAN_STREAM_MAGIC ||
	    le64_to_cpu(status->buffer) != party->claim.buffer) {
		fail(party, NVWAN_COPY_STEP_STREAM, -EPROTO);
		return;
	}
	if (le64_to_cpu(status->sequence) <= party->sequence || party->step == PARTY_CONFIRMED)
		return;
	party->sequence = le64_to_cpu(status->sequence);
	if (!tap->is_inlet && party->step != PARTY_ACTIVE)
		return;
	/* After an outage, the last word of an earlier job may turn out to have arrived. */
	if (tap->is_inlet && le64_to_cpu(status->ended_by) == token && tap->finished &&
	    position_of(tap) == tap->end) {
		party->step = PARTY_CONFIRMED;
		return;
	}
	if (le64_to_cpu(status->tokens[role]) != token ||
	    (tap->is_inlet && status->state != NVWAN_STREAM_OPEN)) {
		fail(party, NVWAN_COPY_STEP_STREAM, -ESTALE);
		return;
	}
	if (tap->is_inlet)
		tap->limit = min(le64_to_cpu(status->limit), tap->origin + party->pair->length);
	else
		hear_head(party, status);
	if (party->pair->stopped)
		return;
	tap->state = status->state;
	tap->choked = status->flags & NVWAN_STREAM_CHOKED;
	tap->has_peer = status->tokens[!role];
	tap->peer_silence_ms = le64_to_cpu(status->silence_ms[!role]);
	copy_tap_wake(tap);
}

void copy_party_listen(struct copy_party *party, u64 now)
{
	struct llist_node *batch = llist_reverse_order(llist_del_all(&party->completed));
	bool is_inlet = party->pair->tap->is_inlet;
	struct exchange *exchange, *next;

	llist_for_each_entry_safe(exchange, next, batch, node) {
		party->pair->job->progress_ns = now;
		if (exchange->is_poll)
			party->polls--;
		else
			party->reports--;
		if (exchange->error && party->step != PARTY_CONFIRMED)
			fail(party, is_inlet ? NVWAN_COPY_STEP_WRITE : NVWAN_COPY_STEP_READ,
			     exchange->error);
		else if (exchange->is_poll && !exchange->error)
			hear(party, page_address(exchange->page));
		else if (exchange->is_last && party->step == PARTY_ENDING)
			party->step = is_inlet ? PARTY_HAS_ENDED : PARTY_CONFIRMED;
		put_page(exchange->page);
		kfree(exchange);
	}
}

/* Returns whether it was time for that. */
static bool say_last_word(struct copy_party *party, u64 now)
{
	const struct copy_tap *tap = party->pair->tap;

	if (tap->is_inlet && tap->finished && position_of(tap) == tap->end)
		report(party, NVWAN_STREAM_END,
		       tap->failed ? NVWAN_STREAM_PRODUCER_FAILED : NVWAN_STREAM_WHOLE, now);
	else if (!tap->is_inlet && receiver_has_all(tap))
		report(party, NVWAN_STREAM_END, 0, now);
	else if (party->pair->stopped)
		report(party, tap->is_inlet ? NVWAN_STREAM_END : NVWAN_STREAM_LEAVE,
		       NVWAN_STREAM_SENDER_STOPPED, now);
	else
		return false;
	return true;
}

static unsigned int polls_wanted(const struct copy_party *party)
{
	if (party->pair->stopped)
		return 0;
	return party->step == PARTY_ACTIVE ? NVWAN_STREAM_POLLS : party->step == PARTY_HAS_ENDED;
}

u64 copy_party_speak(struct copy_party *party, u64 now)
{
	bool has_news = position_of(party->pair->tap) != party->reported;
	u64 due = party->reported_ns + (has_news ? party->pair->rtt_ns / REPORTS : HEARTBEAT_NS);
	struct exchange *poll;

	if (party->step == PARTY_ACTIVE && !say_last_word(party, now) && now >= due &&
	    party->reports < (has_news ? 2 * REPORTS : 1))
		report(party, NVWAN_STREAM_REPORT, 0, now);
	while (party->polls < polls_wanted(party) && (poll = exchange_new(party))) {
		poll->is_poll = true;
		exchange_start(party, poll);
	}
	return due > now ? due - now : 0;
}

bool copy_party_is_over(const struct copy_party *party)
{
	return !party->polls && !party->reports && party->step != PARTY_ACTIVE &&
	       (party->step == PARTY_CONFIRMED || party->pair->stopped);
}

struct copy_party *copy_party_new(struct copy_pair *pair, const struct nvwan_copy_claim *claim)
{
	struct copy_party *party = kzalloc(sizeof(*party), GFP_KERNEL);

	if (!party)
		return NULL;
	party->pair = pair;
	party->claim = *claim;
	INIT_WORK(&party->submit, submit_queued);
	return party;
}
