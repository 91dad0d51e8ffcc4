/* libjm's reports: getting them, printing them as JSON, and their values in words. */
#pragma once

#include "client/cli/invocation.h"
#include "common/base/units.h"

#include <jansson.h>

/* JM_OK means that `now` is filled, whether or not the job has ended. */
jm_status_t report_try_progress(jm_t *jm, jm_job_t job, jm_progress_t *now);

/* These end the program if they fail. */
jm_job_report_t *report_get_job(jm_t *jm, jm_job_t job);
jm_progress_t report_get_progress(jm_t *jm, jm_job_t job);
jm_cluster_report_t *report_get_cluster(jm_t *jm, bool details);

/* JSON from libjm, to become part of other JSON. The first frees the text. */
json_t *report_parse(char *text);
json_t *report_json(const void *report);
json_t *report_worker_json(const jm_worker_t *worker);

/* Visits each job that jm_jobs_open would give, and returns how many there were. */
typedef void job_visitor_t(void *context, jm_jobs_t *jobs, const jm_listed_t *job);
size_t report_each_job(jm_t *jm, unsigned flags, const char *group, job_visitor_t *visit,
                       void *context);

/* Prints those jobs as a JSON list. */
void report_print_jobs(jm_t *jm, unsigned flags, const char *group);

/* Each prints its JSON and returns true if the invocation has --json. The second takes one of
 * libjm's. */
bool report_print_if_asked(const invocation_t *invocation, const json_t *json);
bool report_print_as_json(const invocation_t *invocation, const void *report);

units_text_t report_span(double seconds);

/* Rounded up to seconds; "" for 0. */
units_text_t report_time_left(double seconds);

/* From a moment until another, or until now if that is 0; "" if the first is 0. */
units_text_t report_elapsed(double from, double until);

/* In local time; "" for 0. */
units_text_t report_moment(double moment);

/* "a=1 b=2", in the arena. */
const char *report_resources(arena_t *arena, jm_resources_t resources);

/* USER/NAME for a user's own, in the arena: workers of different owners may have one name. */
const char *report_worker_name(arena_t *arena, const jm_worker_t *worker);
bool report_is_same_worker(const jm_worker_t *one, const jm_worker_t *other);

/* A worker's cards in use and in all, as "0.5/2", in the arena; "" if it has none. */
const char *report_gpus(arena_t *arena, const jm_worker_t *worker);

/* As they would be typed, in the arena. */
const char *report_words(arena_t *arena, jm_texts_t words);

/* How many of a job's tasks are in that state, and how many are neither waiting nor running. */
uint32_t report_tasks_in(const jm_progress_t *job, jm_task_state_t state);
uint32_t report_tasks_ended(const jm_progress_t *job);
