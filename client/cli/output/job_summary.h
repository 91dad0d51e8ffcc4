/* A job's report, in words. */
#pragma once

#include "client/cli/output/report.h"

/* "40 succeeded, 3 failed, 57 waiting", in the arena. */
const char *job_summary_counts(arena_t *arena, const jm_progress_t *job);

/* "after jobs 3, 4; after the end of job 5", or "", in the arena. */
const char *job_summary_upstream(arena_t *arena, const jm_job_report_t *job);

/* What each task takes beyond one slot: "cpus=4 gpus=1", or "", in the arena. */
const char *job_summary_needs(arena_t *arena, const jm_job_report_t *job);

/* Its command as it would be typed, in the arena; "" for another user's job. */
const char *job_summary_command(arena_t *arena, const jm_job_report_t *job);

/* What a task wrote, with spaces for its tabs, in the arena. */
char *job_summary_untabbed(arena_t *arena, const char *text);

/* "3 tasks like task 4, which exited with status 1: no such file", in the arena. */
const char *job_summary_cause(arena_t *arena, const jm_cause_t *cause);

/* The exit status for a job that has ended. Says on stderr what went wrong, if anything did. */
int job_summary_verdict(jm_t *jm, jm_job_t job, const jm_progress_t *progress);

/* On stdout: failures by cause, workers set aside, and why tasks wait. */
void job_summary_print_troubles(arena_t *arena, const jm_job_report_t *job, bool with_advice);

/* On stdout: what would help, for a task that ended so. */
void job_summary_print_advice(jm_reason_t reason, const char *indent);
