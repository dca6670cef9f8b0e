// SPDX-License-Identifier: GPL-2.0
/* The nvwan program. */
#include "cmd/commands.h"

static const struct command *const commands[] = {
	&show_command,
	&sync_command,
	&profile_set_command,
	&profile_del_command,
	&profile_show_command,
	&tune_command,
	&export_add_command,
	&export_del_command,
	&export_show_command,
	&connect_command,
	&disconnect_command,
	&connections_command,
	&copy_command,
	&ls_command,
	&fetch_command,
	&send_command,
	&receive_command,
	&job_show_command,
	&job_wait_command,
	&job_pause_command,
	&job_resume_command,
	&job_cancel_command,
	&stat_command,
	&monitor_command,
	&log_command,
	&doctor_command,
	&gateway_add_command,
	&gateway_del_command,
	&gateway_show_command,
	&serve_command,
	&peer_command,
	NULL
};

int main(int argc, char **argv)
{
	return command_main(commands, argc, argv);
}
