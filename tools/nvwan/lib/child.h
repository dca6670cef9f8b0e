/* SPDX-License-Identifier: GPL-2.0 */
#ifndef LIB_CHILD_H
#define LIB_CHILD_H

/* Where background_enter() leaves the descriptor that it keeps. */
#define BACKGROUND_FD 3

/* Both are for the child of a fork. This leaves the session, its streams and the directory. */
void background_leave_terminal(void);
/*
 * Also closes all descriptors but @keep, which may be -1, and takes signals as a new
 * program would. A pipe kept open would stall $(nvwan ...), and a device stay claimed.
 */
void background_enter(int keep);

/* Children then leave no zombie, and a wait for one tells only that it has ended. */
void background_forget_children(void);

#endif
