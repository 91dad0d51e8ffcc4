/* The cluster, for a program that stays open while the manager comes and goes. No call waits long.
 * One that fails gives NULL or false, and leaves its reason in `fault`. */
#pragma once

#include "client/watch/survey.h"

typedef struct {
    jm_t *jm;
    fault_t fault;
    bool is_cut_off; /* the fault is that the manager cannot be had */
    int64_t deadline;
    survey_t survey;
    int64_t survey_again_at;
} source_t;

/* Ends the program if the manager cannot be reached now. From here on, Ctrl-C is caught. */
void source_open(source_t *self, invocation_t *invocation);
void source_close(source_t *self);

/* A libjm call goes between these two: source_check(self, jm_...(source_jm(self), ...)). */
jm_t *source_jm(source_t *self);
jm_t *source_jm_for_listing(source_t *self);
bool source_check(source_t *self, jm_status_t status);

/* For jm_report_free. */
jm_cluster_report_t *source_cluster(source_t *self, bool details);
jm_usage_report_t *source_usage(source_t *self);
jm_job_report_t *source_job(source_t *self, jm_job_t job);
jm_task_report_t *source_task(source_t *self, jm_job_t job, uint32_t task);

/* Good until the next call that succeeds. With very many jobs it may be a moment old. */
const survey_t *source_survey(source_t *self, size_t shown);

/* An action is cancel, retry, hold, release or promote for a job's id, and drain or resume for a
 * worker's name. Gives what was done, in words, in the arena. */
const char *source_act(source_t *self, arena_t *arena, const char *action, const char *target);
