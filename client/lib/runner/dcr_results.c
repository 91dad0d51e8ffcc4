/* The reduce task's side. The manager keeps every result, so an attempt starts from nothing. */
#include "client/lib/runner/dcr.h"

#include <stdlib.h>

struct jm_results {
    jm_t *jm;
    jm_job_t job;
    jm_stream_t stream;
    jm_reader_t *reader;
    const jm_task_t *tasks;
    size_t count;
    uint32_t given;
    jm_bytes_t result;
    bytes_t long_result;
    error_state_t failure;
};

static bool results_begin(jm_results_t *self)
{
    unsigned order = dcr_told(DCR_COMMUTATIVE) ? JM_AS_COMPLETED : 0;
    jm_status_t status;

    self->job = dcr_told(DCR_COMPUTE);
    self->stream = dcr_told(DCR_STREAM) == JM_VALUE ? JM_VALUE : JM_STDOUT;
    if (!dcr_connect(JM_DCR_REDUCE, &self->jm))
        return false;
    DCR_PERSIST(status,
                jm_reader_open(self->jm, self->job, 1, JM_ALL_TASKS,
                               order | JM_WITH(self->stream) | JM_WITH(JM_NOTE), &self->reader));
    return status == JM_OK;
}

jm_status_t jm_results_open(jm_results_t **results)
{
    *results = mem_zeroed(sizeof **results);
    if (results_begin(*results))
        return JM_OK;
    jm_results_close(*results);
    *results = NULL;
    return error_status(false);
}

static bool result_take(jm_results_t *self, const jm_task_t *task)
{
    jm_bytes_t note = task->streams[JM_NOTE];
    jm_status_t status = JM_OK;

    if (task->state != JM_TASK_SUCCEEDED)
        return error_set(FAULT_FAILED, "piece %u, in job %ju, %s%s%.*s", task->task,
                         (uintmax_t)self->job, jm_reason_text(task->reason, task->code),
                         note.size ? ": " : "", (int)note.size, (const char *)note.data ?: "");
    self->result = task->streams[self->stream];
    if (self->result.size && !self->result.data) {
        self->result.data = VECTOR_RESERVE(self->long_result, self->result.size);
        DCR_PERSIST(status,
                    jm_read_stream(self->jm, self->job, task, self->stream, self->long_result.at));
    }
    return status == JM_OK;
}

/* The compute job alone cannot tell: it may have been stopped, or retried without decompose. */
static bool wholeness_check(jm_results_t *self)
{
    jm_progress_t decompose, compute;
    jm_status_t status;

    DCR_PERSIST(status, jm_wait(self->jm, dcr_told(DCR_DECOMPOSE), JM_FOREVER, &decompose));
    if (status == JM_OK)
        DCR_PERSIST(status, jm_wait(self->jm, self->job, JM_FOREVER, &compute));
    return status == JM_OK &&
           ((decompose.state == JM_JOB_FINISHED && compute.total == self->given) ||
            error_set(FAULT_FAILED, "job %ju was stopped before it had all the pieces",
                      (uintmax_t)self->job));
}

static bool results_advance(jm_results_t *self, double timeout, const jm_bytes_t **result)
{
    jm_status_t status = JM_OK;

    if (self->count == 0)
        DCR_PERSIST(status, jm_reader_next(self->reader, timeout, &self->tasks, &self->count));
    if (status != JM_OK)
        return false;
    if (self->count == 0)
        return wholeness_check(self);
    if (!result_take(self, self->tasks))
        return false;
    self->tasks++;
    self->count--;
    self->given++;
    *result = &self->result;
    return true;
}

bool results_check(const jm_results_t *results)
{
    if (results->failure.fault.kind)
        *error_state() = results->failure;
    return !results->failure.fault.kind;
}

jm_status_t jm_results_next(jm_results_t *results, double timeout, const jm_bytes_t **result)
{
    *result = NULL;
    if (results_check(results) && results_advance(results, timeout, result))
        return JM_OK;
    if (!error_is(FAULT_TIMEOUT))
        results->failure = *error_state();
    return error_status(false);
}

void jm_results_close(jm_results_t *results)
{
    if (!results)
        return;
    jm_reader_close(results->reader);
    jm_disconnect(results->jm);
    free(results->long_result.at);
    free(results);
}
