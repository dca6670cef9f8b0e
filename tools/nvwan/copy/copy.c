// SPDX-License-Identifier: GPL-2.0
/* The steps of a copy, from its options to its end. */
#include <stdlib.h>

#include "copy/copy.h"
#include "lib/options.h"

int copy_check_options(const struct copy *copy, struct error *err)
{
	const struct job_options *job = &copy->job.options;
	const struct copy_options *options = &copy->options;
	const struct copy_range *range = &options->range;

	if (options->list && job->source)
		return error_usage(err, "unexpected argument '%s'", job->source);
	if (options->list && (range->src_offset != OPTION_UNSET ||
			      range->dst_offset != OPTION_UNSET || range->length != OPTION_UNSET))
		return error_usage(err, "a range is for one pair, not for --list");
	if (job->dry_run && job->verify && options->resume)
		return error_usage(err, "--verify --dry-run compares all, and takes no --resume");
	if (!options->list && !job->destination)
		return error_usage(err, "copy needs a source and a destination, or --list FILE");
	return job_check_options(job, err);
}

static uint64_t sure_bytes(const struct copy_options *options)
{
	if (options->resume)
		return 0;
	if (options->range.length != OPTION_UNSET)
		return options->range.length;
	return options->range.src_offset == OPTION_UNSET ? UINT64_MAX : 0;
}

static int take_steps(struct copy *copy, struct out *out, struct error *err)
{
	const struct job_options *options = &copy->job.options;
	int ret = copy->options.list ? copy_list_read(copy, copy->options.list, err) :
		  copy_add(copy, options->source, options->destination, 0, err);

	ret = ret ?: job_connect(&copy->job, sure_bytes(&copy->options), err) ?:
	      copy_open(copy, err);
	if (ret)
		return ret;
	if (options->dry_run)
		copy_report_ends(out, copy);
	ret = copy_guard_begin(copy, err) ?: copy_judge(copy, err);
	if (ret || (options->dry_run && !copy->compares))
		return ret;
	return job_run(&copy->job, out, err);
}

int copy_run(struct copy *copy, struct out *out, struct error *err)
{
	int ret;

	job_init(&copy->job, &copy_job);
	copy->compares = copy->job.options.dry_run && copy->job.options.verify;
	ret = take_steps(copy, out, err);
	for (size_t i = 0; i < copy->count; i++)
		error_free(&copy->pairs[i].failure);
	free(copy->pairs);
	return job_end(&copy->job, ret, err);
}
