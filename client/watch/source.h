/* The cluster, for a program that stays open while the manager comes and goes. No call waits long.
 * One that fails gives NULL or false, and leaves its reason in `fault`. */
#pragma once

#include "client/cli/report.h"

typedef struct {
    jm_t *jm;
    fault_t fault;
    bool is_cut_off; /* the fault is that the manager cannot be had */
    int64_t deadline;
    json_t *listed; /* every job, as of the latest whole listing */
    int64_t list_again_at;
} source_t;

/* Ends the program if the manager cannot be reached now. From here on, Ctrl-C is caught. */
void source_open(source_t *self, call_t *call);
void source_close(source_t *self);

/* A libjm call goes between these two: source_check(self, jm_...(source_jm(self), ...)). */
jm_t *source_jm(source_t *self);
bool source_check(source_t *self, jm_status_t status);

json_t *source_cluster(source_t *self, bool details);
json_t *source_usage(source_t *self);
json_t *source_task(source_t *self, jm_job_t job, uint32_t task);

/* Of another's job, only what a listing has. */
json_t *source_job(source_t *self, jm_job_t job);

/* The unended jobs in queue order, then the others from the latest to end. Where there are very
 * many, those that have ended may be out of date. */
json_t *source_jobs(source_t *self);

/* An action is cancel, retry, hold, release or promote for a job's id, and drain or resume for a
 * worker's name. Gives what was done, in words, in the arena. */
const char *source_act(source_t *self, arena_t *arena, const char *action, const char *target);

/* How many of a job's tasks are neither waiting nor running. */
uint64_t job_tasks_ended(const json_t *job);

/* Whether the manager is in touch with it. */
bool worker_is_present(const json_t *worker);
