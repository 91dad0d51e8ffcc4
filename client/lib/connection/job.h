/* The manager's account of a job, as the library's own types. */
#pragma once

#include "client/lib/connection/channel.h"
#include "common/task/outcomes.h"

/* With its spec and key if the caller may see them. In the call's arena, or NULL. */
const Pb__JobInfo *job_describe(jm_t *jm, call_t *call, jm_job_t job, bool details);

jm_progress_t job_progress(const Pb__JobInfo *info);

/* Points into the page that the outcome came from. */
jm_task_t job_task_from_outcome(const Pb__Results *page, const outcome_t *outcome);

/* The Results that a call got, or NULL if it failed or they are not safe to read. */
const Pb__Results *job_results_check(const Pb__Results *page);

/* See JM_NOTIFIER_PREFIX. */
bool job_only_notifies(const Pb__JobOptions *options);
