#include "client/lib/reports/daemons_json.h"

static json_t *gpu_json(const jm_gpu_t *gpu, bool with_use)
{
    json_t *json = json_pack("{ss ss so}", "id", gpu->id, "model", gpu->model, "memory",
                             json_count_or_null(gpu->memory));

    if (with_use) {
        json_put(json, "used", json_real(gpu->used));
        json_put(json, "taken_outside", json_boolean(gpu->taken_outside));
    }
    return json;
}

static json_t *node_json(const jm_node_t *node, bool with_gpu_use)
{
    json_t *json = json_object(), *gpus = json_array();

    for (size_t i = 0; i < node->gpu_count; i++)
        json_array_append_new(gpus, gpu_json(&node->gpus[i], with_gpu_use));
    json_put(json, "kind", json_string(node->kind));
    json_put(json, "name", json_string(node->name));
    json_put(json, "host", json_string(node->host));
    json_put(json, "state", json_string(node->state));
    json_put(json, "slots", json_integer(node->slots));
    json_put(json, "busy", json_integer(node->busy));
    json_put(json, "pid", json_integer(node->pid));
    json_put(json, "version", json_string(node->version));
    json_put(json, "address", json_string(node->address));
    json_put(json, "started_at", json_seconds(node->started_at));
    json_put(json, "cpus", json_integer(node->cpus));
    json_put(json, "memory", json_integer((json_int_t)node->memory));
    json_put(json, "scratch", json_integer((json_int_t)node->scratch));
    json_put(json, "architecture", json_string(node->architecture));
    json_put(json, "labels", json_texts(node->labels));
    json_put(json, "resources", json_resources(node->resources));
    json_put(json, "gpus", gpus);
    json_put(json, "settings", json_texts(node->settings));
    json_put(json, "faults", json_texts(node->faults));
    return json;
}

static json_t *running_json(const jm_running_t *task)
{
    return json_pack("{sI sI sI so}", "job", (json_int_t)task->job, "task", (json_int_t)task->task,
                     "attempt", (json_int_t)task->attempt, "started", json_seconds(task->started));
}

static json_t *worker_json(const jm_worker_t *worker)
{
    json_t *json = node_json(&worker->node, true), *running = json_array();

    for (size_t i = 0; i < worker->running_count; i++)
        json_array_append_new(running, running_json(&worker->running[i]));
    json_put(json, "why", json_string(worker->why));
    json_put(json, "user", json_string(worker->user));
    json_put(json, "peer_address", json_string(worker->peer_address));
    json_put(json, "load", json_real(worker->load));
    json_put(json, "outside_load", json_real(worker->outside_load));
    json_put(json, "speed", json_real(worker->speed));
    json_put(json, "gpu_speed", json_real(worker->gpu_speed));
    json_put(json, "memory_used", json_integer((json_int_t)worker->memory_used));
    json_put(json, "closes_in", json_seconds(worker->closes_in));
    json_put(json, "heard_at", json_seconds(worker->heard_at));
    json_put(json, "failure", json_text_or_null(worker->failure));
    json_put(json, "failed_at", json_seconds(worker->failed_at));
    json_put(json, "running", running);
    return json;
}

json_t *cluster_json(const void *report)
{
    const jm_cluster_report_t *cluster = report;
    json_t *json = json_object(), *workers = json_array();

    for (size_t i = 0; i < cluster->worker_count; i++)
        json_array_append_new(workers, worker_json(&cluster->workers[i]));
    json_put(json, "manager", node_json(&cluster->manager, false));
    json_put(json, "paused", json_boolean(cluster->paused));
    json_put(json, "disk_full", json_boolean(cluster->disk_full));
    json_put(json, "disk_free", json_integer((json_int_t)cluster->disk_free));
    json_put(json, "backup_at", json_seconds(cluster->backup_at));
    json_put(json, "personal", json_boolean(cluster->personal));
    json_put(json, "jobs", json_integer(cluster->jobs));
    json_put(json, "unended_jobs", json_integer(cluster->unended_jobs));
    json_put(json, "user", json_string(cluster->user));
    json_put(json, "role", json_string(jm_role_name(cluster->role)));
    json_put(json, "workers", workers);
    return json;
}

json_t *host_json(const void *report)
{
    const jm_host_report_t *host = report;
    json_t *json = json_array();

    for (size_t i = 0; i < host->count; i++)
        json_array_append_new(json, node_json(&host->nodes[i], false));
    return json;
}

jm_status_t jm_node_to_json(const jm_node_t *node, char **json)
{
    return json_deliver(node_json(node, false), json);
}

jm_status_t jm_worker_to_json(const jm_worker_t *worker, char **json)
{
    return json_deliver(worker_json(worker), json);
}
