/* SPDX-License-Identifier: GPL-2.0 WITH Linux-syscall-note */
/*
 * What a buffer and the two parties of its stream say to each other, in ordinary reads and writes
 * of its namespace. Positions are byte offsets in that namespace. Numbers here never change, and
 * new ones are only appended. See Documentation/stream-format.rst.
 */
#ifndef _UAPI_NVWAN_STREAM_H
#define _UAPI_NVWAN_STREAM_H

#include <linux/types.h>

/* How a buffer's NGUID starts, as sysfs shows it. It spells "nvwanbuf". The rest is its ID. */
#define NVWAN_BUFFER_NGUID_PREFIX	"6e767761-6e62-7566"
#define NVWAN_BUFFER_SIZE_MIN		0x100000ULL
#define NVWAN_BUFFER_SIZE_MAX		0x400000000000ULL
/* A buffer's size is a multiple of this. */
#define NVWAN_BUFFER_GRAIN		4096

/* It spells "nvwanst1". */
#define NVWAN_STREAM_MAGIC		0x3174736e6177766eULL
#define NVWAN_STREAM_SECTOR		512
/* The size of the namespace from the first claim on, and where the first stream lies in it. */
#define NVWAN_STREAM_CAPACITY		(3ULL << 61)
#define NVWAN_STREAM_FIRST		0x1000000000000ULL

/* A message is written here, and a status that is read here comes at once. */
#define NVWAN_STREAM_CONTROL		0
/* A status that is read here waits for news, but not for long. */
#define NVWAN_STREAM_NEWS(role)		(4096 * (1 + (role)))
/* How many such reads a party keeps under way. */
#define NVWAN_STREAM_POLLS		5

enum nvwan_stream_role {
	NVWAN_STREAM_SENDER,
	NVWAN_STREAM_RECEIVER,
};

enum nvwan_stream_state {
	NVWAN_STREAM_VACANT,		/* it has no sender yet */
	NVWAN_STREAM_OPEN,
	/* In the rest, the head is final. */
	NVWAN_STREAM_WHOLE,
	NVWAN_STREAM_PRODUCER_FAILED,
	NVWAN_STREAM_SENDER_STOPPED,
	NVWAN_STREAM_SENDER_LOST,	/* its patience ran out, or its host has rebooted */
};

enum nvwan_stream_verb {
	NVWAN_STREAM_CLAIM,		/* the status then shows whether the role was given */
	NVWAN_STREAM_REPORT,		/* a sender's head, or a receiver's tail */
	NVWAN_STREAM_END,		/* the last report; a receiver's empties the buffer */
	NVWAN_STREAM_LEAVE,		/* the last report of a receiver, or a claim's withdrawal */
};

/* In a receiver's claim: it accepts a stream whose start has gone to another. */
#define NVWAN_STREAM_TAKES_REST		1
/* In a receiver's claim: it only comes back under its name, and begins nothing. */
#define NVWAN_STREAM_COMES_BACK		2
/* In a status: the spill file takes no more. */
#define NVWAN_STREAM_CHOKED		1

struct nvwan_stream_message {
	__le64 magic;
	__le64 buffer;			/* its ID */
	__le64 token;			/* random, and not 0 */
	__le64 position;
	__le64 patience_ms;		/* the party counts as gone after such a silence */
	/* These three are in a claim. A name lets a receiver come back, and 0 is none. */
	__le64 host, boot, name;
	__le32 pace_us;			/* the least time between two answers to its polls */
	__u8 role, verb, flags;
	__u8 state;			/* in a sender's end */
	__u8 unused[440];
	/* From a sender: the bytes before its position that fill no whole sector. */
	__u8 fragment[NVWAN_STREAM_SECTOR];
};

struct nvwan_stream_status {
	__le64 magic;
	__le64 buffer;
	__le64 sequence;		/* a later status has a higher one */
	__le64 tokens[2];		/* by role; 0 if nobody has it */
	__le64 silence_ms[2];
	__le64 ended_by;		/* the last sender that has delivered all it had */
	__le64 base;			/* the position of the stream's first byte */
	__le64 tail;			/* the receiver has all before this */
	__le64 head;			/* the buffer has had all before this */
	__le64 limit;			/* the sender may write up to here */
	__le64 origin;			/* the tail at the first claim under the receiver's name */
	__u8 state, flags;
	__u8 unused[406];
	__u8 fragment[NVWAN_STREAM_SECTOR];	/* from the last whole sector to the head */
};

#endif
