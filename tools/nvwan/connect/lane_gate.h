/* SPDX-License-Identifier: GPL-2.0 */
#ifndef CONNECT_LANE_GATE_H
#define CONNECT_LANE_GATE_H

#include <stdbool.h>
#include <stdint.h>

/* Holds back the processes that add lanes to a job's own connections. All zeroes is none. */
struct lane_gate {
	bool attached, open;
	int ends[2];
	uint64_t rtt;	/* the longest of those connections */
};

/* Returns a descriptor for lane_gate_wait(), or -1. The gate starts closed. */
int lane_gate_attach(struct lane_gate *gate, uint64_t rtt);
/* Returns while the gate is open, and once its owner has removed it or died. */
void lane_gate_wait(int fd);
/* Sets it by a job's bytes and microseconds so far. Returns whether it is closed. */
bool lane_gate_adjust(struct lane_gate *gate, uint64_t left, uint64_t done, uint64_t elapsed);
void lane_gate_remove(struct lane_gate *gate);

#endif
