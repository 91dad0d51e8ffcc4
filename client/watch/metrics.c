/* Prometheus's text format. Nothing is labelled by job, so the number of series stays bounded. */
#include "client/watch/metrics.h"

#include "client/watch/http.h"
#include "client/watch/source.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    const char *name, *key, *help;
} metric_t;

static const metric_t OF_CLUSTER[] = {
    {"queue_paused", "paused", "Whether the queue is paused."},
    {"disk_full", "disk_full", "Whether the manager refuses jobs for lack of disk."},
    {"disk_free_bytes", "disk_free", "Free space for the manager's state."},
    {0},
};

static const metric_t OF_WORKER[] = {
    {"worker_slots", "slots", "Slots that the worker offers."},
    {"worker_busy_slots", "busy", "Slots that tasks hold."},
    {"worker_load", "load", "The machine's load average."},
    {"worker_outside_load", "outside_load", "Cores kept busy by other programs."},
    {"worker_speed", "speed", "A core's speed as learnt from run times; 1 is ordinary."},
    {"worker_memory_bytes", "memory", "Memory that the worker offers."},
    {"worker_booked_memory_bytes", "memory_used", "Memory that tasks have asked for."},
    {"worker_gpus", "gpu_count", "GPUs that the worker offers."},
    {"worker_busy_gpus", "gpus_used", "GPUs in use, by tasks or from outside."},
    {0},
};

static const metric_t OF_USER[] = {
    {"user_tasks_total", "tasks", "Tasks that the user has run."},
    {"user_slot_seconds_total", "slot_time", "Run time multiplied by slots."},
    {"user_cpu_seconds_total", "cpu_time", "CPU time of the user's tasks."},
    {"user_gpu_seconds_total", "gpu_time", "Run time multiplied by GPUs."},
    {"user_busy_slots", "slots", "Slots that the user's tasks hold."},
    {"user_waiting_tasks", "waiting", "The user's tasks that wait."},
    {0},
};

static void family_write(FILE *out, const char *name, const char *help)
{
    const char *suffix = strrchr(name, '_') ?: "";

    fprintf(out, "# HELP jm_%s %s\n# TYPE jm_%s %s\n", name, help, name,
            strcmp(suffix, "_total") == 0 ? "counter" : "gauge");
}

static void sample_write(FILE *out, const char *name, const char *label, const char *text,
                         double value)
{
    fprintf(out, "jm_%s", name);
    if (label) {
        fprintf(out, "{%s=\"", label);
        for (; *text; text++)
            if (strchr("\\\"\n", *text))
                fprintf(out, "\\%c", *text == '\n' ? 'n' : *text);
            else
                fputc(*text, out);
        fputs("\"}", out);
    }
    fprintf(out, " %.15g\n", value);
}

static double value_of(const json_t *object, const char *key)
{
    return report_flag(object, key) ? 1 : report_number(object, key);
}

static void each_write(FILE *out, const metric_t *metrics, const json_t *list, const char *label,
                       const char *label_key)
{
    const json_t *item;
    size_t i;

    for (const metric_t *metric = metrics; metric->name; metric++) {
        family_write(out, metric->name, metric->help);
        json_array_foreach (list, i, item)
            sample_write(out, metric->name, label, report_text(item, label_key),
                         value_of(item, metric->key));
    }
}

static void states_write(FILE *out, const char *name, const char *help, const json_t *list,
                         const char *const *states)
{
    const json_t *item;
    size_t i;

    family_write(out, name, help);
    for (; *states; states++) {
        double count = 0;

        json_array_foreach (list, i, item)
            count += report_is(item, "state", *states);
        sample_write(out, name, "state", *states, count);
    }
}

static void workers_write(FILE *out, const json_t *workers)
{
    json_t *present = json_array(), *worker;
    size_t i;

    states_write(out, "workers", "Workers by state.", workers,
                 WORDS("ready", "draining", "drained", "paused", "unreachable", "lost", "stopped"));
    family_write(out, "worker_ready", "Whether the worker takes tasks.");
    json_array_foreach (workers, i, worker) {
        const json_t *gpus = json_object_get(worker, "gpus");

        sample_write(out, "worker_ready", "worker", report_text(worker, "name"),
                     report_is(worker, "state", "ready"));
        json_object_set_new(worker, "gpu_count", json_real((double)json_array_size(gpus)));
        json_object_set_new(worker, "gpus_used", json_real(report_gpus_used(gpus)));
        if (report_worker_is_present(worker))
            json_array_append(present, worker);
    }
    each_write(out, OF_WORKER, present, "worker", "name");
    json_decref(present);
}

static void counts_write(FILE *out, const char *name, const char *help, const json_t *survey)
{
    json_t *counts = json_object_get(survey, name), *count;
    const char *state;

    family_write(out, name, help);
    json_object_foreach (counts, state, count) {
        if (strcmp(state, "total") != 0)
            sample_write(out, name, "state", state, json_number_value(count));
    }
}

static void users_write(FILE *out, const json_t *users, const json_t *waiting)
{
    json_t *user;
    size_t i;

    json_array_foreach (users, i, user)
        json_object_set(user, "waiting", json_object_get(waiting, report_text(user, "user")));
    each_write(out, OF_USER, users, "user", "user");
}

/* Without the manager it writes only jm_up, and is false. */
static bool metrics_write(FILE *out, source_t *source)
{
    json_t *cluster = source_cluster(source, false);
    const json_t *survey = cluster ? source_survey(source, 0) : NULL;
    json_t *usage = survey ? source_usage(source) : NULL;
    bool is_up = usage;

    family_write(out, "up", "Whether the manager answers.");
    sample_write(out, "up", NULL, NULL, is_up);
    if (is_up) {
        json_t *alone = json_pack("[O]", cluster);

        each_write(out, OF_CLUSTER, alone, NULL, "");
        json_decref(alone);
        counts_write(out, "jobs", "Jobs that the manager keeps, by state.", survey);
        counts_write(out, "tasks", "Tasks of those jobs, by state.", survey);
        workers_write(out, json_object_get(cluster, "workers"));
        users_write(out, json_object_get(usage, "users"), json_object_get(survey, "waiting"));
    }
    json_decref(cluster);
    json_decref(usage);
    return is_up;
}

static http_answer_t scrape_answer(void *source, http_request_t *request)
{
    if (strcmp(request->path, "/metrics") != 0)
        return (http_answer_t){MHD_HTTP_NOT_FOUND, HTTP_TEXT, "The figures are at /metrics.\n"};

    char *text = NULL;
    size_t size;
    FILE *out = open_memstream(&text, &size);

    if (!out)
        console_fail(JM_FAILED, "cannot make a file in memory: %m");
    metrics_write(out, source);
    fclose(out);

    http_answer_t answer = {MHD_HTTP_OK, "text/plain; version=0.0.4; charset=utf-8",
                            arena_string(&request->arena, text)};

    free(text);
    return answer;
}

int metrics_run(call_t *call)
{
    const char *address = call_flag(call, "listen");
    source_t source;

    source_open(&source, call);
    if (address) {
        const char *colon = strrchr(address, ':');

        http_serve(&(http_site_t){
            .host = colon && colon > address
                        ? arena_format(&call->arena, "%.*s", (int)(colon - address), address)
                        : HTTP_LOOPBACK,
            .port = colon ? colon + 1 : address,
            .path = "/metrics",
            .answer = scrape_answer,
            .context = &source,
        });
    } else if (!metrics_write(stdout, &source)) {
        console_fail_with(&source.fault);
    }
    source_close(&source);
    return JM_OK;
}
