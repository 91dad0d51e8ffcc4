/* The jobs that the worker knows, and their tasks that wait for a slot. */
#include "worker/core/state.h"

#include <stdlib.h>
#include <string.h>

held_job_t *backlog_find_job(const worker_core_t *self, uint64_t id)
{
    held_job_t *job;

    TAILQ_FOREACH (job, &self->jobs, link)
        if (job->view.id == id)
            return job;
    return NULL;
}

/* `earlier` is the same job under other terms, or NULL. */
static held_job_t *job_add(worker_core_t *self, const Pb__Assign *assign, const held_job_t *earlier)
{
    held_job_t *job = mem_zeroed(sizeof *job);
    Pb__Assign lasting = *assign;

    lasting.tasks = NULL;
    lasting.items = lasting.inputs = NULL;
    Pb__Assign *kept = wire_copy(&job->arena, &lasting);
    if (!kept->owner)
        kept->owner = WIRE_NEW(&job->arena, owner);
    if (!kept->needs)
        kept->needs = WIRE_NEW(&job->arena, needs);
    job->view = (worker_job_t){
        .id = assign->tasks->job,
        .database = self->session.database,
        .serial = ++self->job_serials,
        .spec = kept->spec,
        .owner = kept->owner,
        .needs = kept->needs,
        .assign = kept,
    };
    job->slots = earlier ? earlier->slots : mem_zeroed(sizeof *job->slots);
    job->slots->sharers++;
    TAILQ_INSERT_HEAD(&self->jobs, job, link);
    return job;
}

static void job_free_if_unused(worker_core_t *self, held_job_t *job)
{
    if (!job->forgotten || job->spans > 0)
        return;
    worker_act(self, WORKER_FORGET_JOB, 0, job->view.serial);
    if (--job->slots->sharers == 0)
        free(job->slots);
    arena_clear(&job->arena);
    free(job);
}

void backlog_forget_job(worker_core_t *self, held_job_t *job)
{
    TAILQ_REMOVE(&self->jobs, job, link);
    job->forgotten = true;
    job_free_if_unused(self, job);
}

static size_t disowned_spans(const worker_core_t *self, const held_job_t *job)
{
    const span_t *span;
    size_t count = 0;

    for (size_t i = 0; job->spans > 0 && i < self->slots.count; i++)
        TAILQ_FOREACH (span, &self->slots.at[i]->spans, link)
            count += span->job == job && span->fate >= FATE_DROPPED;
    return count;
}

void backlog_forget_unused_jobs(worker_core_t *self)
{
    held_job_t *job, *next;

    TAILQ_FOREACH_SAFE (job, &self->jobs, link, next)
        if (job->spans == disowned_spans(self, job))
            backlog_forget_job(self, job);
}

void backlog_release(worker_core_t *self, span_t *span)
{
    held_job_t *job = span->job;

    span_free(span);
    job_free_if_unused(self, job);
}

static void span_hand_back(worker_core_t *self, span_t *span)
{
    if (span->fate < FATE_DROPPED) {
        holdings_add(&self->reporting.returned, span->job->view.id, span->first, span->count,
                     span->attempt);
        self->reporting.urgent = true;
    }
    backlog_release(self, span);
}

static span_list_t *queue_for(worker_core_t *self, const span_t *span)
{
    return span->extra ? &self->extra_queue : &self->queue;
}

static void queue_add(worker_core_t *self, span_t *span, bool at_front)
{
    span_list_t *queue = queue_for(self, span);

    if (span->fate != FATE_RUN || self->paused || self->leaving) {
        span_hand_back(self, span);
        return;
    }
    if (at_front)
        TAILQ_INSERT_HEAD(queue, span, link);
    else
        TAILQ_INSERT_TAIL(queue, span, link);
    self->queued += span->count;
    self->next_expiry = MIN(self->next_expiry, span->expires);
}

static span_t *queue_remove(worker_core_t *self, span_t *span)
{
    TAILQ_REMOVE(queue_for(self, span), span, link);
    self->queued -= span->count;
    if (self->queued == 0)
        self->next_expiry = WORKER_NEVER;
    return span;
}

static bool column_valid(const Pb__Items *column, uint32_t count)
{
    return !column || column->n_sizes == 0 ||
           (column->n_sizes == count && wire_items_valid(column));
}

static bool assign_valid(const Pb__Assign *assign)
{
    const Pb__Holding *tasks = assign->tasks;

    return tasks && tasks->first > 0 && tasks->count > 0 &&
           (uint64_t)tasks->first + tasks->count - 1 <= JOB_TASKS_LIMIT &&
           column_valid(assign->items, tasks->count) && column_valid(assign->inputs, tasks->count);
}

static bool terms_differ(const Pb__Assign *one, const Pb__Assign *other)
{
    static Pb__Needs none = PB__NEEDS__INIT;
    const Pb__Assign *both[] = {one, other};
    bytes_t encoded[2] = {0};

    for (size_t i = 0; i < COUNT_OF(both); i++) {
        Pb__Assign terms = PB__ASSIGN__INIT;

        terms.spec = both[i]->spec;
        terms.needs = both[i]->needs ?: &none;
        terms.max_workers = both[i]->max_workers;
        terms.roster = both[i]->roster;
        wire_encode(&terms, &encoded[i]);
    }

    bool differ = encoded[0].count != encoded[1].count ||
                  memcmp(encoded[0].at, encoded[1].at, encoded[0].count) != 0;

    free(encoded[0].at);
    free(encoded[1].at);
    return differ;
}

/* With other terms it is another job to the rest of the worker, so nothing that was prepared for
 * the old ones is used again. */
bool backlog_assign(worker_core_t *self, const Pb__Assign *assign, int64_t now)
{
    if (!assign_valid(assign))
        return false;
    held_job_t *job = backlog_find_job(self, assign->tasks->job);
    if (!job && !assign->spec)
        return false;
    if (!job || (assign->spec && terms_differ(job->view.assign, assign))) {
        held_job_t *earlier = job;

        job = job_add(self, assign, earlier);
        if (earlier)
            backlog_forget_job(self, earlier);
    }
    if (job->task_time == 0)
        job->task_time = (int64_t)MIN(assign->task_time, HOUR) * 1000;

    span_t *span = span_new(job, assign);
    span->expires = assign->patience && !span->extra
                        ? now + (int64_t)MIN(assign->patience, DURATION_LIMIT)
                        : WORKER_NEVER;
    queue_add(self, span, false);
    return true;
}

span_t *backlog_take(worker_core_t *self, span_t *first, uint32_t count)
{
    return queue_remove(self, span_split(first, count));
}

void backlog_put_back(worker_core_t *self, span_t *span)
{
    queue_add(self, span, true);
}

static void queue_condemn(worker_core_t *self, span_list_t *queue, const selection_t *selection,
                          fate_t fate)
{
    span_t *span, *next;

    TAILQ_FOREACH_SAFE (span, queue, link, next) {
        span_t *chosen = span_isolate(span, selection);
        if (chosen) {
            chosen->fate = fate;
            span_hand_back(self, queue_remove(self, chosen));
        }
    }
}

void backlog_condemn(worker_core_t *self, const selection_t *selection, fate_t fate)
{
    queue_condemn(self, &self->queue, selection, fate);
    queue_condemn(self, &self->extra_queue, selection, fate);
}

/* Those behind a late one go back with it, so that they do not pass it. */
void backlog_expire(worker_core_t *self, int64_t now)
{
    span_t *span, *next;
    bool late = false;

    if (now < self->next_expiry)
        return;
    self->next_expiry = WORKER_NEVER;
    TAILQ_FOREACH_SAFE (span, &self->queue, link, next) {
        late |= span->expires <= now && !held_job_is_at_limit(span->job);
        if (span->expires <= now || (late && span->expires != WORKER_NEVER))
            span_hand_back(self, queue_remove(self, span));
        else
            self->next_expiry = MIN(self->next_expiry, span->expires);
    }
}
