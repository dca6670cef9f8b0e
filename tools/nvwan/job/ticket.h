/* SPDX-License-Identifier: GPL-2.0 */
#ifndef JOB_TICKET_H
#define JOB_TICKET_H

/*
 * A ticket is a file that holds the request for one of the service's jobs. The job's
 * supervisor inherits a lock on it, and finds its path in this variable. It removes the
 * file when the job ends, unless a signal ended it. So a ticket that nobody has locked
 * is a job to resume, whether or not the service saw what happened.
 */
#define TICKET_VARIABLE "NVWAN_TICKET"
#define TICKET_PATH_MAX 128

/* Durably. Does nothing for "". */
void ticket_tear(const char *path);

#endif
