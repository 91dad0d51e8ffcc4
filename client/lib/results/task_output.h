/* One task's output as events: that of the attempts that are wanted, each with its stdout and then
 * its stderr. A task that has not ended may be given again and again, and yields what is new. */
#pragma once

#include "client/lib/connection/bulk.h"
#include "client/lib/results/echo.h"
#include "client/lib/results/history.h"

#define TEXT_STREAMS 2
#define ALL_LINES UINT64_MAX

typedef enum {
    STEP_FAILED,
    STEP_QUIET,
    STEP_EVENT,
} step_t;

/* What has been given of a task. All zeroes but `task`: nothing. */
typedef struct {
    uint32_t task;
    uint32_t ended_through; /* the attempts up to here were given to their ends */
    echo_t echoes[TEXT_STREAMS];
} given_t;

typedef struct {
    jm_t *jm;
    jm_job_t job;
    unsigned flags;
    uint32_t only_attempt; /* or 0 */

    const jm_task_t *task; /* NULL once all of it has been given */
    given_t *given;
    bool with_history;
    history_t history;
    struct {
        uint32_t attempt; /* earlier ones are left out */
        uint64_t lines;   /* the last so many of this one are given */
    } starts[TEXT_STREAMS];
    uint64_t last_lines; /* until `starts` have been found */

    const jm_task_t *attempt; /* being given, or NULL */
    jm_stream_t stream;
    download_t *download;
    jm_bytes_t texts[TEXT_STREAMS]; /* the ended attempt's streams, or else... */
    bytes_t rests[TEXT_STREAMS];    /* ...what was not yet given when a stop cut them */
} task_output_t;

/* Both must last until `self->task` is NULL again. */
void task_output_begin(task_output_t *self, const jm_task_t *task, given_t *given,
                       bool every_attempt, uint64_t last_lines);
step_t task_output_step(task_output_t *self, int64_t deadline, jm_output_event_t *event);

/* Whether the next step needs nothing of the manager. */
bool task_output_is_ready(const task_output_t *self);
void task_output_free(task_output_t *self);

static inline bool task_has_ended(const jm_task_t *task)
{
    return task->state != JM_TASK_WAITING && task->state != JM_TASK_RUNNING;
}
