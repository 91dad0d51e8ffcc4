/* What the manager knows of a job's tasks. Each command starts with the cluster and the job. */
#include "client/octave/native/item.h"

#include <string.h>

typedef struct {
    jm_t *jm;
    jm_job_t job;
    jm_reader_t *reader;
    const jm_task_t *batch;
    size_t left;
    bytes_t long_stream;
} walk_t;

static void walk_release(walk_t *self)
{
    jm_reader_close(self->reader);
    bytes_release(&self->long_stream);
}

static void walk_start(walk_t *self, const mex_call_t *call, uint32_t first, uint32_t last,
                       unsigned flags)
{
    self->jm = in_held(call, 0, HELD_CLUSTER);
    self->job = (jm_job_t)in_number(call, 1);
    check(jm_reader_open(self->jm, self->job, first, last, JM_SNAPSHOT | flags, &self->reader));
}

static const jm_task_t *walk_next(walk_t *self)
{
    if (self->left == 0)
        check(jm_reader_next(self->reader, JM_FOREVER, &self->batch, &self->left));
    if (self->left == 0)
        return NULL;
    self->left--;
    return self->batch++;
}

/* Good until the next call. */
static jm_bytes_t walk_stream(walk_t *self, const jm_task_t *task, jm_stream_t stream)
{
    jm_bytes_t bytes = task->streams[stream];

    if (bytes.data || bytes.size == 0)
        return bytes;
    VECTOR_RESERVE(self->long_stream, bytes.size);
    check(jm_read_stream(self->jm, self->job, task, stream, self->long_stream.at));
    return (jm_bytes_t){self->long_stream.at, bytes.size};
}

/* [cell, succeeded] = outputs(cluster, job, rows, columns) */
static void outputs(const mex_call_t *call)
{
    walk_t walk RELEASED_BY(walk_release) = {0};
    mwSize rows = (mwSize)in_number(call, 2);
    mwSize columns = (mwSize)in_number(call, 3);
    mxArray *cell = mxCreateCellMatrix(rows, columns);
    mxArray *succeeded = mxCreateLogicalMatrix(rows, 1);

    walk_start(&walk, call, 1, (uint32_t)rows, JM_ENDED_ONLY | JM_WITH(JM_VALUE) | JM_FETCH);
    for (const jm_task_t *task; (task = walk_next(&walk));) {
        if (task->state != JM_TASK_SUCCEEDED || task->task > rows)
            continue;

        jm_bytes_t list = walk_stream(&walk, task, JM_VALUE);
        mwSize count = (mwSize)count_read(&list);

        for (mwSize i = 0; i < MIN(count, columns); i++)
            mxSetCell(cell, i * rows + task->task - 1, value_read(&list));
        mxGetLogicals(succeeded)[task->task - 1] = true;
    }
    out_array(call, 0, cell);
    out_array(call, 1, succeeded);
}

static mxArray *task_printed(walk_t *walk, const jm_task_t *task)
{
    bytes_t both RELEASED_BY(bytes_release) = {0};

    for (jm_stream_t stream = JM_STDOUT; stream <= JM_STDERR; stream++) {
        jm_bytes_t bytes = walk_stream(walk, task, stream);

        bytes_append(&both, bytes.data, bytes.size);
    }
    return array_from_bytes((jm_bytes_t){both.at, both.count}, mxCHAR_CLASS);
}

static mxArray *task_results(walk_t *walk, const jm_task_t *task)
{
    if (task->state != JM_TASK_SUCCEEDED)
        return mxCreateCellMatrix(1, 0);

    jm_bytes_t list = walk_stream(walk, task, JM_VALUE);

    return list_read(&list);
}

/* The error that it raised, or else {reason, text, note}, or [] if it has not failed. */
static mxArray *task_failure(walk_t *walk, const jm_task_t *task)
{
    if (task->state < JM_TASK_FAILED)
        return mxCreateDoubleMatrix(0, 0, mxREAL);
    if (task->reason == JM_RAISED) {
        jm_bytes_t error = walk_stream(walk, task, JM_VALUE);

        return value_read(&error);
    }

    mxArray *cause = mxCreateCellMatrix(1, 3);

    mxSetCell(cause, 0, mxCreateString(jm_reason_name(task->reason)));
    mxSetCell(cause, 1, mxCreateString(jm_reason_text(task->reason, task->code)));
    mxSetCell(cause, 2, array_from_bytes(walk_stream(walk, task, JM_NOTE), mxCHAR_CLASS));
    return cause;
}

static mxArray *task_has_ended(walk_t *walk, const jm_task_t *task)
{
    (void)walk;
    return mxCreateLogicalScalar(task->state >= JM_TASK_SUCCEEDED);
}

/* Its results, or if it has none false. */
static mxArray *task_outcome(walk_t *walk, const jm_task_t *task)
{
    return task->state == JM_TASK_SUCCEEDED ? task_results(walk, task)
                                            : mxCreateLogicalScalar(false);
}

static mxArray *task_status(walk_t *walk, const jm_task_t *task)
{
    static const char *fields[] = {"state", "started", "ended", "attempts", "worker"};
    mxArray *status = mxCreateStructMatrix(1, 1, COUNT_OF(fields), fields);

    (void)walk;
    mxSetField(status, 0, "state", mxCreateString(jm_task_state_name(task->state)));
    field_set_number(status, 0, "started", task->started);
    field_set_number(status, 0, "ended", task->ended);
    field_set_number(status, 0, "attempts", task->attempts);
    mxSetField(status, 0, "worker", mxCreateString(task->worker));
    return status;
}

typedef struct {
    const char *name;
    mxArray *(*get)(walk_t *walk, const jm_task_t *task);
    unsigned flags;
} aspect_t;

static const aspect_t *aspect_find(const char *name)
{
    static const aspect_t aspects[] = {
        {"status", task_status, 0},
        {"files", task_status, JM_FETCH},
        {"ended", task_has_ended, 0},
        {"outcome", task_outcome, JM_WITH(JM_VALUE) | JM_FETCH},
        {"results", task_results, JM_WITH(JM_VALUE) | JM_FETCH},
        {"failure", task_failure, JM_WITH(JM_VALUE) | JM_WITH(JM_NOTE)},
        {"printed", task_printed, JM_WITH(JM_STDOUT) | JM_WITH(JM_STDERR)},
    };

    for (size_t i = 0; i < COUNT_OF(aspects); i++)
        if (strcmp(aspects[i].name, name) == 0)
            return &aspects[i];
    fail("invalid", "tasks have no '%s'", name);
}

/* cell = tasks(cluster, job, numbers, aspect); the numbers rise. */
static void tasks(const mex_call_t *call)
{
    walk_t walk RELEASED_BY(walk_release) = {0};
    const aspect_t *aspect = aspect_find(in_text(call, 3));
    size_t count = mxGetNumberOfElements(call->in[2]);
    const double *numbers = mxGetPr(call->in[2]);
    mxArray *cell = mxCreateCellMatrix((mwSize)count, 1);
    size_t done = 0;

    walk_start(&walk, call, (uint32_t)numbers[0], (uint32_t)numbers[count - 1], aspect->flags);
    for (const jm_task_t *task; done < count && (task = walk_next(&walk));)
        if (task->task == numbers[done])
            mxSetCell(cell, (mwIndex)done++, aspect->get(&walk, task));
    out_array(call, 0, cell);
}

static void inputs_release(jm_inputs_t **inputs)
{
    jm_inputs_close(*inputs);
}

static void inputs_open(jm_inputs_t **inputs, const mex_call_t *call)
{
    check(jm_inputs_open(in_held(call, 0, HELD_CLUSTER), (jm_job_t)in_number(call, 1), inputs));
}

/* items = items(cluster, job, numbers, with_arguments); the numbers rise. */
static void items(const mex_call_t *call)
{
    jm_inputs_t *inputs RELEASED_BY(inputs_release) = NULL;
    size_t count = mxGetNumberOfElements(call->in[2]);
    const double *numbers = mxGetPr(call->in[2]);
    mxArray *found = items_new(count);

    inputs_open(&inputs, call);
    for (size_t i = 0; i < count; i++) {
        jm_bytes_t bytes;

        check(jm_inputs_item(inputs, (uint32_t)numbers[i], (uint32_t)numbers[count - 1], &bytes));

        item_t item = item_read(bytes);

        items_set(found, i, &item, in_number(call, 3) != 0);
    }
    out_array(call, 0, found);
}

/* bytes = job_data(cluster, job) */
static void job_data(const mex_call_t *call)
{
    jm_inputs_t *inputs RELEASED_BY(inputs_release) = NULL;
    jm_bytes_t bytes;

    inputs_open(&inputs, call);
    check(jm_inputs_job_data(inputs, &bytes));
    out_array(call, 0, array_from_bytes(bytes, mxUINT8_CLASS));
}

/* watch = watch_open(cluster, job, first, last) */
static void watch_open(const mex_call_t *call)
{
    jm_reader_t *reader;

    check(jm_reader_open(
        in_held(call, 0, HELD_CLUSTER), (jm_job_t)in_number(call, 1), (uint32_t)in_number(call, 2),
        (uint32_t)MIN(in_number(call, 3), JM_ALL_TASKS), JM_AS_COMPLETED, &reader));
    out_number(call, 0, held_add(HELD_READER, reader));
}

/* [numbers, over] = watch_next(watch, timeout): the tasks that have ended since the last time. */
static void watch_next(const mex_call_t *call)
{
    const jm_task_t *batch;
    size_t count = 0;
    bool answered =
        in_time(jm_reader_next(in_held(call, 0, HELD_READER), in_timeout(call, 1), &batch, &count));
    mxArray *numbers = mxCreateDoubleMatrix(1, (mwSize)count, mxREAL);

    for (size_t i = 0; i < count; i++)
        mxGetPr(numbers)[i] = batch[i].task;
    out_array(call, 0, numbers);
    out_array(call, 1, mxCreateLogicalScalar(answered && count == 0));
}

/* watch = results_open(cluster, job, first) */
static void results_open(const mex_call_t *call)
{
    unsigned streams = JM_WITH(JM_VALUE) | JM_WITH(JM_STDOUT) | JM_WITH(JM_STDERR);
    jm_reader_t *reader;

    check(jm_reader_open(in_held(call, 0, HELD_CLUSTER), (jm_job_t)in_number(call, 1),
                         (uint32_t)in_number(call, 2), JM_ALL_TASKS,
                         JM_AS_COMPLETED | JM_FETCH | JM_EARLY | streams, &reader));
    out_number(call, 0, held_add(HELD_READER, reader));
}

/* cell = results_next(cluster, job, watch, timeout): a column for each task that has ended since
 * the last time, with its number, its results, its stdout and its stderr. */
static void results_next(const mex_call_t *call)
{
    walk_t walk RELEASED_BY(walk_release) = {.jm = in_held(call, 0, HELD_CLUSTER),
                                             .job = (jm_job_t)in_number(call, 1)};
    const jm_task_t *batch;
    size_t count = 0;

    in_time(jm_reader_next(in_held(call, 2, HELD_READER), in_timeout(call, 3), &batch, &count));

    mxArray *cell = mxCreateCellMatrix(4, (mwSize)count);
    mwIndex at = 0;

    for (size_t i = 0; i < count; i++) {
        mxSetCell(cell, at++, mxCreateDoubleScalar(batch[i].task));
        mxSetCell(cell, at++, task_results(&walk, &batch[i]));
        for (jm_stream_t stream = JM_STDOUT; stream <= JM_STDERR; stream++)
            mxSetCell(cell, at++,
                      array_from_bytes(walk_stream(&walk, &batch[i], stream), mxCHAR_CLASS));
    }
    out_array(call, 0, cell);
}

static void watch_close(const mex_call_t *call)
{
    jm_reader_close(in_held_remove(call, 0, HELD_READER));
}

const command_t result_commands[] = {
    {"outputs", outputs, 4},
    {"tasks", tasks, 4},
    {"items", items, 4},
    {"job_data", job_data, 2},
    {"watch_open", watch_open, 4},
    {"watch_next", watch_next, 2},
    {"results_open", results_open, 3},
    {"results_next", results_next, 4},
    {"watch_close", watch_close, 1},
    {0},
};
