/* A task's attempts that did not succeed, oldest first, with their output. */
#pragma once

#include "client/lib/connection/channel.h"
#include "common/task/outcomes.h"

/* All zeroes is one that is closed. */
typedef struct {
    jm_t *jm;
    jm_job_t job;
    uint32_t task, after, through, streams;
    channel_t *channel;
    call_t call;
    const Pb__Results *page;
    outcomes_reader_t outcomes;
    jm_task_t attempt;
} history_t;

/* Those after attempt `after`, up to `through`, with the streams that `flags` choose. */
void history_open(history_t *self, jm_t *jm, jm_job_t job, uint32_t task, uint32_t after,
                  uint32_t through, unsigned flags);
void history_close(history_t *self);

/* Gives NULL past the last; an attempt is good until the next call. May be called again after a
 * timeout. */
bool history_next(history_t *self, int64_t deadline, const jm_task_t **attempt);

/* The output of the attempts up to this one is no longer kept. */
uint32_t history_dropped_through(const history_t *self);

/* Whether only the manager's files can tell how long its streams are. */
static inline bool attempt_is_open_ended(const jm_task_t *attempt)
{
    return attempt->state == JM_TASK_RUNNING ||
           (attempt->state == JM_TASK_FAILED && attempt->reason == JM_WORKER_LOST);
}
