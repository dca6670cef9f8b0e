/* SPDX-License-Identifier: GPL-2.0 */
#ifndef CMD_OPTIONS_H
#define CMD_OPTIONS_H

#include "job/job.h"
#include "lib/options.h"

#define OPTION_TIME_MAX (366ULL * 24 * 3600 * USEC_PER_SEC)

/* The tables that several commands share. Each is for the structure that its comment names. */
extern const struct option_row address_rows[];	/* fabric_options */
extern const struct option_row security_rows[];	/* fabric_options */
extern const struct option_row connect_rows[];	/* connect_options */
extern const struct option_row identity_rows[];	/* connect_options */
extern const struct option_row digest_rows[];	/* digest_options */
extern const struct option_row access_rows[];	/* export_options */
extern const struct option_row check_rows[];		/* job_options: not for a stream */
extern const struct option_row job_rows[];		/* job_options */
extern const struct option_row fetch_rows[];		/* fetch */
extern const struct option_row rail_rows[];		/* fabric_options */
extern const struct option_row name_rows[];		/* fabric_options: only the NQN */

/* The options of a kind of job, and those of every job. Its arguments begin with the job. */
#define STREAM_OPTIONS(...) ALL_OPTIONS(__VA_ARGS__, \
	{ "For any job", job_rows, offsetof(struct job, options) })
#define JOB_OPTIONS(...) ALL_OPTIONS(__VA_ARGS__, \
	{ "For any job", check_rows, offsetof(struct job, options) }, \
	{ NULL, job_rows, offsetof(struct job, options) })
#define ALL_OPTIONS(...) { \
	__VA_ARGS__, \
	{ "For the connection of a URL", rail_rows, \
	  offsetof(struct job, options.connect.fabric) }, \
	{ NULL, connect_rows, offsetof(struct job, options.connect) }, \
	{ NULL, identity_rows, offsetof(struct job, options.connect) }, \
	{ NULL, digest_rows, offsetof(struct job, options.connect.digests) }, \
	{ NULL, security_rows, offsetof(struct job, options.connect.fabric) }, \
}

#endif
