/* SPDX-License-Identifier: GPL-2.0 */
#ifndef CMD_COMMANDS_H
#define CMD_COMMANDS_H

#include "lib/command.h"

extern const struct command show_command;
extern const struct command profile_set_command;
extern const struct command profile_del_command;
extern const struct command profile_show_command;
extern const struct command tune_command;
extern const struct command export_add_command;
extern const struct command export_del_command;
extern const struct command export_show_command;
extern const struct command connect_command;
extern const struct command disconnect_command;
extern const struct command copy_command;
extern const struct command fetch_command;
extern const struct command send_command;
extern const struct command receive_command;
extern const struct command ls_command;
extern const struct command sync_command;
extern const struct command peer_command;
extern const struct command job_show_command;
extern const struct command job_wait_command;
extern const struct command job_pause_command;
extern const struct command job_resume_command;
extern const struct command job_cancel_command;
extern const struct command stat_command;
extern const struct command monitor_command;
extern const struct command log_command;
extern const struct command doctor_command;
extern const struct command connections_command;
extern const struct command gateway_add_command;
extern const struct command gateway_del_command;
extern const struct command gateway_show_command;
extern const struct command serve_command;

#define CONFIG_DEFAULT "/etc/nvwan/nvwan.conf"

/* The service's own program takes these too. */
struct serve_args {
	const char *config;
	bool check;
};

#endif
