/* SPDX-License-Identifier: GPL-2.0 */
#ifndef JOB_CONTROL_H
#define JOB_CONTROL_H

#include "genl/engine.h"
#include "job/record.h"

/* A job as another process sees it: its record, or failing that the kernel's word. */
struct job_view {
	struct job_record record;
	bool supervised;
	bool in_kernel;
	struct job_status attempt;	/* the kernel's word, if it has the job */
};

struct job_views {
	struct job_view *item;
	size_t count;
};

/* All zeroes to begin with. It connects to the module only while that is loaded. */
struct job_control {
	struct engine client;
};

void job_control_close(struct job_control *control);

/* The jobs in the kernel, each as it stands without a supervisor. Free the item in either case. */
int job_control_kernel(struct job_control *control, struct job_list *jobs, struct error *err);
/* Says why one of those has failed with -EOWNERDEAD, although the kernel finished it. */
const char *job_explain_doubts(const struct job_status *job);
/* Those that run. Free @views in either case. */
int job_control_running(struct job_control *control, struct job_views *views, struct error *err);
void job_views_free(struct job_views *views);
void job_view_describe(struct out *out, const struct job_view *view);

/* Those that run, and those whose end nobody has been told. 0 follows the last. Free it. */
int job_control_list(struct job_control *control, uint32_t **ids, struct error *err);
/* Each fills @view. Free its outcome in either case. */
int job_control_view(struct job_control *control, uint32_t id, struct job_view *view,
		     struct error *err);
/* Returns 0 once the job has ended, however it did. */
int job_control_wait(struct job_control *control, uint32_t id, struct job_view *view,
		     struct error *err);
/* The same for a job that is ending, for a few seconds at most. */
int job_control_await_word(struct job_control *control, uint32_t id, struct job_view *view,
			   struct error *err);
/* After a wait: takes the job off the list. */
void job_control_collect(struct job_control *control, struct job_view *view);
int job_control_command(struct job_control *control, uint32_t id, enum job_command command,
			struct job_view *view, struct error *err);

#endif
