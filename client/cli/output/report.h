/* libjm's JSON reports: reading them, and their values in words. */
#pragma once

#include "client/cli/call.h"
#include "common/base/units.h"

#include <jansson.h>

/* Parses the text and frees it. */
json_t *report_parse(char *text);
json_t *report_job(jm_t *jm, jm_job_t job);
json_t *report_cluster(jm_t *jm, bool details);

/* Visits each job that jm_jobs_open would give, and returns how many there were. */
typedef void job_visitor_t(void *context, jm_jobs_t *jobs, const jm_listed_t *job);
size_t report_each_job(jm_t *jm, unsigned flags, const char *group, job_visitor_t *visit,
                       void *context);

/* Prints those jobs as a JSON list. */
void report_print_jobs(jm_t *jm, unsigned flags, const char *group);

/* Prints it and returns true if the call has --json. */
bool report_print_if_asked(const call_t *call, const json_t *report);

/* A member that is missing or null gives "", 0 or false. */
const char *report_text(const json_t *object, const char *key);
uint64_t report_count(const json_t *object, const char *key);
double report_number(const json_t *object, const char *key);
bool report_flag(const json_t *object, const char *key);
bool report_is(const json_t *object, const char *key, const char *text);

units_text_t report_span(double seconds);

/* From a moment until another, or until now if that is 0; "" if the first is 0. */
units_text_t report_elapsed(double from, double until);

/* In local time; "" for 0. */
units_text_t report_moment(double moment);

/* Its "resources" as "a=1 b=2", in the arena. */
const char *report_resources(arena_t *arena, const json_t *object);

/* Whether the manager is in touch with it. */
bool report_worker_is_present(const json_t *worker);

/* Whether it would take the tasks of the user who asked for the cluster's report. */
bool report_worker_serves(const json_t *worker, const json_t *cluster);

/* How many of a job's tasks are neither waiting nor running. */
uint64_t report_tasks_ended(const json_t *job);

/* How many of a worker's cards are in use, by tasks or from outside. */
double report_gpus_used(const json_t *gpus);

const char *report_command(arena_t *arena, const json_t *words);
