/* SPDX-License-Identifier: GPL-2.0 */
#ifndef NVWAN_TOOL_COMMANDS_H
#define NVWAN_TOOL_COMMANDS_H

#include "command.h"

extern const struct command show_command;
extern const struct command copy_command;

#endif
