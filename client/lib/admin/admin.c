/* The cluster as a whole: its workers and its queue. */
#include "client/lib/admin/admin.h"

#include "client/lib/connection/channel.h"
#include "client/lib/connection/json.h"
#include "common/base/limits.h"
#include "common/net/node_file.h"

#include <math.h>

const char *role_name(Pb__Role role)
{
    return role == PB__ROLE__ADMIN ? "admin" : role == PB__ROLE__WORKER ? "worker" : "user";
}

jm_status_t jm_pause_queue(jm_t *jm, bool paused)
{
    call_t call = {0};
    Pb__QueueControl *control = CALL_BEGIN(&call, QUEUE_CONTROL);

    control->paused = paused;
    return error_status(call_finish(jm, &call));
}

jm_status_t jm_control_worker(jm_t *jm, const char *name, jm_worker_action_t action, bool now)
{
    call_t call = {0};
    Pb__WorkerControl *control = CALL_BEGIN(&call, WORKER_CONTROL);

    control->name = (char *)name;
    control->action = (Pb__WorkerControl__Action)action;
    control->now = now;
    return error_status(call_finish(jm, &call));
}

static json_t *gpus_json(const Pb__NodeStatus *node)
{
    json_t *gpus = json_array();

    for (size_t i = 0; i < MIN(node->n_gpus, GPUS_LIMIT); i++)
        json_array_append_new(gpus, json_pack("{so so so}", "id", json_text(node->gpus[i]->id),
                                              "model", json_text(node->gpus[i]->model), "memory",
                                              json_count_or_null((long)node->gpus[i]->memory)));
    return gpus;
}

static json_t *node_json(const Pb__NodeStatus *node)
{
    static const Pb__NodeStatus blank = PB__NODE_STATUS__INIT;
    json_t *json = json_object();

    node = node ? node : &blank;
    json_put(json, "kind", json_text(node->kind));
    json_put(json, "name", json_text(node->name));
    json_put(json, "host", json_text(node->host));
    json_put(json, "state", json_text(node->state));
    json_put(json, "slots", json_integer(node->slots));
    json_put(json, "busy", json_integer(node->busy));
    json_put(json, "pid", json_integer(node->pid));
    json_put(json, "version", json_text(node->software));
    json_put(json, "address", json_text(node->address));
    json_put(json, "started_at", json_seconds(node->started_at));
    json_put(json, "cpus", json_integer(node->cpus));
    json_put(json, "memory", json_integer((json_int_t)node->memory));
    json_put(json, "scratch", json_integer((json_int_t)node->scratch));
    json_put(json, "architecture", json_text(node->architecture));
    json_put(json, "labels", json_texts(node->labels, node->n_labels));
    json_put(json, "resources", json_resources(node->resources, node->n_resources));
    json_put(json, "gpus", gpus_json(node));
    json_put(json, "settings", json_texts(node->settings, node->n_settings));
    json_put(json, "faults", json_texts(node->faults, node->n_faults));
    return json;
}

static json_t *running_json(const Pb__RunningTask *task)
{
    return json_pack("{sI sI sI so}", "job", (json_int_t)task->job, "task", (json_int_t)task->task,
                     "attempt", (json_int_t)task->attempt, "started", json_seconds(task->started));
}

static json_t *hundredths_json(float value)
{
    return json_real(isfinite(value) ? round(value * 100.0) / 100 : 0);
}

static void gpu_use_add(json_t *gpus, const Pb__WorkerInfo *worker)
{
    json_t *gpu;
    size_t i;

    json_array_foreach (gpus, i, gpu) {
        uint32_t shares = i < worker->n_gpu_shares_used ? worker->gpu_shares_used[i] : 0;

        json_put(gpu, "used", json_real((double)shares / GPU_SHARES));
        json_put(gpu, "taken_outside", json_boolean(worker->gpus_taken_outside >> i & 1));
    }
}

static json_t *worker_json(const Pb__WorkerInfo *worker)
{
    json_t *json = node_json(worker->node);
    json_t *running = json_array();

    for (size_t i = 0; i < worker->n_running; i++)
        json_array_append_new(running, running_json(worker->running[i]));
    json_put(json, "why", json_text(worker->why));
    json_put(json, "user", json_text(worker->user));
    json_put(json, "peer_address", json_text(worker->peer_address));
    json_put(json, "load", hundredths_json(worker->load));
    json_put(json, "outside_load", hundredths_json(worker->outside_load));
    json_put(json, "speed", hundredths_json(worker->speed));
    json_put(json, "gpu_speed", hundredths_json(worker->gpu_speed));
    json_put(json, "memory_used", json_integer((json_int_t)worker->memory_used));
    json_put(json, "closes_in", json_seconds(worker->closes_in));
    gpu_use_add(json_object_get(json, "gpus"), worker);
    json_put(json, "heard_at", json_seconds(worker->heard_at));
    json_put(json, "running", running);
    return json;
}

static void cluster_add(json_t *json, const Pb__Cluster *cluster)
{
    json_put(json, "manager", node_json(cluster->manager));
    json_put(json, "paused", json_boolean(cluster->paused));
    json_put(json, "disk_full", json_boolean(cluster->disk_full));
    json_put(json, "disk_free", json_integer((json_int_t)cluster->disk_free));
    json_put(json, "personal", json_boolean(cluster->personal));
    json_put(json, "jobs", json_integer(cluster->jobs));
    json_put(json, "unended_jobs", json_integer(cluster->unended_jobs));
    json_put(json, "user", json_text(cluster->user));
    json_put(json, "role", json_string(role_name(cluster->role)));
}

jm_status_t jm_report_cluster(jm_t *jm, bool details, char **json)
{
    json_t *report = json_object();
    json_t *workers = json_array();
    const Pb__Cluster *page;
    call_t call = {0};
    uint32_t after = 0;

    do {
        Pb__ListWorkers *list = CALL_BEGIN(&call, LIST_WORKERS);

        list->after = after;
        list->details = details;
        page = CALL_RUN(jm, &call, CLUSTER);
        if (page && !after)
            cluster_add(report, page);
        for (size_t i = 0; page && i < page->n_workers; i++)
            json_array_append_new(workers, worker_json(page->workers[i]));
    } while (page && (after = page->more));
    json_put(report, "workers", workers);

    jm_status_t status = json_deliver(report, page, json);

    call_clear(&call);
    return status;
}

static json_t *usage_json(const Pb__Usage *usage)
{
    json_t *json = json_object();

    json_put(json, "user", json_text(usage->user));
    json_put(json, "tasks", json_integer((json_int_t)usage->tasks));
    json_put(json, "slot_time", json_real((double)usage->slot_time / SECOND));
    json_put(json, "cpu_time", json_real((double)usage->cpu_time / SECOND));
    json_put(json, "gpu_time", json_real((double)usage->gpu_time / SECOND));
    json_put(json, "recent", json_real((double)usage->recent / SECOND));
    json_put(json, "weight", json_integer(usage->weight));
    json_put(json, "slots", json_integer(usage->slots));
    json_put(json, "slot_limit", json_count_or_null(usage->slot_limit));
    return json;
}

jm_status_t jm_report_usage(jm_t *jm, char **json)
{
    json_t *users = json_array();
    call_t call = {0};

    CALL_BEGIN(&call, LIST_USAGE);

    const Pb__Usages *usages = CALL_RUN(jm, &call, USAGES);
    json_t *report = json_pack("{ss so}", "scheduling", usages && usages->fair ? "fair" : "fifo",
                               "users", users);

    for (size_t i = 0; usages && i < usages->n_users; i++)
        json_array_append_new(users, usage_json(usages->users[i]));

    jm_status_t status = json_deliver(report, usages, json);

    call_clear(&call);
    return status;
}

jm_status_t jm_report_host(char **json)
{
    json_t *report = json_array();
    arena_t arena = {0};
    size_t count;
    Pb__NodeStatus **nodes = node_file_list(&arena, &count);

    for (size_t i = 0; i < count; i++)
        json_array_append_new(report, node_json(nodes[i]));
    arena_clear(&arena);
    return json_deliver(report, true, json);
}
