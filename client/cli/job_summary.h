/* A job's report, in words. */
#pragma once

#include "client/cli/report.h"

/* "40 succeeded, 3 failed, 57 waiting", in the arena. */
const char *job_summary_counts(arena_t *arena, const json_t *job);

/* "task 4 (and 2 more) exited with status 1: no such file", in the arena. */
const char *job_summary_cause(arena_t *arena, const json_t *cause);

/* The exit status for a job that has ended. Says on stderr what went wrong, if anything did. */
int job_summary_verdict(jm_t *jm, jm_job_t job, const jm_progress_t *progress);
