/* The core's entry points, which pass each event down to the layer that it concerns. */
#include "jobmanager/core/core.h"
#include "jobmanager/core/requests/jobs/clients.h"
#include "jobmanager/core/requests/jobs/damage.h"
#include "jobmanager/core/requests/jobs/lifecycle.h"
#include "jobmanager/core/requests/jobs/retry.h"
#include "jobmanager/core/requests/jobs/waiters.h"
#include "jobmanager/core/requests/routes.h"
#include "jobmanager/core/requests/transfers/permits.h"
#include "jobmanager/core/requests/transfers/saves.h"
#include "jobmanager/core/requests/transfers/source_orders.h"
#include "jobmanager/core/requests/transfers/tunnel_permits.h"
#include "jobmanager/core/requests/users/revocations.h"
#include "jobmanager/core/requests/users/users.h"
#include "jobmanager/core/requests/workers/workers.h"
#include "jobmanager/core/schedule/read_ahead.h"
#include "jobmanager/core/schedule/scheduler.h"
#include "jobmanager/core/schedule/waking.h"
#include "jobmanager/core/state/allocations.h"
#include "jobmanager/core/state/apply.h"
#include "jobmanager/core/state/extras.h"
#include "jobmanager/core/state/indexes.h"
#include "jobmanager/core/state/task_sizes.h"
#include "jobmanager/core/state/wakeups.h"
#include "jobmanager/core/tasks/attempts/blame.h"
#include "jobmanager/core/tasks/attempts/lost_attempts.h"
#include "jobmanager/core/tasks/attempts/run_times.h"
#include "jobmanager/core/tasks/credentials.h"
#include "jobmanager/core/tasks/damaged_results.h"
#include "jobmanager/core/tasks/dependencies.h"
#include "jobmanager/core/tasks/early/claims.h"
#include "jobmanager/core/tasks/early/endings.h"
#include "jobmanager/core/tasks/held/lineage.h"
#include "jobmanager/core/tasks/quotas.h"
#include "jobmanager/core/tasks/recovery.h"
#include "jobmanager/core/tasks/usage.h"
#include "jobmanager/core/tasks/workers/forgetting.h"
#include "jobmanager/core/tasks/workers/presence.h"

#include <stdlib.h>

static void batch_open(core_t *core)
{
    core->batch = mem_zeroed(sizeof *core->batch);
    core->batch->serial = ++core->batch_serial;
}

core_t *core_new(const core_settings_t *settings)
{
    core_t *core = mem_zeroed(sizeof *core);

    core_configure(core, settings);
    core->status = WIRE_NEW(&core->status_arena, node_status);
    TAILQ_INIT(&core->touched);
    TAILQ_INIT(&core->recent.results);
    TAILQ_INIT(&core->held.at_workers);
    core->scheduler = scheduler_new();
    sources_new(core);
    batch_open(core);
    return core;
}

void core_destroy(core_t **self)
{
    core_t *core = *self;
    job_t *job;

    if (!core)
        return;
    RB_FOREACH (job, job_ids, &core->jobs)
        waiters_refuse(core, job, NULL, PB__REFUSAL__CAUSE__BUSY, "");
    sources_free(core);
    scheduler_free(core);
    state_free(core);
    batch_destroy(&core->batch);
    arena_clear(&core->status_arena);
    arena_clear(&core->reply_arena);
    arena_clear(&core->settings_arena);
    free(core);
    *self = NULL;
}

static void counts_keep(arena_t *arena, named_counts_t *counts)
{
    named_count_t *kept = arena_copy(arena, counts->at, counts->count * sizeof *kept);

    for (size_t i = 0; i < counts->count; i++)
        kept[i].name = arena_string(arena, kept[i].name);
    counts->at = kept;
}

void core_configure(core_t *core, const core_settings_t *settings)
{
    arena_t *arena = &core->settings_arena;
    job_t *job;

    /* Their alarms were set for the old times. */
    if (settings->keep != core->settings.keep ||
        settings->keep_delivered != core->settings.keep_delivered)
        RB_FOREACH (job, job_ids, &core->jobs)
            job_touch(core, job);
    arena_clear(arena);
    core->settings = *settings;
    core->settings.name = arena_string(arena, settings->name);
    core->settings.usage_half_life = settings->usage_half_life ?: DAY;
    counts_keep(arena, &core->settings.shares);
    counts_keep(arena, &core->settings.user_slots);
    counts_keep(arena, &core->settings.user_disk);
    counts_keep(arena, &core->settings.resources);
    core->quotas_review_at = 0;
    forgetting_review_soon(core);
    waking_review_soon(core);
    for (size_t i = 0; i < core->users.count; i++)
        user_configure(core, core->users.at[i]);
    wake_scheduler(core, (wakeup_t){.reason = WAKE_ROOM});
}

void core_start(core_t *core, moment_t now)
{
    job_t *job;

    core->now = now;
    core->started_at = core->active_at = now.steady;
    core->run = (uint64_t)now.wall;
    for (size_t i = 0; i < core->workers.count; i++)
        if (core->workers.at[i]->row.presence == WORKER_PRESENT)
            worker_renew_lease(core, core->workers.at[i]);
    forgetting_review_soon(core);
    waking_review_soon(core);
    RB_FOREACH (job, job_ids, &core->jobs) {
        recovery_check(core, job);
        job->asked_at = now.steady;
        job->recheck_blocked = true;
        if (!job_succeeded(job))
            task_sizes_recover(job);
        run_times_begin(core, job);
        blame_recover(core, job);
        lineage_on_start(core, job);
        claims_await(core, job);
    }
}

void core_set_time(core_t *core, moment_t now)
{
    core->stalled_time += disk_is_stuck(core->disk) ? now.steady - core->now.steady : 0;
    core->now = now;
    alarms_ring(core);
}

int64_t core_deadline(const core_t *core)
{
    return alarms_next(core);
}

void core_extend_leases(core_t *core, int64_t by)
{
    core->stalled_time += disk_is_stuck(core->disk) ? 0 : by; /* which core_set_time counts */
    core->active_at += by;
    worker_leases_extend(core, by);
}

const Pb__Message *core_on_message(core_t *core, const sender_t *from, Pb__Message *message,
                                   arena_t *arena)
{
    const Pb__Message *reply = message_route(core, from, message, arena);

    scheduler_catch_up(core); /* a report's effect depends on what its worker holds now */
    return reply;
}

void core_on_progress(core_t *core, peer_t peer)
{
    worker_t *worker = worker_at(core, peer);

    if (worker)
        worker_renew_lease(core, worker);
}

void core_on_disconnect(core_t *core, peer_t peer)
{
    worker_t *worker = worker_at(core, peer);

    clients_on_disconnect(core, peer);
    if (worker)
        worker_on_disconnect(core, worker);
}

static void work_settle(core_t *core)
{
    core->recent.has_news = false;
    quotas_review(core);
    jobs_settle(core);
    claims_review(core);
    scheduler_run(core);
    jobs_settle(core);
    scheduler_catch_up(core);
}

const outgoing_t *core_next_early(core_t *core)
{
    if (core->recent.has_news)
        work_settle(core);
    if (core->early_taken < core->early.count)
        return core->early.at[core->early_taken++];
    core->early.count = core->early_taken = 0;
    return NULL;
}

batch_t *core_take_batch(core_t *core)
{
    sources_settle(core);
    work_settle(core);
    read_ahead_ask(core);

    batch_t *batch = core->batch;

    if (batch->count == 0 && batch->notices.count == 0 && batch->wakes.count == 0 &&
        !batch->revocations.len) {
        arena_clear(&batch->arena);
        return NULL;
    }
    batch_open(core);
    return batch;
}

void core_on_committed(core_t *core, const batch_t *batch, int64_t took)
{
    core->committed_serial = batch->serial;
    endings_on_committed(core);
    if (batch->records)
        core->commit_time = (3 * core->commit_time + took) / 4;
    for (size_t i = 0; i < batch->count; i++) {
        const outgoing_t *outgoing = batch->at[i].outgoing;

        if (outgoing && outgoing_met_damage(outgoing))
            damage_contain(core, outgoing);
        else if (outgoing && outgoing->fill & FILL_UNSUCCESSFUL)
            retry_continue(core, outgoing);
        else if (outgoing && !outgoing->peer && outgoing->fill & (FILL_SPEC | FILL_ITEMS))
            read_ahead_take(core, outgoing, batch->serial);
        else if (!outgoing && batch->at[i].record.kind == RECORD_LOOKUP)
            dependencies_on_lookup(core, batch->at[i].record.lookup);
    }
}

void core_on_disk(core_t *core, disk_t disk, uint64_t free_bytes)
{
    if (disk == DISK_FULL && core->disk != DISK_FULL)
        clients_on_disk_full(core);
    if (disk != core->disk) {
        wake_scheduler(core, (wakeup_t){.reason = WAKE_ROOM});
        claims_on_disk_change(core);
    }
    core->disk = disk;
    core->disk_free = free_bytes;
}

void core_set_status(core_t *core, const Pb__NodeStatus *status)
{
    arena_clear(&core->status_arena);
    core->status = wire_copy(&core->status_arena, status);
}

core_summary_t core_summary(const core_t *core)
{
    return (core_summary_t){
        .workers = core->connected,
        .slots = core->connected_slots,
        .busy = core->running,
        .working = core->leased || (core->ready_jobs && !core->cluster.paused),
        .paused = core->cluster.paused,
        .active_at = core->active_at,
    };
}

void core_recover(core_t *core, const record_t *record)
{
    recovery_apply(core, record);
}

void core_store_again(core_t *core)
{
    recovery_store_again(core);
}

void core_flush(core_t *core)
{
    usage_flush(core);
}

void core_stop_workers(core_t *core)
{
    workers_stop(core);
}

int core_check_key(core_t *core, const curve_key_t *key)
{
    return key_check(core, key);
}

bool core_admit_admin(core_t *core, const char *name, const curve_key_t *key)
{
    return admin_admit(core, name, key);
}

bool core_find_unconfirmed_keys(core_t *core)
{
    return keys_find_unconfirmed(core);
}

void core_confirm_keys(core_t *core, const char *by)
{
    keys_confirm(core, by);
}

bool core_recall_revocations(core_t *core, ProtobufCBinaryData list)
{
    return revocations_apply(core, list);
}

const Pb__Message *core_permit(core_t *core, const sender_t *from, const Pb__Message *message,
                               job_folder_t *folder)
{
    return permit_check(core, from, message, folder);
}

const Pb__Message *core_permit_tunnel(core_t *core, const sender_t *from,
                                      const Pb__Message *message, tunnel_route_t *route)
{
    return tunnel_permit(core, from, message, route);
}

bool core_owns_folder(core_t *core, const job_folder_t *folder)
{
    return job_keyed(core, folder->owner, &folder->key) != NULL;
}

uint64_t core_folder_job(core_t *core, const job_folder_t *folder)
{
    const job_t *job = job_keyed(core, folder->owner, &folder->key);

    return job ? job->row.id : 0;
}

void core_on_save_stored(core_t *core, peer_t peer, uint64_t request, const job_folder_t *folder,
                         uint32_t task, const save_t *save)
{
    saves_on_stored(core, (reply_to_t){peer, request}, job_keyed(core, folder->owner, &folder->key),
                    task, save);
}

void core_on_save_damaged(core_t *core, const job_folder_t *folder, uint32_t task,
                          const save_t *save)
{
    job_t *job = job_keyed(core, folder->owner, &folder->key);

    if (job)
        saves_on_damaged(core, job, task, save);
}

void core_on_no_room(core_t *core, const job_folder_t *folder, uint32_t task)
{
    job_t *job = job_keyed(core, folder->owner, &folder->key);

    if (!job)
        return;
    job_extras(job)->roomless_task = task;
    job_extras(job)->roomless_until = core->now.steady + PULSE_INTERVAL;
}

uint64_t core_quota_room(core_t *core, const job_folder_t *folder, uint32_t task)
{
    job_t *job = task ? job_keyed(core, folder->owner, &folder->key) : NULL;
    const span_t *span = job ? span_holding(job, task) : NULL;

    /* Or a cancel could not free its slot. Its worker has cut its output short. */
    if (span && span->row.state == SPAN_CANCELLING)
        return UINT64_MAX;
    return quota_room(user_find(core, folder->owner), task != 0);
}

const char *core_on_over_quota(core_t *core, const job_folder_t *folder, uint32_t task,
                               uint64_t size)
{
    return quota_on_refused(core, user_find(core, folder->owner),
                            task ? job_keyed(core, folder->owner, &folder->key) : NULL, size);
}

void core_on_files_changed(core_t *core, const job_folder_t *folder, int64_t change)
{
    quota_on_stored(core, user_find(core, folder->owner),
                    job_keyed(core, folder->owner, &folder->key), change);
}

void core_on_files_measured(core_t *core, uint32_t owner, const folder_use_t *folders, size_t count)
{
    user_t *user = user_find(core, owner);

    if (user)
        quota_on_measured(core, user, folders, count);
}

void core_set_backup_time(core_t *core, int64_t wall)
{
    core->backup_at = wall;
}

bool core_attempt_is_held(core_t *core, const job_folder_t *folder, uint32_t task, uint32_t attempt)
{
    job_t *job = job_keyed(core, folder->owner, &folder->key);
    const held_t *held = job ? held_uncopied(job, task) : NULL;

    return job && (attempt_holder(job, task, attempt) ||
                   (held && held->row.attempt == attempt && held->row.worker));
}

bool core_attempt_was_lost(core_t *core, const job_folder_t *folder, uint32_t task,
                           uint32_t attempt)
{
    const job_t *job = job_keyed(core, folder->owner, &folder->key);

    return job && attempt_was_lost(job, task, attempt);
}

bool core_has_damaged_files(core_t *core, const job_folder_t *folder)
{
    const job_t *job = job_keyed(core, folder->owner, &folder->key);

    return job && job->extras->damaged_files.count > 0;
}

void core_on_damaged_file(core_t *core, const job_folder_t *folder, uint32_t task, uint32_t attempt)
{
    job_t *job = job_keyed(core, folder->owner, &folder->key);

    if (job)
        damaged_file_note(job, task, attempt);
}
