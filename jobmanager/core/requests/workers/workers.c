/* ListWorkers and WorkerControl. An admin controls any worker, and a user their own. */
#include "jobmanager/core/requests/workers/workers.h"
#include "jobmanager/core/state/held.h"
#include "jobmanager/core/state/indexes.h"
#include "jobmanager/core/state/outbox.h"
#include "jobmanager/core/state/wakeups.h"
#include "jobmanager/core/tasks/attempts/run_times.h"
#include "jobmanager/core/tasks/sources/source_reach.h"
#include "jobmanager/core/tasks/workers/forgetting.h"
#include "jobmanager/core/tasks/workers/presence.h"

#include <string.h>

#define WORKERS_PER_PAGE 1024

static bool worker_has_only_copy(const worker_t *worker)
{
    const held_t *held;

    LIST_FOREACH (held, &worker->held_results, in_worker)
        if (!held_is_copied(held))
            return true;
    return false;
}

static char *worker_state(core_t *core, const worker_t *worker)
{
    if (worker->row.forgotten)
        return "forgotten";
    if (worker_is_revoked(core, worker))
        return "revoked";
    if (worker->row.failing)
        return "failed";
    if (worker_sleeps(worker) && worker->row.presence != WORKER_STOPPED)
        return "asleep";
    if (worker->row.presence != WORKER_PRESENT)
        return worker->row.presence == WORKER_LOST ? "lost" : "stopped";
    if (!worker->peer)
        return "unreachable";
    if (worker->row.drained || worker->stopping)
        return worker->held || worker_has_only_copy(worker) ? "draining" : "drained";
    return *worker->paused || worker->key_unconfirmed ? "paused" : "ready";
}

static bool worker_is_open_to(const worker_t *worker, const request_t *request)
{
    return request->key->role == PB__ROLE__ADMIN || worker->row.scope == request->user->row.id;
}

static Pb__NodeStatus *node_copy(core_t *core, const Pb__NodeStatus *node, bool with_private)
{
    Pb__NodeStatus shown = PB__NODE_STATUS__INIT;

    if (node)
        shown = *node;
    shown.power = NULL;
    if (!with_private)
        shown.n_settings = shown.n_faults = 0;
    return wire_copy(outbox_arena(core), &shown);
}

static void running_list(arena_t *arena, const worker_t *worker, Pb__WorkerInfo *info)
{
    info->n_running = worker->running.count;
    info->running = arena_alloc(arena, info->n_running * sizeof(Pb__RunningTask *));
    for (size_t i = 0; i < info->n_running; i++) {
        const running_t *running = &worker->running.at[i];
        Pb__RunningTask *task = info->running[i] = WIRE_NEW(arena, running_task);

        task->job = running->job;
        task->task = running->task;
        task->attempt = running->attempt;
        task->started = (uint64_t)running->started_at;
    }
}

static uint32_t worker_busy(core_t *core, const worker_t *worker)
{
    uint32_t busy = worker->peer ? worker->dying + worker->speculative_attempts : 0;

    for (size_t i = 0; i < worker->running.count; i++) {
        const job_t *job = job_find(core, worker->running.at[i].job);

        busy += job && !job->needs->slotless ? job->needs->cpus : 0;
    }
    return busy;
}

static const char *worker_why(core_t *core, const request_t *request, const worker_t *worker)
{
    if (worker->row.failing && !worker_is_revoked(core, worker))
        return worker_is_open_to(worker, request) ? worker->row.failure : "";
    if (!worker->peer)
        return "";
    return worker->key_unconfirmed ? "the manager was restored, and waits for its other workers"
                                   : worker->paused;
}

static void log_list(arena_t *arena, const worker_t *worker, Pb__WorkerInfo *info)
{
    char *rest = arena_string(arena, worker->log.count ? (char *)worker->log.at : "");
    size_t count = 0;

    for (const char *end = rest; (end = strchr(end, '\n')); end++)
        count++;
    info->log = arena_alloc(arena, count * sizeof *info->log);
    while (info->n_log < count)
        info->log[info->n_log++] = strsep(&rest, "\n");
}

static Pb__WorkerInfo *worker_describe(core_t *core, const request_t *request,
                                       const worker_t *worker)
{
    arena_t *arena = outbox_arena(core);
    bool details = request->message->list_workers->details;
    Pb__WorkerInfo *info = WIRE_NEW(arena, worker_info);

    info->node = node_copy(core, worker->node, details && worker_is_open_to(worker, request));
    info->node->kind = "worker";
    info->node->name = arena_string(arena, worker->row.name);
    info->node->host = arena_string(arena, worker->row.host);
    info->node->state = worker_state(core, worker);
    info->node->slots = worker->row.slots;
    info->node->busy = MIN(worker_busy(core, worker), worker->row.slots);
    info->why = arena_string(arena, worker_why(core, request, worker));
    info->drained = worker->row.drained;
    info->stopping = worker->stopping && worker->row.presence == WORKER_PRESENT;
    if (worker->row.scope)
        info->user = arena_string(arena, user_find(core, worker->row.scope)->row.name);
    if (worker_is_open_to(worker, request)) {
        info->peer_address = arena_string(arena, worker->address);
        info->failure = arena_string(arena, worker->row.failure);
        info->failed_at = (uint64_t)worker->row.failed_at;
    }
    info->load = worker->load;
    info->speed = (float)worker_speed(worker, false);
    info->gpu_speed = info->node->n_gpus ? (float)worker_speed(worker, true) : 0;
    info->outside_load = worker->outside_load;
    info->gpus_taken_outside =
        worker->gpus_taken_outside == UINT64_MAX ? 0 : worker->gpus_taken_outside;
    info->memory_used = worker->allocated.memory;
    info->closes_in =
        worker->closes_at ? (uint64_t)MAX(worker->closes_at - core->now.steady, 1) : 0;
    info->n_gpu_shares_used = info->node->n_gpus;
    info->gpu_shares_used = arena_alloc(arena, info->node->n_gpus * sizeof(uint32_t));
    for (size_t g = 0; g < info->node->n_gpus; g++)
        info->gpu_shares_used[g] =
            howmany(worker->allocated.card_parts[g], CARD_PARTS / GPU_SHARES);
    info->heard_at = (uint64_t)MAX(worker->heard_at ?: worker->row.left_at, worker->row.failed_at);
    reach_describe(core, worker, info);
    if (details)
        running_list(arena, worker, info);
    return info;
}

static void workers_list(core_t *core, const request_t *request, Pb__Cluster *cluster)
{
    size_t next = request->message->list_workers->after;
    size_t bytes = 0;

    cluster->workers = arena_alloc(outbox_arena(core), WORKERS_PER_PAGE * sizeof(Pb__WorkerInfo *));
    for (;
         next < core->workers.count && cluster->n_workers < WORKERS_PER_PAGE && bytes < PAGE_BYTES;
         next++) {
        const worker_t *worker = core->workers.at[next];

        if (!worker->row.forgotten) {
            cluster->workers[cluster->n_workers] = worker_describe(core, request, worker);
            bytes += pb__worker_info__get_packed_size(cluster->workers[cluster->n_workers++]);
        }
    }
    cluster->more = next < core->workers.count ? (uint32_t)next : 0;
}

static void resources_list(core_t *core, Pb__NodeStatus *node)
{
    named_counts_t counts = core->settings.resources;

    node->n_resources = counts.count;
    node->resources = arena_alloc(outbox_arena(core), counts.count * sizeof(Pb__Resource *));
    for (size_t i = 0; i < counts.count; i++) {
        node->resources[i] = WIRE_NEW(outbox_arena(core), resource);
        node->resources[i]->name = arena_string(outbox_arena(core), counts.at[i].name);
        node->resources[i]->count = counts.at[i].count;
    }
}

/* NULL after a refusal. */
static worker_t *worker_to_control(core_t *core, const request_t *request, const char *name)
{
    worker_t *worker = worker_for(core, request, name, "worker");

    if (!worker || worker_is_open_to(worker, request))
        return worker;
    outbox_refuse(core, reply_to(request), PB__REFUSAL__CAUSE__FORBIDDEN,
                  "only an admin may control worker '%s'", name);
    return NULL;
}

static void one_worker_list(core_t *core, const request_t *request, const worker_t *worker,
                            Pb__Cluster *cluster)
{
    Pb__WorkerInfo *info = worker_describe(core, request, worker);

    log_list(outbox_arena(core), worker, info);
    cluster->workers = arena_copy(outbox_arena(core), &info, sizeof(Pb__WorkerInfo *));
    cluster->n_workers = 1;
}

void on_list_workers(core_t *core, const request_t *request)
{
    const char *name = request->message->list_workers->name;
    const worker_t *one = *name ? worker_to_control(core, request, name) : NULL;

    if (*name && !one)
        return;

    Pb__Cluster *cluster = outbox_reply(core, reply_to(request), PB__MESSAGE__BODY_CLUSTER);

    cluster->manager =
        node_copy(core, core->status,
                  request->message->list_workers->details && request->key->role == PB__ROLE__ADMIN);
    cluster->manager->slots = core->connected_slots;
    cluster->manager->busy = core->running;
    resources_list(core, cluster->manager);
    cluster->paused = core->cluster.paused;
    cluster->disk_full = disk_is_full(core->disk);
    cluster->disk_free = core->disk_free;
    cluster->backup_at = (uint64_t)core->backup_at;
    cluster->personal = core->settings.personal;
    cluster->through_manager = core->settings.through_manager;
    cluster->jobs = core->job_count;
    cluster->unended_jobs = core->unended_jobs;
    cluster->user = arena_string(outbox_arena(core), request->user->row.name);
    cluster->role = request->key->role;
    if (one)
        one_worker_list(core, request, one, cluster);
    else
        workers_list(core, request, cluster);
}

/* A worker's name is unique only among its owner's, or among the shared ones. */
static worker_t *namesake_from(core_t *core, const char *name, uint32_t scope)
{
    worker_t probe = {.row = {.name = (char *)name, .scope = scope}};
    worker_t *worker = RB_NFIND(worker_names, &core->worker_names, &probe);

    return worker && strcmp(worker->row.name, name) == 0 ? worker : NULL;
}

static worker_t *worker_qualified(core_t *core, const char *text)
{
    const char *slash = strchr(text, '/');
    const user_t *user =
        slash
            ? user_named(core, arena_format(outbox_arena(core), "%.*s", (int)(slash - text), text))
            : NULL;

    return user ? worker_named(core, slash + 1, user->row.id) : NULL;
}

/* Nothing that a user calls a worker changes what an admin's name for a shared one means. */
worker_t *worker_for(core_t *core, const request_t *request, const char *name, const char *what)
{
    bool admin = request->key->role == PB__ROLE__ADMIN;
    worker_t *worker = (admin ? NULL : worker_named(core, name, request->user->row.id))
                           ?: worker_named(core, name, 0)
                           ?: worker_qualified(core, name);

    if (worker)
        return worker;
    worker = namesake_from(core, name, 0);
    if (worker && !namesake_from(core, name, worker->row.scope + 1))
        return worker;
    if (worker)
        outbox_refuse(core, reply_to(request), PB__REFUSAL__CAUSE__INVALID,
                      "several users have a worker named '%s': say whose, as in '%s/%s'", name,
                      user_find(core, worker->row.scope)->row.name, name);
    else
        outbox_refuse(core, reply_to(request), PB__REFUSAL__CAUSE__NOT_FOUND,
                      "there is no %s named '%.200s': see 'jm workers'", what, name);
    return NULL;
}

static void worker_stop(core_t *core, worker_t *worker)
{
    worker->stopping = true;
    outbox_tell(core, worker, PB__MESSAGE__BODY_STOP);
    wake_scheduler(core, (wakeup_t){.reason = WAKE_WORKER_CHANGED, .worker = worker});
}

void workers_stop(core_t *core)
{
    worker_t *worker;

    RB_FOREACH (worker, worker_peers, &core->worker_peers)
        if (!worker->stopping)
            worker_stop(core, worker);
}

static void worker_set_drained(core_t *core, worker_t *worker, bool drained)
{
    worker_row_t row = worker->row;

    row.drained = drained;
    worker_record(core, row);
    wake_scheduler(core, (wakeup_t){.reason = WAKE_WORKER_BARRED, .worker = worker});
    wake_scheduler(core, (wakeup_t){.reason = WAKE_WORKER_CHANGED, .worker = worker});
}

void on_worker_control(core_t *core, const request_t *request)
{
    const Pb__WorkerControl *control = request->message->worker_control;
    worker_t *worker = worker_to_control(core, request, control->name);
    reply_to_t to = reply_to(request);
    bool drain = control->action == PB__WORKER_CONTROL__ACTION__DRAIN;
    bool stop = control->action == PB__WORKER_CONTROL__ACTION__STOP;

    if (!worker)
        return;

    bool is_gone = worker->row.presence != WORKER_PRESENT;

    if (drain || control->action == PB__WORKER_CONTROL__ACTION__RESUME) {
        worker_set_drained(core, worker, drain);
    } else if (worker->peer && stop) {
        worker_stop(core, worker);
    } else if (worker->peer && control->action == PB__WORKER_CONTROL__ACTION__RESTART) {
        outbox_tell(core, worker, PB__MESSAGE__BODY_RESTART)->message->restart->now = control->now;
    } else if (control->action == PB__WORKER_CONTROL__ACTION__FORGET && is_gone) {
        worker_forget(core, worker);
    } else if (!stop || !is_gone ||
               (worker->row.presence == WORKER_LOST && !worker_is_revoked(core, worker))) {
        outbox_refuse(core, to, PB__REFUSAL__CAUSE__FAILED, "worker '%s' is %s, and cannot do that",
                      control->name, worker_state(core, worker));
        return;
    }
    outbox_reply(core, to, PB__MESSAGE__BODY_DONE);
}
