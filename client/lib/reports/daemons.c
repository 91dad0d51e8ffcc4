/* The reports of a cluster's daemons, from its manager, and of this host's, from their files. */
#include "client/lib/connection/channel.h"
#include "client/lib/reports/daemons_json.h"
#include "common/base/limits.h"
#include "common/base/text.h"
#include "common/net/node_file.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* `worker` may be NULL. */
static jm_gpu_t gpu_of(arena_t *arena, const Pb__NodeStatus *node, const Pb__WorkerInfo *worker,
                       size_t index)
{
    uint32_t shares =
        worker && index < worker->n_gpu_shares_used ? worker->gpu_shares_used[index] : 0;

    return (jm_gpu_t){.id = report_text(arena, node->gpus[index]->id),
                      .model = report_text(arena, node->gpus[index]->model),
                      .memory = node->gpus[index]->memory,
                      .used = (double)shares / GPU_SHARES,
                      .taken_outside = worker && worker->gpus_taken_outside >> index & 1};
}

static jm_node_t node_of(arena_t *arena, const Pb__NodeStatus *node, const Pb__WorkerInfo *worker)
{
    static const Pb__NodeStatus blank = PB__NODE_STATUS__INIT;

    node = node ?: &blank;

    size_t gpu_count = MIN(node->n_gpus, GPUS_LIMIT);
    jm_gpu_t *gpus = arena_alloc(arena, gpu_count * sizeof *gpus);

    for (size_t i = 0; i < gpu_count; i++)
        gpus[i] = gpu_of(arena, node, worker, i);
    return (jm_node_t){
        .kind = report_text(arena, node->kind),
        .name = report_text(arena, node->name),
        .host = report_text(arena, node->host),
        .version = report_text(arena, node->software),
        .address = report_text(arena, node->address),
        .architecture = report_text(arena, node->architecture),
        .state = report_text(arena, node->state),
        .pid = node->pid,
        .slots = node->slots,
        .busy = node->busy,
        .cpus = node->cpus,
        .started_at = report_seconds(node->started_at),
        .memory = node->memory,
        .scratch = node->scratch,
        .labels = report_texts(arena, node->labels, node->n_labels),
        .settings = report_texts(arena, node->settings, node->n_settings),
        .faults = report_texts(arena, node->faults, node->n_faults),
        .resources = report_resources(arena, node->resources, node->n_resources),
        .gpus = gpus,
        .gpu_count = gpu_count,
    };
}

static double hundredths(float value)
{
    return isfinite(value) ? round(value * 100.0) / 100 : 0;
}

static double gpus_used(const jm_node_t *node)
{
    double used = 0;

    for (size_t i = 0; i < node->gpu_count; i++)
        used += node->gpus[i].taken_outside ? 1 : node->gpus[i].used;
    return used;
}

static const jm_running_t *running_of(arena_t *arena, const Pb__WorkerInfo *worker)
{
    jm_running_t *running = arena_alloc(arena, worker->n_running * sizeof *running);

    for (size_t i = 0; i < worker->n_running; i++) {
        const Pb__RunningTask *task = worker->running[i];

        running[i] =
            (jm_running_t){task->job, task->task, task->attempt, report_seconds(task->started)};
    }
    return running;
}

static jm_worker_t worker_of(arena_t *arena, const Pb__WorkerInfo *worker, const char *caller)
{
    static const char *const ABSENT[] = {"lost",   "asleep",  "stopped",   "unreachable",
                                         "failed", "revoked", "forgotten", NULL};
    jm_node_t node = node_of(arena, worker->node, worker);

    return (jm_worker_t){
        .node = node,
        .present = !text_is_among(node.state, ABSENT),
        .ready = strcmp(node.state, "ready") == 0,
        .serves_caller = !*worker->user || strcmp(worker->user, caller) == 0,
        .why = report_text(arena, worker->why),
        .user = report_text(arena, worker->user),
        .peer_address = report_text(arena, worker->peer_address),
        .load = hundredths(worker->load),
        .outside_load = hundredths(worker->outside_load),
        .speed = hundredths(worker->speed),
        .gpu_speed = hundredths(worker->gpu_speed),
        .gpus_used = gpus_used(&node),
        .memory_used = worker->memory_used,
        .heard_at = report_seconds(worker->heard_at),
        .closes_in = report_seconds(worker->closes_in),
        .running = running_of(arena, worker),
        .running_count = worker->n_running,
        .serves_none = worker->serves_none,
        .on_loopback = worker->on_loopback,
        .unreached = report_texts(arena, worker->unreached, worker->n_unreached),
        .drained = worker->drained,
        .stopping = worker->stopping,
        .failure = report_text(arena, worker->failure),
        .failed_at = report_seconds(worker->failed_at),
        .log = report_texts(arena, worker->log, worker->n_log),
    };
}

/* All but the workers, which come in pages. */
static jm_cluster_report_t cluster_of(arena_t *arena, const Pb__Cluster *cluster)
{
    return (jm_cluster_report_t){
        .manager = node_of(arena, cluster->manager, NULL),
        .paused = cluster->paused,
        .direct_transfers = !cluster->through_manager,
        .disk_full = cluster->disk_full,
        .personal = cluster->personal,
        .disk_free = cluster->disk_free,
        .backup_at = report_seconds(cluster->backup_at),
        .jobs = cluster->jobs,
        .unended_jobs = cluster->unended_jobs,
        .user = report_text(arena, cluster->user),
        .role = (jm_role_t)cluster->role,
    };
}

static jm_status_t cluster_get(jm_t *jm, const char *name, bool details,
                               jm_cluster_report_t **report)
{
    jm_cluster_report_t *self = report_new(sizeof *self, cluster_json);
    arena_t *arena = report_arena(self);
    VECTOR(jm_worker_t) workers = {0};
    const Pb__Cluster *page;
    call_t call = {0};
    uint32_t after = 0;

    do {
        Pb__ListWorkers *list = CALL_BEGIN(&call, LIST_WORKERS);

        list->after = after;
        list->details = details;
        list->name = (char *)name;
        page = CALL_RUN(jm, &call, CLUSTER);
        if (page && !after)
            *self = cluster_of(arena, page);
        for (size_t i = 0; page && i < page->n_workers; i++)
            VECTOR_PUSH(workers, worker_of(arena, page->workers[i], page->user));
    } while (page && (after = page->more));
    self->workers = arena_copy(arena, workers.at, workers.count * sizeof *workers.at);
    self->worker_count = workers.count;
    *report = report_keep_if(self, page);
    free(workers.at);
    call_clear(&call);
    return error_status(*report);
}

jm_status_t jm_get_cluster_report(jm_t *jm, bool details, jm_cluster_report_t **report)
{
    return cluster_get(jm, "", details, report);
}

jm_status_t jm_get_worker_report(jm_t *jm, const char *name, jm_cluster_report_t **report)
{
    *report = NULL;
    return *name ? cluster_get(jm, name, true, report)
                 : error_status(error_set(FAULT_INPUT, "a worker's name cannot be empty"));
}

jm_status_t jm_report_cluster(jm_t *jm, bool details, char **json)
{
    jm_cluster_report_t *report;

    jm_get_cluster_report(jm, details, &report);
    return report_deliver(report, json);
}

jm_status_t jm_get_host_report(jm_host_report_t **report)
{
    jm_host_report_t *self = report_new(sizeof *self, host_json);
    arena_t *arena = report_arena(self);
    Pb__NodeStatus **published = node_file_list(arena, &self->count);
    jm_node_t *nodes = arena_alloc(arena, self->count * sizeof *nodes);
    jm_worker_t *workers = arena_alloc(arena, self->count * sizeof *workers);
    double load = 0;

    getloadavg(&load, 1);
    for (size_t i = 0; i < self->count; i++) {
        Pb__WorkerInfo info = PB__WORKER_INFO__INIT;

        info.node = published[i];
        info.running = published[i]->running;
        info.n_running = published[i]->n_running;
        info.load = (float)load;
        workers[i] = worker_of(arena, &info, "");
        nodes[i] = workers[i].node;
    }
    self->workers = workers;
    self->nodes = nodes;
    *report = self;
    return JM_OK;
}

jm_status_t jm_report_host(char **json)
{
    jm_host_report_t *report;

    jm_get_host_report(&report);
    return report_deliver(report, json);
}
