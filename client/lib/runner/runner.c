/* The runner's end of common/task/runner_protocol.h. */
#include "client/lib/connection/error.h"
#include "client/lib/connection/task_credential.h"
#include "client/lib/runner/runner_files.h"
#include "client/lib/runner/runner_inputs.h"
#include "client/lib/runner/runner_output.h"
#include "client/lib/runner/runner_state.h"
#include "client/lib/runner/runner_value.h"
#include "common/base/clock.h"
#include "common/base/fs.h"
#include "common/task/runner_protocol.h"
#include "common/task/task_launch.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <unistd.h>

#define MEASURED_FROM MILLISECOND /* asking would slow shorter tasks down */
#define QUICKEST_FORK 8           /* microseconds; a task that took less has started no process */

_Static_assert((int)JM_ANSWER_ERROR == RUNNER_RAISED && (int)JM_ANSWER_UNFIT == RUNNER_UNFIT,
               "an answer is sent as it is");

/* A size for each task of a batch, and their bytes. */
typedef struct {
    frame_t sizes, bytes;
} column_t;

struct jm_runner {
    frames_t orders, results, value_files;
    runner_output_t output;
    runner_files_t files;
    runner_state_t at_start, in_tasks; /* as each job starts, and as each of its tasks does */
    bool dedicated, retires, is_last;
    jm_call_t call;
    runner_job_t job;
    runner_credential_t credential;
    int64_t cpu_charged; /* of the process's CPU time, to earlier tasks */
    bool in_job, job_has_ended, job_has_tasks, owes_answer;
    bytes_t job_data; /* or the path of its file */
    bool job_data_is_file;

    /* What is left of the batch, which lies in `orders`. */
    runner_tasks_t batch;
    column_t items, inputs;
    runner_inputs_t parents;
    int64_t started;
};

static int64_t usage_read(uint64_t *peak_memory)
{
    struct rusage own, children;

    getrusage(RUSAGE_SELF, &own);
    getrusage(RUSAGE_CHILDREN, &children);
    *peak_memory = (uint64_t)MAX(own.ru_maxrss, children.ru_maxrss) * KIB;
    return clock_cpu_used(&own) + clock_cpu_used(&children);
}

bool jm_is_runner(void)
{
    return getenv(RUNNER_VARIABLE) != NULL;
}

static bool results_flush(jm_runner_t *self)
{
    return frames_flush(&self->results) || error_set(FAULT_FAILED, "the worker has gone");
}

jm_status_t jm_runner_open(jm_runner_t **runner)
{
    uint32_t version = RUNNER_PROTOCOL_VERSION;

    *runner = NULL;
    if (!jm_is_runner() || fcntl(RUNNER_ORDERS_FD, F_SETFD, FD_CLOEXEC) != 0 ||
        fcntl(RUNNER_RESULTS_FD, F_SETFD, FD_CLOEXEC) != 0)
        return error_status(error_set(FAULT_INPUT,
                                      "this program is a task runner, for a worker to start: "
                                      "submit it as a function job"));
    unsetenv(RUNNER_VARIABLE);

    jm_runner_t *self = *runner = mem_zeroed(sizeof *self);
    self->credential = (runner_credential_t){&self->call, .ticket_secret = &self->job.ticket_secret,
                                             .stream_read = runner_fetch_stream};
    task_credential_follow(&self->credential);
    self->orders = (frames_t){RUNNER_ORDERS_FD, .receives_fds = true};
    self->value_files = (frames_t){-1, .receives_fds = true};
    self->results.fd = RUNNER_RESULTS_FD;
    runner_fetch_open(&self->value_files, &self->results);
    runner_files_open(&self->files);
    runner_output_open(&self->output, self->files.guardian.fd >= 0);
    prctl(PR_SET_CHILD_SUBREAPER, 1L); /* so that no process can hide from its task's end */
    runner_state_save(&self->at_start);
    frames_put(&self->results, RUNNER_READY, &version, sizeof version);
    frames_flush(&self->results); /* if the worker has gone, the first event says so */
    return JM_OK;
}

void jm_runner_dedicate(jm_runner_t *runner)
{
    runner->dedicated = true;
}

void jm_runner_retire(jm_runner_t *runner)
{
    runner->retires = true;
}

void jm_runner_keep_variable(jm_runner_t *runner, const char *name)
{
    runner_state_keep_variable(&runner->in_tasks, name);
}

void jm_runner_keep_child(jm_runner_t *runner, int pid)
{
    VECTOR_PUSH(runner->in_tasks.children, pid);
}

void jm_runner_keep_all(jm_runner_t *runner)
{
    runner_state_save(&runner->in_tasks);
}

static bool file_map(const char *path, jm_bytes_t *bytes, const char **mapped_path)
{
    if (!runner_map_file(path, bytes))
        return false;
    *mapped_path = path;
    return true;
}

static void bytes_release(jm_bytes_t *bytes, const char **mapped_path)
{
    if (*mapped_path)
        jm_unmap(*bytes);
    *bytes = (jm_bytes_t){0};
    *mapped_path = NULL;
}

static void job_release(jm_runner_t *self)
{
    bytes_release(&self->call.job_data, &self->call.job_data_file);
    free(self->job_data.at);
    self->job_data = (bytes_t){0};
    self->job_data_is_file = self->job_has_ended = self->job_has_tasks = false;
    self->call.job = 0;
}

void jm_runner_close(jm_runner_t *runner)
{
    if (!runner)
        return;
    bytes_release(&runner->call.item, &runner->call.item_file);
    job_release(runner);
    runner_fetch_allow(0);
    runner_files_close(&runner->files);
    runner_state_free(&runner->at_start);
    runner_state_free(&runner->in_tasks);
    frames_close(&runner->orders);
    frames_close(&runner->results);
    frames_close(&runner->value_files);
    runner_output_close(&runner->output);
    task_credential_follow(NULL);
    runner_inputs_free(&runner->parents);
    free(runner);
}

static bool orders_malformed(void)
{
    return error_set(FAULT_FAILED, "the worker sent what this runner cannot read");
}

/* What the next job starts from. */
static runner_state_t *setup_state(jm_runner_t *self)
{
    return self->dedicated && self->in_tasks.path ? &self->in_tasks : &self->at_start;
}

static bool job_begin(jm_runner_t *self, frame_t *frame)
{
    uint64_t peak_memory;

    if (!frame_take(frame, &self->job, sizeof self->job))
        return orders_malformed();
    if (!runner_files_start_job(&self->files, self->dedicated))
        return false;
    runner_state_restore(setup_state(self), true);
    self->in_job = true;
    self->call.job = self->job.id;
    self->credential.is_valid =
        memchr(frame->data, 0, frame->size) &&
        credential_parse((const char *)frame->data, &self->credential.of_job);
    self->cpu_charged = usage_read(&peak_memory);
    if (self->job_data_is_file)
        return file_map((char *)self->job_data.at, &self->call.job_data, &self->call.job_data_file);
    self->call.job_data = (jm_bytes_t){self->job_data.at, self->job_data.count};
    return true;
}

static bool column_take(frame_t *frame, uint32_t count, column_t *column)
{
    size_t total = 0;

    column->sizes = (frame_t){.data = frame->data, .size = count * sizeof(uint32_t)};
    for (uint32_t size; count > 0; count--, total += size)
        if (!frame_take(frame, &size, sizeof size))
            return false;
    if (total > frame->size)
        return false;
    column->bytes = (frame_t){.data = frame->data, .size = total};
    frame->data += total;
    frame->size -= total;
    return true;
}

/* Empty once the column is. */
static frame_t column_next(column_t *column)
{
    frame_t next = column->bytes;
    uint32_t size = 0;

    if (frame_take(&column->sizes, &size, sizeof size))
        column->bytes.data += size;
    next.size = size;
    return next;
}

static bool batch_begin(jm_runner_t *self, frame_t *frame)
{
    const runner_tasks_t *batch = &self->batch;

    self->inputs = (column_t){0};
    /* Anything may have happened to the directory while the runner waited. */
    if (self->job_has_tasks && self->output.shipped && runner_output_await(&self->output))
        self->files.state |= RUNNER_UNPREPARED;
    return (frame_take(frame, &self->batch, sizeof self->batch) &&
            column_take(frame, batch->count, &self->items) &&
            (!(batch->flags & RUNNER_WITH_INPUTS) ||
             column_take(frame, batch->count, &self->inputs))) ||
           orders_malformed();
}

/* The clock is read after the last result was written: the worker relies on that order. */
static bool batch_is_due(jm_runner_t *self)
{
    self->started = clock_steady();
    if (self->batch.flags & RUNNER_FIRST_IS_DUE || self->started <= self->batch.start_by)
        return true;
    self->batch.count = 0;
    frames_put(&self->results, RUNNER_SKIPPED, &self->batch.batch, sizeof self->batch.batch);
    frames_flush(&self->results);
    return false;
}

/* A task starts from what the job's start left, whatever the tasks before it did. */
static bool task_prepare(jm_runner_t *self)
{
    if (!self->job_has_tasks) {
        runner_state_save(&self->in_tasks);
        if (!runner_files_keep(&self->files, runner_output_await(&self->output)))
            return false;
    }
    self->job_has_tasks = true;

    bool refills = self->files.state & RUNNER_UNPREPARED;

    if (!runner_files_prepare(&self->files, self->batch.first, &self->parents.with_files))
        return false;
    runner_state_restore(&self->in_tasks, refills);
    return true;
}

static bool task_begin(jm_runner_t *self)
{
    jm_call_t *call = &self->call;
    frame_t item = column_next(&self->items);

    if (!runner_inputs_read(&self->parents, column_next(&self->inputs)))
        return orders_malformed();
    if (!task_prepare(self))
        return false;
    call->task = self->batch.first++;
    call->attempt = self->batch.attempt;
    call->seed = task_launch_seed(self->job.seed, call->task);
    call->item = (jm_bytes_t){item.data, item.size};
    call->inputs = self->parents.all.at;
    call->input_count = self->parents.all.count;
    call->size = self->batch.together;
    call->rank = call->size ? call->task - 1 : 0;
    self->batch.count--;
    self->batch.flags &= ~(uint32_t)RUNNER_FIRST_IS_DUE;
    self->owes_answer = true;
    runner_fetch_allow(call->job);
    return runner_inputs_fetch(&self->parents) &&
           (!(self->batch.flags & RUNNER_ITEM_FILES) ||
            file_map(call->item.data, &call->item, &call->item_file));
}

jm_status_t jm_runner_take_input(jm_runner_t *runner, size_t index, jm_bytes_t *mapping)
{
    return error_status(runner_inputs_take(&runner->parents, index, mapping));
}

static bool order_await(jm_runner_t *self, frame_t *frame)
{
    while (!frames_next(&self->orders, frame))
        if (self->orders.oversized || frames_fill(&self->orders) == FRAMES_ENDED)
            return false;
    return true;
}

static bool job_end(jm_runner_t *self, jm_runner_event_t *event)
{
    *event = self->in_job ? JM_RUNNER_JOB_END : JM_RUNNER_DONE;
    self->in_job = false;
    self->job_has_ended = true;
    return true;
}

static bool event_next(jm_runner_t *self, jm_runner_event_t *event)
{
    for (frame_t frame;;) {
        if (self->is_last) {
            return job_end(self, event);
        }
        if (self->batch.count > 0 && batch_is_due(self)) {
            *event = JM_RUNNER_TASK;
            if (task_begin(self))
                return true;
            if (!self->owes_answer ||
                jm_runner_answer(self, JM_ANSWER_UNFIT, NULL, 0, jm_error()) != JM_OK)
                return false;
        } else if (!order_await(self, &frame) || frame.kind == RUNNER_JOB_END) {
            return job_end(self, event);
        } else if (frame.kind == RUNNER_JOB) {
            *event = JM_RUNNER_JOB_START;
            return job_begin(self, &frame);
        } else if (frame.kind == RUNNER_DATA || frame.kind == RUNNER_DATA_FILE) {
            self->job_data.count = 0;
            bytes_append(&self->job_data, frame.data, frame.size);
            self->job_data_is_file = frame.kind == RUNNER_DATA_FILE;
        } else if (frame.kind == RUNNER_VALUE_SOCKET && self->orders.fd_count > 0) {
            self->value_files.fd = self->orders.fds[--self->orders.fd_count];
        } else if (frame.kind == RUNNER_TASKS && !batch_begin(self, &frame)) {
            return false;
        }
    }
}

/* The worker gives back the tasks that it has sent, and starts another process for them. */
static void last_announce(jm_runner_t *self)
{
    frames_put(&self->results, RUNNER_LAST, NULL, 0);
    self->is_last = true;
}

/* No process outlives its job. Those of a lasting set-up cannot be ended without it. */
static void job_children_end(jm_runner_t *self)
{
    if (!self->dedicated) {
        runner_state_end_children(&self->at_start);
    } else if (self->in_tasks.children.count > 0 && !self->is_last) {
        last_announce(self);
        frames_flush(&self->results);
    }
}

jm_status_t jm_runner_next(jm_runner_t *runner, jm_runner_event_t *event, const jm_call_t **call)
{
    *event = JM_RUNNER_DONE;
    *call = &runner->call;
    if (runner->owes_answer)
        return error_status(error_set(FAULT_INPUT, "task %u has no answer yet", (*call)->task));
    if (runner->job_has_ended) {
        job_children_end(runner);
        job_release(runner);
    }
    return error_status(event_next(runner, event));
}

static bool value_send_early(jm_runner_t *self, const jm_bytes_t *part)
{
    for (size_t sent = 0; sent < part->size; sent += BULK_CHUNK) {
        frame_header_t header = {RUNNER_VALUE, (uint32_t)MIN(part->size - sent, BULK_CHUNK)};

        if (!fs_write_all(self->results.fd, &header, sizeof header) ||
            !fs_write_all(self->results.fd, (const char *)part->data + sent, header.size))
            return error_set(FAULT_FAILED, "the worker has gone");
    }
    return true;
}

static bool answer_send(jm_runner_t *self, const runner_result_t *result, const jm_bytes_t *parts,
                        size_t count, const char *note, bool is_last)
{
    size_t total = 0;

    for (size_t i = 0; i < count; i++)
        total += parts[i].size;
    if (total > INLINE_LIMIT &&
        runner_value_write(&self->value_files, &self->results, parts, total))
        count = 0;
    for (; total > INLINE_LIMIT && count > 0; count--)
        if (!value_send_early(self, parts++))
            return false;
    if (note) {
        size_t length = strlen(note), size = MIN(length, NOTE_LIMIT);
        frames_put(&self->results, RUNNER_NOTE, note + length - size, size);
    }
    frames_put(&self->results, RUNNER_RESULT, result, sizeof *result);
    for (size_t i = 0; i < count; i++)
        frames_add(&self->results, parts[i].data, parts[i].size);
    if (is_last)
        last_announce(self);
    return results_flush(self);
}

/* A task too short to measure is taken to have computed all the while. */
static void usage_charge(jm_runner_t *self, runner_result_t *result)
{
    if (result->ended - result->started < MEASURED_FROM) {
        self->cpu_charged += result->ended - result->started;
        return;
    }
    int64_t used = usage_read(&result->peak_memory);
    result->cpu_time = (uint64_t)MAX(used - self->cpu_charged, 0);
    self->cpu_charged = used;
}

jm_status_t jm_runner_answer(jm_runner_t *runner, jm_answer_t answer, const jm_bytes_t *parts,
                             size_t count, const char *note)
{
    jm_call_t *call = &runner->call;
    runner_result_t result = {call->task, answer, runner->started, clock_steady(), 0, 0};

    if (!runner->owes_answer || answer > JM_ANSWER_UNFIT)
        return error_status(error_set(FAULT_INPUT, "there is no task to give that answer to"));
    runner_fetch_allow(0);
    fflush(NULL);

    bool killed = result.ended - result.started >= QUICKEST_FORK &&
                  runner_state_end_children(&runner->in_tasks);

    usage_charge(runner, &result);

    bool sent = runner_files_collect(&runner->files, runner_output_await(&runner->output)) &&
                answer_send(runner, &result, parts, count, note,
                            runner->retires || (killed && runner->dedicated) ||
                                runner->files.state & RUNNER_HOLDS_REMOVED);
    bytes_release(&call->item, &call->item_file);
    call->task = call->attempt = call->seed = call->rank = call->size = 0;
    call->input_count = 0;
    runner_inputs_clear(&runner->parents);
    runner->owes_answer = false;
    return error_status(sent);
}
