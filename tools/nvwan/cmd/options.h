/* SPDX-License-Identifier: GPL-2.0 */
#ifndef CMD_OPTIONS_H
#define CMD_OPTIONS_H

#include "job/job.h"
#include "lib/options.h"

/* The tables that several commands share. Each is for the structure that its comment names. */
extern const struct option_row address_rows[];	/* fabric_options */
extern const struct option_row security_rows[];	/* fabric_options */
extern const struct option_row connect_rows[];	/* connect_options */
extern const struct option_row digest_rows[];	/* digest_options */
extern const struct option_row access_rows[];	/* export_options */
extern const struct option_row job_rows[];		/* job_options */
extern const struct option_row rail_rows[];		/* fabric_options */
extern const struct option_row name_rows[];		/* fabric_options: only the NQN */

/* The options of a kind of job: @own, and those of every job. Its arguments begin with the job. */
#define JOB_OPTIONS(own) { \
	{ NULL, own, 0 }, \
	{ "For any job", job_rows, offsetof(struct job, options) }, \
	{ "For the connection of a URL", rail_rows, \
	  offsetof(struct job, options.connect.fabric) }, \
	{ NULL, connect_rows, offsetof(struct job, options.connect) }, \
	{ NULL, digest_rows, offsetof(struct job, options.connect.digests) }, \
	{ NULL, security_rows, offsetof(struct job, options.connect.fabric) }, \
}

#endif
