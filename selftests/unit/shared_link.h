/* SPDX-License-Identifier: GPL-2.0 */
#ifndef NVWAN_SHARED_LINK_H
#define NVWAN_SHARED_LINK_H

/*
 * A model of senders that share one router with a drop-tail buffer. Time advances in steps. What a
 * sender puts out in a step is one parcel, whose fate it learns a round trip later.
 */
#include <math.h>

#include "nvwan/congestion.h"
#include "seeded.h"

#define MSS		8948
/* TCP hands over segments in batches, and one fault can take a whole batch. */
#define BATCH_MAX	7
#define SENDERS_MAX	8
#define PARCELS_MAX	8192

struct parcel {
	double sent, due;	/* seconds */
	double delivered, lost;	/* bytes */
};

struct sender {
	/* Hears of @parcel, and sets the window and the pace. */
	void (*control)(struct sender *sender, const struct parcel *parcel, double now);
	double window, pace;	/* bytes, and bytes a second */
	double rtt;		/* without a queue */
	double demand;		/* bytes a second that it has to send */
	double commands;	/* bytes that it has been asked for at any time */
	unsigned int flows;
	double own_queue;	/* the part by which some flows' own limits lengthen the mean */
	double clock_error;
	double delivered;

	double flight, credit;
	struct parcel parcels[PARCELS_MAX];
	size_t head, tail;
	union {
		struct {
			struct nvwan_congestion cc;
			struct nvwan_feedback feedback;
		} nvwan;
		struct {
			double top, since, reno, deaf_until;
		} cubic;
		struct {
			double rates[10], since, bytes, base, base_since, probe_until;
			unsigned int round, flat_rounds;
		} bbr;
	};
};

struct link {
	double rate, buffer;	/* bytes a second, and bytes */
	double stray;		/* the part of the batches that is lost */
	double jitter;		/* the most by which an acknowledgment is late */
	double step, now;
	struct sender senders[SENDERS_MAX];
	size_t count;
	double busy_until;
	/* These are summed since link_measure(). */
	double since, offered, dropped, waited;
};

static inline double chance(void)
{
	return below(1 << 30) / (double)(1 << 30);
}

static inline double round_by_chance(double bytes, double unit)
{
	return floor(bytes / unit + chance()) * unit;
}

static inline double sender_batch(const struct sender *sender)
{
	return MSS * fmin(fmax(floor(sender->window / MSS / 64), 1), BATCH_MAX);
}

static inline double sender_offer(struct sender *sender, double step)
{
	double batch = sender_batch(sender), bytes;
	double gain = fmin(sender->pace, sender->demand) * step;

	sender->credit = fmin(sender->credit, batch) + gain;
	bytes = fmin(sender->credit, fmin(sender->window, sender->commands) - sender->flight);
	bytes = floor(bytes / batch) * batch;
	if (bytes <= 0 || sender->tail - sender->head == PARCELS_MAX)
		return 0;
	sender->credit -= bytes;
	sender->flight += bytes;
	return bytes;
}

static inline void sender_hear(struct sender *sender, double now)
{
	while (sender->head != sender->tail) {
		const struct parcel *parcel = &sender->parcels[sender->head % PARCELS_MAX];

		if (parcel->due > now)
			return;
		sender->head++;
		sender->flight -= parcel->delivered + parcel->lost;
		sender->delivered += parcel->delivered;
		sender->control(sender, parcel, now);
	}
}

static inline void link_step(struct link *link)
{
	double wait = fmax(link->busy_until - link->now, 0), bytes[SENDERS_MAX], total = 0;
	double room = fmax(link->buffer - wait * link->rate, 0) + link->rate * link->step;

	for (size_t i = 0; i < link->count; i++) {
		sender_hear(&link->senders[i], link->now);
		bytes[i] = sender_offer(&link->senders[i], link->step);
		total += bytes[i];
	}
	link->busy_until = link->now + wait;
	for (size_t i = 0; i < link->count; i++) {
		struct sender *sender = &link->senders[i];
		double dropped, lost;

		if (!bytes[i])
			continue;
		dropped = round_by_chance(bytes[i] * fmax(1 - room / total, 0), MSS);
		lost = dropped + round_by_chance(bytes[i] * link->stray, sender_batch(sender));
		lost = fmin(lost, bytes[i]);
		link->busy_until += (bytes[i] - lost) / link->rate;
		link->dropped += dropped;
		sender->parcels[sender->tail++ % PARCELS_MAX] = (struct parcel){
			.sent = link->now,
			.due = link->now + wait + sender->rtt + link->jitter * chance(),
			.delivered = bytes[i] - lost,
			.lost = lost,
		};
	}
	link->offered += total;
	link->waited += wait * link->step;
	link->now += link->step;
}

static inline void link_run(struct link *link, double seconds)
{
	for (double end = link->now + seconds; link->now < end;)
		link_step(link);
}

/* Runs the link, and counts only what happens meanwhile. */
static inline void link_measure(struct link *link, double seconds)
{
	link->since = link->now;
	link->offered = 0;
	link->dropped = 0;
	link->waited = 0;
	for (size_t i = 0; i < link->count; i++)
		link->senders[i].delivered = 0;
	link_run(link, seconds);
}

static inline double link_share(const struct link *link, size_t sender)
{
	return link->senders[sender].delivered / (link->now - link->since) / link->rate;
}

/* The mean time in the router's queue. */
static inline double link_wait(const struct link *link)
{
	return link->waited / (link->now - link->since);
}

#endif
