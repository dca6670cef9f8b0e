// SPDX-License-Identifier: GPL-2.0
/*
 * A buffer's part in a stream: it gives out the two roles, keeps the head and the tail, and answers
 * polls. The store is a ring, but no position in the namespace is used twice. So a write that is
 * late or sent again can only repeat itself, or fall below the floor.
 */
#include <linux/sched/mm.h>
#include <linux/uio.h>

#include "compat.h"
#include "disk.h"
#include "ring.h"

/* A poll is answered this often without news, so that none waits long enough to look stuck. */
#define IDLE_NS		(125 * NSEC_PER_MSEC)
#define PROBE_JIFFIES	HZ

#define SENDER(ring)	(&(ring)->parties[NVWAN_STREAM_SENDER])
#define RECEIVER(ring)	(&(ring)->parties[NVWAN_STREAM_RECEIVER])

static u64 silence_ms(const struct ring_party *party)
{
	return party->token ? (ktime_get_ns() - party->heard_ns) / NSEC_PER_MSEC : 0;
}

static bool is_present(const struct ring_party *party)
{
	return party->token && silence_ms(party) <= party->patience_ms;
}

static bool has_ended(const struct dataset_ring *ring)
{
	return ring->state > NVWAN_STREAM_OPEN;
}

static void announce(struct dataset_ring *ring)
{
	SENDER(ring)->has_news = true;
	RECEIVER(ring)->has_news = true;
}

/* A sender that never began has broken nothing. */
static void lose_sender(struct dataset_ring *ring)
{
	if (ring->state != NVWAN_STREAM_OPEN)
		return;
	if (SENDER(ring)->has_reported) {
		ring->state = NVWAN_STREAM_SENDER_LOST;
	} else {
		ring->state = NVWAN_STREAM_VACANT;
		SENDER(ring)->token = 0;
	}
	announce(ring);
}

/* The next stream lies beyond all that this one's sender was allowed to write. */
static void start_anew(struct dataset_ring *ring)
{
	u64 end = max(ring->head, ring->trimmed + ring->store->size);

	ring->base = round_up(end + 1, STORE_CHUNK);
	ring->origin = ring->base;
	ring->tail = ring->base;
	ring->head = ring->base;
	ring->state = NVWAN_STREAM_VACANT;
	SENDER(ring)->token = 0;
	RECEIVER(ring)->token = 0;
	RECEIVER(ring)->name = 0;
	announce(ring);
	mod_delayed_work(ring->wq, &ring->trim, 0);
}

static u64 limit_of(const struct dataset_ring *ring)
{
	u64 room = ring->store->size;

	if (ring->choked && ring->store->spill)
		room = min(room, ring->store->most * STORE_CHUNK);
	return min(ring->trimmed + room, NVWAN_STREAM_CAPACITY);
}

static void answer(struct dataset_ring *ring, struct bio *bio)
{
	struct nvwan_stream_status *status = kzalloc(sizeof(*status), GFP_NOIO | __GFP_NOFAIL);
	struct iov_iter to;
	int role;

	status->magic = cpu_to_le64(NVWAN_STREAM_MAGIC);
	status->buffer = cpu_to_le64(ring->id);
	status->sequence = cpu_to_le64(++ring->sequence);
	for (role = 0; role < ARRAY_SIZE(ring->parties); role++) {
		status->tokens[role] = cpu_to_le64(ring->parties[role].token);
		status->silence_ms[role] = cpu_to_le64(silence_ms(&ring->parties[role]));
	}
	status->ended_by = cpu_to_le64(ring->ended_by);
	status->base = cpu_to_le64(ring->base);
	status->tail = cpu_to_le64(ring->tail);
	status->head = cpu_to_le64(ring->head);
	status->limit = cpu_to_le64(limit_of(ring));
	status->origin = cpu_to_le64(ring->origin);
	status->state = ring->state;
	status->flags = ring->choked ? NVWAN_STREAM_CHOKED : 0;
	memcpy(status->fragment, ring->fragment, ring->head % NVWAN_STREAM_SECTOR);

	dataset_bio_iter(&to, bio);
	if (copy_to_iter(status, sizeof(*status), &to) != sizeof(*status))
		bio->bi_status = BLK_STS_IOERR;
	bio_endio(bio);
	kfree(status);
}

/*
 * Answers one poll at a time, so that another is always waiting when news comes. Returns when to
 * look again.
 */
static u64 serve_party(struct dataset_ring *ring, struct ring_party *party, u64 now)
{
	bool is_over = !party->token || (party == SENDER(ring) && has_ended(ring));

	while (!bio_list_empty(&party->polls)) {
		u64 due = party->answered_ns + (party->has_news ? party->pace_ns : IDLE_NS);

		if (now < due && !is_over && bio_list_size(&party->polls) <= NVWAN_STREAM_POLLS)
			return due;
		answer(ring, bio_list_pop(&party->polls));
		party->answered_ns = now;
		party->has_news = false;
	}
	return U64_MAX;
}

static void lock_ring(struct dataset_ring *ring)
{
	mutex_lock(&ring->lock);
	if (!is_present(SENDER(ring)))
		lose_sender(ring);
}

static void unlock_ring(struct dataset_ring *ring)
{
	u64 now = ktime_get_ns(), due = serve_party(ring, SENDER(ring), now);

	due = min(due, serve_party(ring, RECEIVER(ring), now));
	if (due != U64_MAX)
		mod_delayed_work(nvwan_compat_unbound_wq, &ring->answer,
				 nsecs_to_jiffies(due - now) + 1);
	mutex_unlock(&ring->lock);
}

static void answer_later(struct work_struct *work)
{
	struct dataset_ring *ring = container_of(work, struct dataset_ring, answer.work);

	lock_ring(ring);
	unlock_ring(ring);
}

/* The limit rises only once the chunks below the tail are free, because the ring uses them next. */
static void trim(struct work_struct *work)
{
	struct dataset_ring *ring = container_of(work, struct dataset_ring, trim.work);
	unsigned int noio = memalloc_noio_save();
	u64 floor, end;
	bool probes;

	mutex_lock(&ring->lock);
	floor = round_down(ring->tail, STORE_CHUNK);
	end = min(floor, round_up(ring->written, STORE_CHUNK));
	probes = ring->choked && time_after_eq(jiffies, ring->probe_at);
	if (probes)
		ring->probe_at = jiffies + PROBE_JIFFIES;
	mutex_unlock(&ring->lock);

	WRITE_ONCE(ring->store->floor, floor);
	dataset_store_discard(ring->store, ring->trimmed, end);
	probes = probes && !dataset_store_try_spill(ring->store);

	lock_ring(ring);
	ring->trimmed = floor;
	ring->choked &= !probes;
	if (ring->choked)
		queue_delayed_work(ring->wq, &ring->trim, PROBE_JIFFIES);
	SENDER(ring)->has_news = true;
	unlock_ring(ring);
	memalloc_noio_restore(noio);
}

static bool has_rebooted(const struct ring_party *party, const struct nvwan_stream_message *claim)
{
	return party->host && party->host == le64_to_cpu(claim->host) &&
	       party->boot != le64_to_cpu(claim->boot);
}

static bool admit_sender(struct dataset_ring *ring, const struct nvwan_stream_message *claim)
{
	if (has_rebooted(SENDER(ring), claim))
		lose_sender(ring);
	/* A stream that broke before its first byte need not wait for a receiver to hear it. */
	if (ring->state > NVWAN_STREAM_WHOLE && ring->head == ring->base &&
	    !is_present(RECEIVER(ring)))
		start_anew(ring);
	if (ring->state != NVWAN_STREAM_VACANT)
		return false;
	ring->state = NVWAN_STREAM_OPEN;
	return true;
}

/* A name stands for a file that its receiver keeps locked, so the last one of that name is dead. */
static bool admit_receiver(struct dataset_ring *ring, const struct nvwan_stream_message *claim)
{
	struct ring_party *last = RECEIVER(ring);

	if (last->name && last->name == le64_to_cpu(claim->name))
		return true;
	if (claim->flags & NVWAN_STREAM_COMES_BACK)
		return false;
	if (!is_present(last) || has_rebooted(last, claim))
		last->token = 0;
	if (last->token || (ring->tail != ring->base && !(claim->flags & NVWAN_STREAM_TAKES_REST)))
		return false;
	ring->origin = ring->tail;
	return true;
}

static void hear_claim(struct dataset_ring *ring, struct ring_party *party,
		       const struct nvwan_stream_message *claim)
{
	if (!(party == SENDER(ring) ? admit_sender(ring, claim) : admit_receiver(ring, claim)))
		return;
	party->token = le64_to_cpu(claim->token);
	party->host = le64_to_cpu(claim->host);
	party->boot = le64_to_cpu(claim->boot);
	party->name = le64_to_cpu(claim->name);
	party->has_reported = false;
	announce(ring);
}

static void hear_sender(struct dataset_ring *ring, const struct nvwan_stream_message *message)
{
	u64 head = le64_to_cpu(message->position);

	if (message->verb == NVWAN_STREAM_LEAVE)
		lose_sender(ring);
	if (ring->state != NVWAN_STREAM_OPEN ||
	    round_down(head, NVWAN_STREAM_SECTOR) > max(ring->written, ring->base))
		return;
	SENDER(ring)->has_reported = true;
	if (head > ring->head) {
		ring->head = head;
		memcpy(ring->fragment, message->fragment, sizeof(ring->fragment));
		RECEIVER(ring)->has_news = true;
	}
	if (message->verb != NVWAN_STREAM_END)
		return;
	if (head == ring->head && (message->state == NVWAN_STREAM_WHOLE ||
				   message->state == NVWAN_STREAM_PRODUCER_FAILED)) {
		ring->state = message->state;
		ring->ended_by = SENDER(ring)->token;
	} else {
		ring->state = NVWAN_STREAM_SENDER_STOPPED;
	}
	announce(ring);
}

static void hear_receiver(struct dataset_ring *ring, const struct nvwan_stream_message *message)
{
	ring->tail = clamp(le64_to_cpu(message->position), ring->tail, ring->head);
	if (message->verb == NVWAN_STREAM_END && has_ended(ring) && ring->tail == ring->head)
		start_anew(ring);
	else if (message->verb != NVWAN_STREAM_REPORT)
		RECEIVER(ring)->token = 0;
	if (ring->tail >= ring->trimmed + STORE_CHUNK)
		mod_delayed_work(ring->wq, &ring->trim, 0);
}

/* A message of anybody else is ignored, and its writer learns that from the status. */
void dataset_ring_hear(struct dataset_ring *ring, const struct nvwan_stream_message *message)
{
	struct ring_party *party = message->role == NVWAN_STREAM_SENDER ? SENDER(ring) :
									  RECEIVER(ring);
	u64 token = le64_to_cpu(message->token);

	if (!token)
		return;
	lock_ring(ring);
	if (message->verb == NVWAN_STREAM_CLAIM && token != party->token)
		hear_claim(ring, party, message);
	if (token == party->token) {
		party->heard_ns = ktime_get_ns();
		party->patience_ms = le64_to_cpu(message->patience_ms);
		party->pace_ns = min_t(u64, (u64)le32_to_cpu(message->pace_us) * NSEC_PER_USEC,
				       IDLE_NS);
	}
	if (token == party->token && message->verb != NVWAN_STREAM_CLAIM) {
		if (party == SENDER(ring))
			hear_sender(ring, message);
		else
			hear_receiver(ring, message);
	}
	unlock_ring(ring);
}

static u64 pos_of(const struct bio *bio)
{
	return (u64)bio->bi_iter.bi_sector << SECTOR_SHIFT;
}

bool dataset_ring_is_question(const struct bio *bio)
{
	return bio->bi_iter.bi_size == sizeof(struct nvwan_stream_status) &&
	       (pos_of(bio) == NVWAN_STREAM_CONTROL ||
		pos_of(bio) == NVWAN_STREAM_NEWS(NVWAN_STREAM_SENDER) ||
		pos_of(bio) == NVWAN_STREAM_NEWS(NVWAN_STREAM_RECEIVER));
}

void dataset_ring_ask(struct dataset_ring *ring, struct bio *bio)
{
	lock_ring(ring);
	if (pos_of(bio) == NVWAN_STREAM_CONTROL)
		answer(ring, bio);
	else if (pos_of(bio) == NVWAN_STREAM_NEWS(NVWAN_STREAM_SENDER))
		bio_list_add(&SENDER(ring)->polls, bio);
	else
		bio_list_add(&RECEIVER(ring)->polls, bio);
	unlock_ring(ring);
}

/* Where no stream has been, a host's search for signatures finds zeroes. */
int dataset_ring_read(struct dataset_ring *ring, u64 pos, struct iov_iter *to)
{
	u64 end = pos + iov_iter_count(to), known;

	mutex_lock(&ring->lock);
	known = max(ring->head, ring->written);
	mutex_unlock(&ring->lock);
	if (pos >= NVWAN_STREAM_FIRST && pos < known)
		return end > known ? -ERANGE : dataset_store_read(ring->store, pos, to);
	iov_iter_zero(iov_iter_count(to), to);
	return 0;
}

int dataset_ring_write(struct dataset_ring *ring, u64 pos, struct iov_iter *from)
{
	u64 end = pos + iov_iter_count(from);
	bool fits;
	int err;

	mutex_lock(&ring->lock);
	fits = pos >= NVWAN_STREAM_FIRST && end <= ring->trimmed + ring->store->size;
	if (fits)
		ring->written = max(ring->written, end);
	mutex_unlock(&ring->lock);
	if (!fits)
		return -ERANGE;

	err = dataset_store_write(ring->store, pos, from);
	if (err != -ENOSPC)
		return err;
	lock_ring(ring);
	if (!ring->choked) {
		ring->choked = true;
		ring->probe_at = jiffies + PROBE_JIFFIES;
		queue_delayed_work(ring->wq, &ring->trim, PROBE_JIFFIES);
		SENDER(ring)->has_news = true;
	}
	unlock_ring(ring);
	return err;
}

void dataset_ring_init(struct dataset_ring *ring, struct dataset_store *store,
		       struct workqueue_struct *wq, u64 id)
{
	const u64 first = NVWAN_STREAM_FIRST;

	BUILD_BUG_ON(sizeof(struct nvwan_stream_status) != 2 * NVWAN_STREAM_SECTOR);
	BUILD_BUG_ON(sizeof(struct nvwan_stream_message) != 2 * NVWAN_STREAM_SECTOR);
	*ring = (struct dataset_ring){
		.store = store, .wq = wq, .id = id, .base = first, .origin = first, .tail = first,
		.head = first, .trimmed = first, .written = first,
	};
	INIT_DELAYED_WORK(&ring->answer, answer_later);
	INIT_DELAYED_WORK(&ring->trim, trim);
	mutex_init(&ring->lock);
}

void dataset_ring_exit(struct dataset_ring *ring)
{
	struct bio *bio;
	int role;

	mutex_lock(&ring->lock);
	for (role = 0; role < ARRAY_SIZE(ring->parties); role++)
		while ((bio = bio_list_pop(&ring->parties[role].polls)))
			bio_io_error(bio);
	mutex_unlock(&ring->lock);
	cancel_delayed_work_sync(&ring->trim);
	cancel_delayed_work_sync(&ring->answer);
}
