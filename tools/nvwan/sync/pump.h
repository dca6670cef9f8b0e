/* SPDX-License-Identifier: GPL-2.0 */
/* These run in processes of their own, with the rights of the user who typed the command. */
#ifndef SYNC_PUMP_H
#define SYNC_PUMP_H

/*
 * For each socket that arrives on @requests, runs @rsh to start the far end on @host, and joins the
 * two. Returns when @requests is closed.
 */
void pump_dial(int requests, const char *rsh, const char *host);
/* Joins @link to the standard input and output, until either ends. */
void pump_answer(int link);

#endif
