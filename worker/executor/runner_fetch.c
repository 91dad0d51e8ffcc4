/* Brings what a running task asks for into the cache, and tells its runner where it is. */
#include "common/base/clock.h"
#include "worker/executor/runner_state.h"

#include <string.h>

static uint32_t fetch_holder(const runner_t *self)
{
    return HELD_FOR_FETCH + self->slot->number;
}

void runner_fetch_end(runner_t *self)
{
    mapped_files_release(self->slot->executor->mapped, fetch_holder(self));
    self->wanted.count = 0;
    self->wanted_at = 0;
}

bool runner_fetch_begin(runner_t *self, frame_t *frame)
{
    if (self->wanted_at || frame->size == 0 || frame->size % sizeof(runner_file_t) != 0 ||
        frame->size > RUNNER_FETCH_LIMIT * sizeof(runner_file_t))
        return false;
    runner_fetch_end(self);
    for (runner_file_t file; frame_take(frame, &file, sizeof file);)
        VECTOR_PUSH(self->wanted, file);
    self->wanted_at = clock_steady();
    return true;
}

static bool is_among(uint64_t job, const uint64_t *jobs, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (jobs[i] == job)
            return true;
    return false;
}

/* The manager would give this worker other users' streams too. */
static bool job_may_read(const worker_job_t *job, const runner_file_t *file)
{
    const Pb__Assign *assign = job->assign;

    if (!file->task)
        return file->job == job->id;
    return file->attempt && file->stream < PB__STREAM__NOTE &&
           (file->job == job->id || is_among(file->job, assign->upstream, assign->n_upstream) ||
            is_among(file->job, assign->upstream_each, assign->n_upstream_each) ||
            is_among(file->job, assign->group_jobs, assign->n_group_jobs));
}

static mapped_state_t file_get(runner_t *self, const runner_file_t *file)
{
    const worker_job_t *job = self->batches.at[0].batch.job;
    cache_entry_t entry = {.digest = file->digest};

    if (!job_may_read(job, file))
        return (mapped_state_t){.failure = "the task asked its worker for another job's data"};
    if (file->task)
        entry = cache_entry_for_stream(file->job, file->task, file->attempt, file->stream);
    return mapped_files_get(self->slot->executor->mapped, job, fetch_holder(self), &entry, true);
}

void runner_fetch_advance(runner_t *self)
{
    const char *paths[RUNNER_FETCH_LIMIT], *failure = NULL;
    frames_t *answers = &self->value_files;
    size_t count = 0;

    for (size_t i = 0; i < self->wanted.count && !failure; i++) {
        mapped_state_t file = file_get(self, &self->wanted.at[i]);

        failure = file.failure;
        if (file.path)
            paths[count++] = file.path;
    }
    if (!failure && count < self->wanted.count)
        return;

    int64_t now = clock_steady();

    self->since = MIN(self->since + now - self->wanted_at, now); /* the wait is not the task's */
    self->wanted_at = 0;
    if (failure) {
        frames_put(answers, RUNNER_NOT_FETCHED, failure, strlen(failure) + 1);
        runner_fetch_end(self);
    } else {
        frames_put(answers, RUNNER_FETCHED, NULL, 0);
        for (size_t i = 0; i < count; i++)
            frames_add(answers, paths[i], strlen(paths[i]) + 1);
    }
    if (!frames_flush(answers) || frames_has_unsent(answers))
        frames_close(answers);
}
