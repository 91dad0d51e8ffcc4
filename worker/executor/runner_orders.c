/* What is sent to a runner. */
#include "common/base/clock.h"
#include "worker/executor/runner_state.h"
#include "worker/executor/saves.h"

#include <string.h>

void runner_orders_flush(void *context)
{
    runner_t *self = context;

    frames_flush(&self->orders);
    loop_watch(self->slot->executor->loop, &self->orders_watch, self->orders.fd,
               frames_has_unsent(&self->orders) ? EPOLLOUT : 0);
}

static order_result_t blob_need(runner_t *self, const worker_job_t *job, uint32_t holder,
                                const uint8_t *digest, bool checks, const char **path,
                                fault_t *fault)
{
    cache_entry_t entry = {0};

    memcpy(&entry.digest, digest, DIGEST_SIZE);

    mapped_state_t blob =
        mapped_files_get(self->slot->executor->mapped, job, holder, &entry, checks);

    *path = blob.path;
    if (blob.failure)
        fault_record(fault, FAULT_FAILED, "%s", blob.failure);
    return blob.failure ? ORDER_FAILED : blob.path ? ORDER_SENT : ORDER_WAITS;
}

/* Asks for every blob of the job's data. With `put`, they are all here and it is sent. */
static order_result_t job_data_visit(runner_t *self, const worker_job_t *job, bool put,
                                     fault_t *fault)
{
    const Pb__Items *data = job->spec->job_data;
    order_result_t worst = ORDER_SENT;
    size_t blobs_seen = 0, offset = 0;

    if (data && !wire_items_valid(data)) {
        fault_record(fault, FAULT_INPUT, "the job's data is malformed");
        return ORDER_FAILED;
    }
    for (size_t i = 0; data && i < data->n_sizes; offset += data->sizes[i++]) {
        const uint8_t *item = data->sizes[i] ? data->data.data + offset : NULL;
        const char *path = NULL;

        if (item && blobs_seen < data->n_in_blob && data->in_blob[blobs_seen] == i) {
            order_result_t result = blob_need(self, job, HELD_BY_JOB, item, !put, &path, fault);
            worst = MAX(worst, result);
            blobs_seen++;
        }
        if (put && path)
            frames_put(&self->orders, RUNNER_DATA_FILE, path, strlen(path) + 1);
        else if (put)
            frames_put(&self->orders, RUNNER_DATA, item, data->sizes[i]);
    }
    return worst;
}

static void job_put(runner_t *self, const worker_job_t *job, fault_t *fault)
{
    runner_job_t header = {.id = job->id, .seed = job->spec->seed};
    credential_t credential;
    arena_t arena = {0};
    const char *text =
        executor_credential(self->slot->executor, job, &credential, &header.ticket_secret)
            ? credential_format(&credential, &arena)
            : "";

    if (job->spec->shipped) {
        guardian_link_send(self->slot, GUARDIAN_SERVES,
                           &(guardian_job_t){job->id, job->database, job->serial},
                           sizeof(guardian_job_t));
        self->slot->known_job = 0;
    }
    if (self->job)
        frames_put(&self->orders, RUNNER_JOB_END, NULL, 0);
    job_data_visit(self, job, true, fault);
    frames_put(&self->orders, RUNNER_JOB, &header, sizeof header);
    frames_add(&self->orders, text, strlen(text) + 1);
    arena_clear(&arena);
    self->job = job->serial;
}

/* Without sizes, each is empty. */
static void column_put(frames_t *orders, uint32_t count, const uint32_t *sizes, const void *data)
{
    const uint32_t empty = 0;
    size_t total = 0;

    for (uint32_t i = 0; i < count; i++) {
        if (sizes)
            total += sizes[i];
        else
            frames_add(orders, &empty, sizeof empty);
    }
    frames_add(orders, sizes, sizes ? count * sizeof *sizes : 0);
    frames_add(orders, data, total);
}

static void items_put(frames_t *orders, const worker_batch_t *batch, const char *path)
{
    if (path)
        column_put(orders, 1, &(uint32_t){(uint32_t)strlen(path) + 1}, path);
    else
        column_put(orders, batch->count, batch->sizes, batch->data);
    if (batch->input_sizes)
        column_put(orders, batch->count, batch->input_sizes, batch->inputs);
}

order_result_t runner_orders_send(runner_t *self, runner_batch_t *given, fault_t *fault)
{
    const worker_batch_t *batch = &given->batch;
    bool new_job = self->job != batch->job->serial, first = given == self->batches.at;
    order_result_t data = new_job ? job_data_visit(self, batch->job, false, fault) : ORDER_SENT;
    const char *path = NULL;
    order_result_t item = batch->in_blob ? blob_need(self, batch->job, self->slot->number,
                                                     batch->data, true, &path, fault)
                                         : ORDER_SENT;

    if (data != ORDER_SENT || item != ORDER_SENT)
        return MAX(data, item);
    saves_introduce(self->slot, batch);
    if (new_job)
        job_put(self, batch->job, fault);

    int64_t now = clock_steady();
    given->serial = ++self->last_batch;
    given->start_by = now + START_WITHIN;
    if (first)
        self->since = self->drained_at = now;
    runner_tasks_t header = {
        .batch = given->serial,
        .start_by = given->start_by,
        .first = batch->first,
        .count = batch->count,
        .attempt = batch->attempt,
        .flags = (first ? RUNNER_FIRST_IS_DUE : 0) | (path ? RUNNER_ITEM_FILES : 0) |
                 (batch->input_sizes ? RUNNER_WITH_INPUTS : 0),
        .together = batch->terms.together,
    };
    frames_put(&self->orders, RUNNER_TASKS, &header, sizeof header);
    items_put(&self->orders, batch, path);
    runner_orders_flush(self);
    return ORDER_SENT;
}
