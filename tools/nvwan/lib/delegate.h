/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A user has the service run a command. The user's process sends one JSON object, and gets the
 * command's descriptors in return. Any later byte from it interrupts the command. The last message
 * from the service is one byte, the exit status.
 */
#ifndef LIB_DELEGATE_H
#define LIB_DELEGATE_H

#include "lib/store.h"

#define DELEGATE_SOCKET		STORE_RUNTIME "/users.sock"
#define DELEGATE_REQUEST_MAX	131072

enum { DELEGATE_OUT, DELEGATE_ERRORS, DELEGATE_ASSISTANT, DELEGATE_FDS };

struct delegate {
	int socket;
	int fds[DELEGATE_FDS];
};

/* Returns false for root, and for a user to whom no service offers this. */
bool delegate_connect(struct delegate *delegate);
/* Returns false if the service does not take the command. */
bool delegate_start(struct delegate *delegate, const struct strlist *words);
/* Passes on the command's output and our signals, and returns its exit status. */
int delegate_follow(struct delegate *delegate);

#endif
