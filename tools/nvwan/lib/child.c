// SPDX-License-Identifier: GPL-2.0
/* Processes that outlive the command. */
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#include "lib/child.h"

void background_leave_terminal(void)
{
	int null = open("/dev/null", O_RDWR);

	setsid();
	if (null < 0 || chdir("/"))
		_exit(EXIT_FAILURE);
	for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
		dup2(null, fd);
	if (null > STDERR_FILENO)
		close(null);
}

void background_enter(int keep)
{
	sigset_t none;

	if (keep >= 0)
		dup2(keep, BACKGROUND_FD);
	closefrom(BACKGROUND_FD + (keep >= 0));
	background_leave_terminal();
	for (int number = 1; number < NSIG; number++)
		signal(number, SIG_DFL);
	sigemptyset(&none);
	sigprocmask(SIG_SETMASK, &none, NULL);
}

/* Unlike SIG_IGN, the flag does not pass to a program that a child runs. */
void background_forget_children(void)
{
	const struct sigaction forget = { .sa_handler = SIG_DFL, .sa_flags = SA_NOCLDWAIT };

	sigaction(SIGCHLD, &forget, NULL);
}
