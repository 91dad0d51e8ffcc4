/* The runner's end of common/runner_protocol.h. */
#include "client/lib/error.h"
#include "client/lib/runner_files.h"
#include "client/lib/task_credential.h"
#include "common/clock.h"
#include "common/fs.h"
#include "common/runner_protocol.h"
#include "common/task_inputs.h"
#include "common/task_launch.h"

#include <endian.h>
#include <fcntl.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#define YIELDS_BEFORE_SLEEP 20
#define MEASURED_FROM MILLISECOND /* asking would slow shorter tasks down */
#define LONGEST_OUTPUT_PAUSE (20 * MILLISECOND)

_Static_assert((int)JM_ANSWER_ERROR == RUNNER_RAISED && (int)JM_ANSWER_UNFIT == RUNNER_UNFIT,
               "an answer is sent as it is");

/* A size for each task of a batch, and their bytes. */
typedef struct {
    frame_t sizes, bytes;
} column_t;

struct jm_runner {
    frames_t orders, results;
    int outputs[2];        /* copies, since a task may redirect its own */
    runner_files_t *files; /* NULL in place */
    jm_call_t call;
    runner_job_t job;
    credential_t credential;
    bool has_credential;
    int64_t cpu_charged; /* of the process's CPU time, to earlier tasks */
    bool in_job, job_has_ended, job_has_tasks, owes_answer;
    bytes_t job_data; /* or the path of its file */
    bool job_data_is_file;

    /* What is left of the batch, which lies in `orders`. */
    runner_tasks_t batch;
    column_t items, inputs;
    VECTOR(jm_input_t) parents;
    int64_t started;
};

/* A process has one set of descriptors, and so one runner. */
static const jm_runner_t *the_runner;

bool task_credential(credential_t *credential)
{
    const char *text = getenv(CREDENTIAL_VARIABLE);

    if (!the_runner)
        return text && credential_parse(text, credential);
    if (!the_runner->owes_answer || !the_runner->has_credential)
        return false;
    *credential = the_runner->credential;
    credential_issue(credential, &the_runner->job.ticket_secret, the_runner->call.task,
                     the_runner->call.attempt);
    return true;
}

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
    the_runner = self;
    self->orders.fd = RUNNER_ORDERS_FD;
    self->results.fd = RUNNER_RESULTS_FD;
    self->outputs[0] = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0);
    self->outputs[1] = fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, 0);
    if (getenv(RUNNER_FILES_VARIABLE))
        self->files = runner_files_new(&self->results);
    unsetenv(RUNNER_FILES_VARIABLE);
    frames_put(&self->results, RUNNER_READY, &version, sizeof version);
    frames_flush(&self->results); /* if the worker has gone, the first event says so */
    return JM_OK;
}

static bool file_map(const char *path, jm_bytes_t *bytes, const char **mapped_path)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    struct stat status = {0};
    void *data = MAP_FAILED;

    if (fd >= 0 && fstat(fd, &status) == 0)
        data =
            mmap(NULL, (size_t)MAX(status.st_size, 1), PROT_READ | PROT_WRITE, MAP_PRIVATE, fd, 0);
    if (data == MAP_FAILED)
        fault_record(error_fault(), FAULT_FAILED, "cannot read the task's data in '%s': %m", path);
    if (fd >= 0)
        close(fd);
    if (data == MAP_FAILED)
        return false;
    *bytes = (jm_bytes_t){data, (size_t)status.st_size};
    *mapped_path = path;
    return true;
}

static void bytes_release(jm_bytes_t *bytes, const char **mapped_path)
{
    if (*mapped_path)
        munmap((void *)bytes->data, MAX(bytes->size, 1));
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
    runner_files_destroy(&runner->files);
    frames_close(&runner->orders);
    frames_close(&runner->results);
    close(runner->outputs[0]);
    close(runner->outputs[1]);
    the_runner = NULL;
    free(runner->parents.at);
    free(runner);
}

static bool orders_malformed(void)
{
    return error_set(FAULT_FAILED, "the worker sent what this runner cannot read");
}

static bool job_begin(jm_runner_t *self, frame_t *frame)
{
    uint64_t peak_memory;

    if (!frame_take(frame, &self->job, sizeof self->job))
        return orders_malformed();
    self->in_job = true;
    self->call.job = self->job.id;
    self->has_credential = memchr(frame->data, 0, frame->size) &&
                           credential_parse((const char *)frame->data, &self->credential);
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
    return (frame_take(frame, &self->batch, sizeof self->batch) &&
            column_take(frame, batch->count, &self->items) &&
            (!(batch->flags & RUNNER_WITH_INPUTS) ||
             column_take(frame, batch->count, &self->inputs))) ||
           orders_malformed();
}

static bool inputs_read(jm_runner_t *self, frame_t inputs)
{
    self->parents.count = 0;
    for (task_input_t header; frame_take(&inputs, &header, sizeof header);) {
        bool elsewhere = le32toh(header.size) == TASK_INPUT_ELSEWHERE;
        size_t size = elsewhere ? 0 : le32toh(header.size);

        if (size > inputs.size)
            return orders_malformed();
        VECTOR_PUSH(self->parents, (jm_input_t){le32toh(header.task) & ~TASK_INPUT_HAS_FILES,
                                                elsewhere,
                                                {inputs.data, size}});
        inputs.data += size;
        inputs.size -= size;
    }
    self->call.inputs = self->parents.at;
    self->call.input_count = self->parents.count;
    return true;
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

static bool task_begin(jm_runner_t *self)
{
    jm_call_t *call = &self->call;
    frame_t item = column_next(&self->items);

    if (!inputs_read(self, column_next(&self->inputs)))
        return false;
    if (self->files && !self->job_has_tasks)
        runner_files_accept(self->files);
    self->job_has_tasks = true;
    call->task = self->batch.first++;
    call->attempt = self->batch.attempt;
    call->seed = task_launch_seed(self->job.seed, call->task);
    call->item = (jm_bytes_t){item.data, item.size};
    call->size = self->batch.together;
    call->rank = call->size ? call->task - 1 : 0;
    self->batch.count--;
    self->batch.flags &= ~(uint32_t)RUNNER_FIRST_IS_DUE;
    self->owes_answer = true;
    return !(self->batch.flags & RUNNER_ITEM_FILES) ||
           file_map(call->item.data, &call->item, &call->item_file);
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
        } else if (frame.kind == RUNNER_TASKS && !batch_begin(self, &frame)) {
            return false;
        }
    }
}

jm_status_t jm_runner_next(jm_runner_t *runner, jm_runner_event_t *event, const jm_call_t **call)
{
    *event = JM_RUNNER_DONE;
    *call = &runner->call;
    if (runner->owes_answer)
        return error_status(error_set(FAULT_INPUT, "task %u has no answer yet", (*call)->task));
    if (runner->job_has_ended)
        job_release(runner);
    return error_status(event_next(runner, event));
}

/* The worker gives what it reads to the task that has no result yet. */
static void output_await_read(int pipe)
{
    int unread = 0;

    for (int tries = 0; ioctl(pipe, FIONREAD, &unread) == 0 && unread > 0; tries++) {
        if (tries < YIELDS_BEFORE_SLEEP)
            sched_yield();
        else
            usleep((useconds_t)MIN(tries, LONGEST_OUTPUT_PAUSE));
    }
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
                        size_t count, const char *note)
{
    size_t total = 0;

    for (size_t i = 0; i < count; i++)
        total += parts[i].size;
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
    usage_charge(runner, &result);
    fflush(stdout);
    fflush(stderr);
    output_await_read(runner->outputs[0]);
    output_await_read(runner->outputs[1]);

    bool sent = (!runner->files || runner_files_send(runner->files)) &&
                answer_send(runner, &result, parts, count, note);
    bytes_release(&call->item, &call->item_file);
    call->task = call->attempt = call->seed = call->rank = call->size = 0;
    call->input_count = 0;
    runner->owes_answer = false;
    return error_status(sent);
}
