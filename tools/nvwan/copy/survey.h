/* SPDX-License-Identifier: GPL-2.0 */
#ifndef COPY_SURVEY_H
#define COPY_SURVEY_H

#include "job/endpoint.h"

/* Finds an open end's contents. The start does not wait: start all, then finish each. */
int copy_survey_start(struct endpoint *end, struct error *err);
int copy_survey_finish(struct endpoint *end, struct error *err);

#endif
