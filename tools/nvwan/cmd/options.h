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

/* All that a connection takes besides its address, for the connect_options at @offset. */
#define CONNECTION_GROUPS(offset) \
	{ NULL, connect_rows, offset }, \
	{ NULL, digest_rows, (offset) + offsetof(struct connect_options, digests) }, \
	{ NULL, security_rows, (offset) + offsetof(struct connect_options, fabric) }

/* All that every job takes. Its arguments begin with a struct job. */
#define JOB_GROUPS \
	{ "For any job", job_rows, offsetof(struct job, options) }, \
	{ "For the connection of a URL", rail_rows, \
	  offsetof(struct job, options.connect.fabric) }, \
	CONNECTION_GROUPS(offsetof(struct job, options.connect))

#endif
