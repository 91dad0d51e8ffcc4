/* Applies a record to the state and keeps the indexes true. Nothing here acts on the change. */
#include "jobmanager/core/state/apply.h"
#include "jobmanager/core/state/allocations.h"
#include "jobmanager/core/state/apply_extras.h"
#include "jobmanager/core/state/extras.h"
#include "jobmanager/core/state/held.h"
#include "jobmanager/core/state/homes.h"
#include "jobmanager/core/state/indexes.h"
#include "jobmanager/core/state/options.h"
#include "jobmanager/core/state/user_disk.h"
#include "jobmanager/core/state/wakeups.h"

#include <stdlib.h>

job_worker_t *job_worker_get(job_t *job, worker_t *worker)
{
    job_worker_t *job_worker = job_worker_find(job, worker);

    if (job_worker)
        return job_worker;
    job_worker = mem_zeroed(sizeof *job_worker);
    job_worker->job = job;
    job_worker->worker = worker;
    RB_INSERT(job_worker_tree, &job->job_workers, job_worker);
    LIST_INSERT_HEAD(&worker->job_workers, job_worker, in_worker);
    return job_worker;
}

void job_worker_free(job_worker_t *job_worker)
{
    RB_REMOVE(job_worker_tree, &job_worker->job->job_workers, job_worker);
    LIST_REMOVE(job_worker, in_worker);
    if (job_worker->under_review)
        LIST_REMOVE(job_worker, in_review);
    free(job_worker->unsuited);
    free(job_worker);
}

void job_worker_review_later(job_worker_t *job_worker)
{
    if (!job_worker->under_review)
        LIST_INSERT_HEAD(&job_worker->job->reviews, job_worker, in_review);
    job_worker->under_review = true;
}

void job_touch(core_t *core, job_t *job)
{
    if (!job->touched)
        TAILQ_INSERT_TAIL(&core->touched, job, in_touched);
    job->touched = true;
}

static void job_set_ready(core_t *core, job_t *job, bool ready)
{
    wakeup_t wakeup = {.job = job->row.id};

    if (ready != job->ready)
        wakeup.reason = ready ? WAKE_JOB_HAS_TASKS : WAKE_JOB_NOT_READY;
    else if (ready && job_shares_by_weight(job))
        wakeup.reason = WAKE_JOB_SHARE;
    else
        return;
    core->ready_jobs += (uint32_t)(ready - job->ready);
    job->ready = ready;
    wake_scheduler(core, wakeup);
}

bool job_may_run(const job_t *job)
{
    const job_row_t *row = &job->row;

    return !row->held && !row->staged && !row->stop && !job_awaits_prerequisites(job) &&
           !job->options->is_template && !row->reopening && !job->suspended &&
           !job->user->disk.full && !job->awaits_claims;
}

void job_changed(core_t *core, job_t *job)
{
    bool may_run = job_may_run(job);

    if (!may_run)
        recent_message_forget(core, job, RECENT_SPEC);
    job_set_ready(core, job, may_run && job_backlog(job) > 0);
    job_touch(core, job);
}

static void span_count(core_t *core, job_t *job, const span_row_t *row, int sign)
{
    uint32_t change = (uint32_t)sign * span_size(row);

    job->requeued += row->state == SPAN_WAITING ? change : 0;
    job->blocked += row->state == SPAN_BLOCKED ? change : 0;
    if (row->state == SPAN_GATHERED)
        job_extras(job)->gathered += change;
    if (row->state == SPAN_DOUBTED)
        job_extras(job)->doubted += change;
    if (row->state == SPAN_RECALLED) {
        job_extras(job)->recalled += change;
        core->recalled += change;
    }
    if (span_is_leased(row))
        allocations_change(core, job_worker_get(job, worker_find(core, row->worker)), row, sign);
}

static void span_link(core_t *core, job_t *job, span_t *span)
{
    span_count(core, job, &span->row, 1);
    if (span->row.state == SPAN_WAITING) {
        RB_INSERT(waiting_tree, &job->waiting, span);
        wake_scheduler(core, (wakeup_t){.reason = WAKE_JOB_HAS_TASKS, .job = job->row.id});
        if (span->row.trial)
            LIST_INSERT_HEAD(&job->trials, span, in_list);
    } else if (span->row.state == SPAN_PARKED) {
        job_worker_t *job_worker = job_worker_get(job, worker_find(core, span->row.worker));

        LIST_INSERT_HEAD(&job_worker->parked, span, in_list);
        job_worker_review_later(job_worker);
    } else if (span_is_leased(&span->row)) {
        job_worker_t *job_worker = job_worker_get(job, worker_find(core, span->row.worker));

        LIST_INSERT_HEAD(&job_worker->leased, span, in_list);
    }
}

static void span_unlink(core_t *core, job_t *job, span_t *span)
{
    bool waiting = span->row.state == SPAN_WAITING;

    span_count(core, job, &span->row, -1);
    if (waiting)
        RB_REMOVE(waiting_tree, &job->waiting, span);
    if (waiting ? span->row.trial : span->row.state == SPAN_PARKED || span_is_leased(&span->row))
        LIST_REMOVE(span, in_list);
}

static void span_free(core_t *core, job_t *job, span_t *span)
{
    span_unlink(core, job, span);
    RB_REMOVE(span_tree, &job->spans, span);
    free(span);
}

static void apply_span(core_t *core, const span_row_t *row)
{
    job_t *job = job_find(core, row->job);
    span_t *span = span_from(job, row->last);

    if (span && span->row.last == row->last) {
        span_unlink(core, job, span);
        span->row = *row;
    } else {
        span = mem_zeroed(sizeof *span);
        span->row = *row;
        RB_INSERT(span_tree, &job->spans, span);
    }
    job->has_raised_memory |= row->raised_memory > 0;
    span_link(core, job, span);
    job_changed(core, job);
}

static void apply_span_gone(core_t *core, const span_row_t *row)
{
    job_t *job = job_find(core, row->job);

    span_free(core, job, span_from(job, row->last));
    job_changed(core, job);
}

static void job_enqueue(core_t *core, job_t *job)
{
    RB_INSERT(job_ranks, &core->queue, job);
    if (!job->row.ended_at)
        RB_INSERT(unended_ranks, &core->unended_queue, job);
    core->unended_jobs += !job->row.ended_at;
}

static void job_dequeue(core_t *core, job_t *job)
{
    RB_REMOVE(job_ranks, &core->queue, job);
    if (!job->row.ended_at)
        RB_REMOVE(unended_ranks, &core->unended_queue, job);
    core->unended_jobs -= !job->row.ended_at;
}

static void apply_job_new(core_t *core, const job_row_t *row, const job_terms_t *terms)
{
    job_t *job = mem_zeroed(sizeof *job);

    job->row = *row;
    job->key = terms->key;
    job->owner = terms->owner;
    job->submitted_at = terms->submitted_at;
    job->has_items = terms->has_items;
    job->user = user_find(core, terms->owner);
    job_options_take(core, job, &terms->options);
    job_extras_link(core, job);
    RB_INSERT(job_ids, &core->jobs, job);
    job_enqueue(core, job);
    RB_INSERT(job_keys, &core->job_keys, job);
    RB_INSERT(job_names, &core->job_names, job);
    core->cluster.last_job = MAX(core->cluster.last_job, row->id);
    core->job_count++;
    user_disk_change(core, job->user, (int64_t)row->bytes, 0);
    job_changed(core, job);
}

static void apply_job(core_t *core, const job_row_t *row)
{
    job_t *job = job_find(core, row->id);
    bool moves = job->row.rank != row->rank;
    bool changes_queues = moves || !job->row.ended_at != !row->ended_at;

    if (moves)
        job_set_ready(core, job, false); /* and so it enters its ready queue anew */
    if (changes_queues)
        job_dequeue(core, job);
    if (row->total > job->row.total)
        wake_scheduler(core, (wakeup_t){.reason = WAKE_JOB_HAS_TASKS, .job = job->row.id});
    user_disk_change(core, job->user, (int64_t)(row->bytes - job->row.bytes), 0);
    job->row = *row;
    if (changes_queues)
        job_enqueue(core, job);
    job_changed(core, job);
}

static void leases_count(core_t *core, job_t *job, int sign)
{
    job_worker_t *job_worker;
    const span_t *span;

    RB_FOREACH (job_worker, job_worker_tree, &job->job_workers)
        LIST_FOREACH (span, &job_worker->leased, in_list)
            allocations_change(core, job_worker, &span->row, sign);
}

/* Leases are counted by the new needs, as they would be after a restart. */
static void apply_job_revised(core_t *core, job_t *job, const Pb__JobOptions *options)
{
    recent_message_forget(core, job, RECENT_SPEC);
    job_set_ready(core, job, false);
    leases_count(core, job, -1);
    job_options_release(core, job);
    job_options_take(core, job, options);
    leases_count(core, job, 1);
    job_changed(core, job);
}

void job_alarm_free(core_t *core, job_t *job)
{
    if (job->alarm)
        alarm_clear(core, &job->alarm->alarm);
    free(job->alarm);
    job->alarm = NULL;
}

static void job_free(core_t *core, job_t *job)
{
    span_t *span, *next_span;
    job_worker_t *job_worker, *next_job_worker;

    RB_FOREACH_SAFE (span, span_tree, &job->spans, next_span)
        span_free(core, job, span);
    RB_FOREACH_SAFE (job_worker, job_worker_tree, &job->job_workers, next_job_worker)
        job_worker_free(job_worker);
    job_set_ready(core, job, false);
    if (job->touched)
        TAILQ_REMOVE(&core->touched, job, in_touched);
    job_alarm_free(core, job);
    RB_REMOVE(job_ids, &core->jobs, job);
    job_dequeue(core, job);
    RB_REMOVE(job_keys, &core->job_keys, job);
    RB_REMOVE(job_names, &core->job_names, job);
    core->job_count--;
    job->user->disk.refused_until = 0;
    user_disk_change(core, job->user, -(int64_t)job->row.bytes, -(int64_t)job->file_bytes);
    held_free_all(core, job);
    homes_free(job);
    recent_forget_job(core, job);
    job_extras_free(core, job);
    job_options_release(core, job);
    free(job);
}

static void apply_blame(core_t *core, const blame_row_t *row)
{
    job_worker_t *job_worker =
        job_worker_get(job_find(core, row->job), worker_find(core, row->worker));

    job_worker->blamed = !row->unproven;
    job_worker->suspected = row->unproven;
    job_worker->reason = row->reason;
    job_worker->code = row->code;
}

static void apply_reopened(core_t *core, uint64_t id)
{
    job_t *job = job_find(core, id);
    job_worker_t *job_worker;

    RB_FOREACH (job_worker, job_worker_tree, &job->job_workers)
        job_worker->blamed = job_worker->suspected = false;
}

/* Users and workers are numbered in order and never removed, so a new one is always the next. */
static void apply_user(core_t *core, const user_row_t *row)
{
    user_t *user = user_find(core, row->id);

    if (!user) {
        user = mem_zeroed(sizeof *user);
        user->row = (user_row_t){
            .id = row->id, .name = mem_string(row->name), .pool = row->pool, .origin = row->origin};
        user->usage.user = user->usage_now.user = row->id;
        user_configure(core, user);
        VECTOR_PUSH(core->users, user);
        RB_INSERT(user_names, &core->user_names, user);
    }
    mem_replace(&user->row.run_as, row->run_as);
}

static void apply_key(core_t *core, const key_row_t *row)
{
    known_key_t *key = key_find(core, &row->key);
    user_t *user = user_find(core, row->user);

    if (row->role == PB__ROLE__TASK && (!row->revoked || user->task_key_salt == row->uses))
        user->task_key_salt = row->revoked ? 0 : row->uses;
    if (!key) {
        key = mem_zeroed(sizeof *key);
        key->row.key = row->key;
        RB_INSERT(key_tree, &core->keys, key);
        LIST_INSERT_HEAD(&user->keys, key, of_user);
        user->key_count++;
    }
    free(key->row.host);
    free(key->row.used_from);
    key->row = *row;
    key->row.host = mem_string(row->host);
    key->row.used_from = mem_string(row->used_from);
}

static void apply_worker(core_t *core, const worker_row_t *row)
{
    worker_t *worker = worker_find(core, row->id);

    if (!worker) {
        worker = mem_zeroed(sizeof *worker);
        worker->row.name = mem_string(row->name);
        worker->row.scope = row->scope;
        worker->paused = mem_string("");
        worker->address = mem_string("");
        VECTOR_PUSH(core->workers, worker);
        RB_INSERT(worker_names, &core->worker_names, worker);
    }

    worker_row_t kept = *row;

    kept.name = worker->row.name;
    kept.host = mem_string(row->host);
    kept.node.data = mem_copy(row->node.data, row->node.len);
    kept.failure = mem_string(row->failure);
    free(worker->row.host);
    free(worker->row.node.data);
    free(worker->row.failure);
    worker->row = kept;

    known_key_t *key = key_find(core, &row->key);

    if (key)
        key->worker = worker;
    if (!worker->node && row->node.len)
        worker->node = wire_decode_as(&worker->node_arena, &pb__node_status__descriptor,
                                      row->node.data, row->node.len);
    worker->speeds[0] = worker->speeds[0] ?: row->speed;
    worker->speeds[1] = worker->speeds[1] ?: row->gpu_speed;
}

void state_apply(core_t *core, const record_t *record)
{
    switch (record->kind) {
    case RECORD_CLUSTER:
        core->cluster = record->cluster;
        break;
    case RECORD_USER:
        apply_user(core, &record->user);
        break;
    case RECORD_KEY:
        apply_key(core, &record->key);
        break;
    case RECORD_WORKER:
        apply_worker(core, &record->worker);
        break;
    case RECORD_JOB_NEW:
        apply_job_new(core, &record->new_job.row, record->new_job.terms);
        break;
    case RECORD_JOB:
        apply_job(core, &record->job);
        break;
    case RECORD_JOB_REVISED:
        apply_job_revised(core, job_find(core, record->new_job.row.id),
                          &record->new_job.terms->options);
        break;
    case RECORD_JOB_GONE:
        job_free(core, job_find(core, record->tasks.job));
        break;
    case RECORD_SPAN:
        apply_span(core, &record->span);
        break;
    case RECORD_SPAN_GONE:
        apply_span_gone(core, &record->span);
        break;
    case RECORD_BLAME:
        apply_blame(core, &record->blame);
        break;
    case RECORD_REOPENED:
        apply_reopened(core, record->tasks.job);
        break;
    default:
        apply_extra(core, record);
    }
}

static void worker_free(worker_t *worker)
{
    free(worker->row.name);
    free(worker->row.host);
    free(worker->row.node.data);
    free(worker->row.failure);
    free(worker->log.at);
    free(worker->address);
    free(worker->paused);
    free(worker->running.at);
    free(worker->claims.at);
    counts_free(&worker->allocated.counts);
    counts_free(&worker->allocated.extra_by_user);
    arena_clear(&worker->node_arena);
    free(worker);
}

static void user_free(user_t *user)
{
    known_key_t *key, *next;

    LIST_FOREACH_SAFE (key, &user->keys, of_user, next) {
        free(key->row.host);
        free(key->row.used_from);
        free(key);
    }
    free(user->row.name);
    free(user->row.run_as);
    free(user);
}

void state_free(core_t *core)
{
    job_t *job, *next_job;
    kind_t *kind, *next_kind;

    RB_FOREACH_SAFE (job, job_ids, &core->jobs, next_job)
        job_free(core, job);
    RB_FOREACH_SAFE (kind, kind_tree, &core->kinds, next_kind)
        free(RB_REMOVE(kind_tree, &core->kinds, kind));
    counts_free(&core->counts);
    free(core->wakeups.at);
    free(core->early.at);
    free(core->endings.at);
    free(core->claims.jobs.at);
    free(core->unsaved_speeds.at);
    free(core->revocations.at);
    for (size_t i = 0; i < core->workers.count; i++)
        worker_free(core->workers.at[i]);
    for (size_t i = 0; i < core->users.count; i++)
        user_free(core->users.at[i]);
    free(core->workers.at);
    free(core->users.at);
}
