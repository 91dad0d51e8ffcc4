/* Prometheus's text format. Nothing is labelled by job, so the number of series stays bounded. */
#include "client/watch/metrics.h"

#include "client/watch/http.h"
#include "client/watch/source.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* One metric, with its value for one worker or user. */
typedef struct {
    const char *name, *help;
    double value;
} figure_t;

typedef struct {
    const char *owner; /* the value of its label */
    figure_t at[10];   /* up to one without a name */
} figures_t;

static figures_t figures_of_cluster(const jm_cluster_report_t *cluster)
{
    return (figures_t){
        "",
        {
            {"queue_paused", "Whether the queue is paused.", cluster->paused},
            {"disk_full", "Whether the manager refuses jobs for lack of disk.", cluster->disk_full},
            {"disk_free_bytes", "Free space for the manager's state.", (double)cluster->disk_free},
            {"backup_timestamp_seconds", "When the latest sound timed backup began; 0 for none.",
             cluster->backup_at},
        }};
}

static figures_t figures_of_worker(const jm_worker_t *worker, const char *label)
{
    const jm_node_t *node = &worker->node;

    return (figures_t){
        label,
        {
            {"worker_slots", "Slots that the worker offers.", node->slots},
            {"worker_busy_slots", "Slots that tasks hold.", node->busy},
            {"worker_load", "The machine's load average.", worker->load},
            {"worker_outside_load", "Cores kept busy by other programs.", worker->outside_load},
            {"worker_speed", "A core's speed as learnt from run times; 1 is ordinary.",
             worker->speed},
            {"worker_memory_bytes", "Memory that the worker offers.", (double)node->memory},
            {"worker_booked_memory_bytes", "Memory that tasks have asked for.",
             (double)worker->memory_used},
            {"worker_gpus", "GPUs that the worker offers.", (double)node->gpu_count},
            {"worker_busy_gpus", "GPUs in use, by tasks or from outside.", worker->gpus_used},
        }};
}

static figures_t figures_of_user(const jm_usage_t *user, uint64_t waiting)
{
    return (figures_t){
        user->user,
        {
            {"user_tasks_total", "Tasks that the user has run.", (double)user->tasks},
            {"user_slot_seconds_total", "Run time multiplied by slots.", user->slot_time},
            {"user_cpu_seconds_total", "CPU time of the user's tasks.", user->cpu_time},
            {"user_gpu_seconds_total", "Run time multiplied by GPUs.", user->gpu_time},
            {"user_busy_slots", "Slots that the user's tasks hold.", user->slots},
            {"user_waiting_tasks", "The user's tasks that wait.", (double)waiting},
            {"user_disk_bytes", "What the user stores on the manager.", (double)user->disk},
            {"user_disk_limit_bytes", "The user's quota; 0 for none.", (double)user->disk_limit},
        }};
}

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

/* `names` says which metrics there are, since they are described even when the list is empty. */
static void each_write(FILE *out, figures_t names, const char *label, const figures_t *list,
                       size_t count)
{
    for (size_t metric = 0; names.at[metric].name; metric++) {
        family_write(out, names.at[metric].name, names.at[metric].help);
        for (size_t i = 0; i < count; i++)
            sample_write(out, names.at[metric].name, label, list[i].owner,
                         list[i].at[metric].value);
    }
}

static void worker_states_write(FILE *out, const jm_cluster_report_t *cluster)
{
    const char *const *states = WORDS("ready", "draining", "drained", "paused", "unreachable",
                                      "lost", "asleep", "stopped", "failed", "revoked");

    family_write(out, "workers", "Workers by state.");
    for (; *states; states++) {
        double count = 0;

        for (size_t i = 0; i < cluster->worker_count; i++)
            count += strcmp(cluster->workers[i].node.state, *states) == 0;
        sample_write(out, "workers", "state", *states, count);
    }
}

/* No two series may have one label, and workers of different owners may have one name. */
static const char *worker_label(arena_t *arena, const jm_cluster_report_t *cluster,
                                const jm_worker_t *worker)
{
    for (size_t i = 0; *worker->user && i < cluster->worker_count; i++)
        if (&cluster->workers[i] != worker &&
            strcmp(cluster->workers[i].node.name, worker->node.name) == 0)
            return report_worker_name(arena, worker);
    return worker->node.name;
}

static void workers_write(FILE *out, const jm_cluster_report_t *cluster)
{
    arena_t arena = {0};
    VECTOR(figures_t) present = {0};

    worker_states_write(out, cluster);
    family_write(out, "worker_ready", "Whether the worker takes tasks.");
    for (size_t i = 0; i < cluster->worker_count; i++) {
        const jm_worker_t *worker = &cluster->workers[i];
        const char *label = worker_label(&arena, cluster, worker);

        sample_write(out, "worker_ready", "worker", label, worker->ready);
        if (worker->present)
            VECTOR_PUSH(present, figures_of_worker(worker, label));
    }
    each_write(out, figures_of_worker(&(jm_worker_t){0}, ""), "worker", present.at, present.count);
    free(present.at);
    arena_clear(&arena);
}

static void counts_write(FILE *out, const survey_counts_t *counts)
{
    family_write(out, "jobs", "Jobs that the manager keeps, by state.");
    for (jm_job_state_t state = 0; state < SURVEY_STATES; state++)
        sample_write(out, "jobs", "state", jm_job_state_name(state), (double)counts->jobs[state]);
    family_write(out, "tasks", "Tasks of those jobs, by state.");
    for (jm_task_state_t state = 0; state < SURVEY_STATES; state++)
        sample_write(out, "tasks", "state", jm_task_state_name(state),
                     (double)counts->tasks[state]);
}

static void users_write(FILE *out, const jm_usage_report_t *usage, const survey_t *survey)
{
    VECTOR(figures_t) users = {0};

    for (const jm_usage_t *user = usage->users; user < usage->users + usage->count; user++)
        VECTOR_PUSH(users, figures_of_user(user, survey_waiting(survey, user->user)));
    each_write(out, figures_of_user(&(jm_usage_t){0}, 0), "user", users.at, users.count);
    free(users.at);
}

/* Without the manager it writes only jm_up, and is false. */
static bool metrics_write(FILE *out, source_t *source)
{
    jm_cluster_report_t *cluster = source_cluster(source, false);
    const survey_t *survey = cluster ? source_survey(source, 0) : NULL;
    jm_usage_report_t *usage = survey ? source_usage(source) : NULL;
    bool is_up = usage;

    family_write(out, "up", "Whether the manager answers.");
    sample_write(out, "up", NULL, NULL, is_up);
    if (is_up) {
        figures_t alone = figures_of_cluster(cluster);

        each_write(out, alone, NULL, &alone, 1);
        counts_write(out, &survey->all);
        workers_write(out, cluster);
        users_write(out, usage, survey);
    }
    jm_report_free(cluster);
    jm_report_free(usage);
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

int metrics_run(invocation_t *invocation)
{
    const char *address = invocation_flag(invocation, "listen");
    source_t source;

    source_open(&source, invocation);
    if (address) {
        const char *colon = strrchr(address, ':');

        http_serve(&(http_site_t){
            .host = colon && colon > address
                        ? arena_format(&invocation->arena, "%.*s", (int)(colon - address), address)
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
