/* What one pass over all jobs shows, in memory that grows only with the number of flows. */
#pragma once

#include "client/cli/output/report.h"

#define SURVEY_STATES 6 /* of a job, and of a task */

/* By jm_job_state_t and by jm_task_state_t. */
typedef struct {
    uint64_t jobs[SURVEY_STATES], tasks[SURVEY_STATES];
} survey_counts_t;

typedef struct {
    const char *user, *group;
    double ended_at; /* INFINITY while it goes on */
    survey_counts_t counts;
} survey_flow_t;

typedef struct {
    const char *user;
    uint64_t waiting; /* tasks */
} survey_user_t;

typedef struct {
    /* First come the unended jobs: the first `shown` of the queue, and running ones up to twice
     * that. Then come a quarter as many that have ended, from the latest. */
    VECTOR(jm_job_report_t *) jobs;
    size_t unended_count;
    survey_counts_t all, unended;
    VECTOR(survey_user_t) users; /* those with unended jobs */
    VECTOR(survey_flow_t) flows; /* those that go on are first */
    arena_t arena;
} survey_t;

/* It is left empty after a failure. */
jm_status_t survey_take(jm_t *jm, size_t shown, survey_t *survey);
void survey_clear(survey_t *survey);

uint64_t survey_total(const uint64_t counts[SURVEY_STATES]);
uint64_t survey_waiting(const survey_t *survey, const char *user);
