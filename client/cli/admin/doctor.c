/* jm doctor: each check gives a finding, and the findings are printed together. */
#include "client/cli/command_table.h"
#include "client/cli/output/listing.h"
#include "client/cli/output/report.h"
#include "common/base/clock.h"
#include "common/base/limits.h"
#include "common/base/text.h"

#include <string.h>

#define LOW_DISK GIB
#define PROBE_TIMEOUT 30.0
/* It succeeds either way, so that no worker is blamed and nothing is tried again. */
#define PROBE_SCRIPT                                                                               \
    "p=$(command -v -- {}) && case $p in */*) [ -x \"$p\" ]; esac && echo \"$p\"; :"

typedef enum {
    FINE,
    WARNING,
    PROBLEM
} level_t;

typedef struct {
    const char *check, *result, *text;
} finding_t;

typedef VECTOR(const char *) names_t;

typedef struct {
    invocation_t *invocation;
    VECTOR(finding_t) findings;
    int status;
} doctor_t;

static const char *const LEVEL_NAMES[] = {"ok", "warning", "problem"};

/* By jm_error_cause. */
static const char *const DIAGNOSES[][2] = {
    {"unreachable", "unreachable"}, {"wrong-manager", "wrong key"},  {"unknown-key", "wrong key"},
    {"revoked", "revoked"},         {"version", "version mismatch"}, {"disk-full", "disk full"},
};

PRINTF_LIKE(4, 5)
static void find(doctor_t *self, level_t level, const char *check, const char *format, ...)
{
    va_list values;

    va_start(values, format);
    char *text = mem_vformat(format, values);
    va_end(values);
    VECTOR_PUSH(self->findings,
                (finding_t){check, LEVEL_NAMES[level],
                            text_to_utf8(&self->invocation->arena, text, strlen(text))});
    free(text);
    if (level == PROBLEM)
        self->status = MAX(self->status, JM_FAILED);
}

/* True if the call succeeded. */
static bool diagnose(doctor_t *self, const char *check, jm_status_t status)
{
    const char *diagnosis = "";

    if (status == JM_OK)
        return true;
    for (size_t i = 0; i < COUNT_OF(DIAGNOSES); i++)
        if (strcmp(jm_error_cause(), DIAGNOSES[i][0]) == 0)
            diagnosis = DIAGNOSES[i][1];
    find(self, PROBLEM, check, "%s%s%s", diagnosis, *diagnosis ? ": " : "", jm_error());
    self->status = MAX(self->status, (int)status);
    return false;
}

static void check_manager(doctor_t *self, const jm_cluster_report_t *cluster)
{
    const jm_node_t *manager = &cluster->manager;
    uint64_t room = cluster->disk_free;

    find(self, FINE, "manager", "%s on %s answers, and knows you as %s (%s)", manager->name,
         manager->host, cluster->user, jm_role_name(cluster->role));
    find(self, FINE, "version", "jm %s and the manager's %s speak one protocol", jm_version(),
         manager->version);
    if (cluster->disk_full) {
        find(self, PROBLEM, "disk",
             "disk full: the manager takes no jobs until it has room; "
             "'jm destroy' removes old ones");
        self->status = JM_REFUSED;
    } else {
        find(self, room < LOW_DISK ? WARNING : FINE, "disk", "the manager has %s free",
             units_size(room).text);
    }
    if (cluster->paused)
        find(self, WARNING, "queue", "it is paused: 'jm queue resume' lets tasks start");
}

/* The names of those that take the caller's tasks. */
static names_t check_workers(doctor_t *self, const jm_cluster_report_t *cluster)
{
    names_t ready = {0};
    uint64_t slots = 0;

    for (size_t i = 0; i < cluster->worker_count; i++) {
        const jm_worker_t *worker = &cluster->workers[i];

        if (!worker->serves_caller)
            continue;
        if (worker->ready) {
            VECTOR_PUSH(ready, worker->node.name);
            slots += worker->node.slots;
        } else {
            find(self, WARNING, "workers", "%s is %s%s%s", worker->node.name, worker->node.state,
                 *worker->why ? ": " : "", worker->why);
        }
    }
    if (slots == 0)
        find(self, PROBLEM, "workers", "none takes your tasks, so jobs will wait");
    else
        find(self, FINE, "workers", "%zu ready, with %" PRIu64 " slot%s", ready.count, slots,
             plural(slots));
    return ready;
}

static void check_worker_transfers(doctor_t *self, const jm_worker_t *worker, bool some_are_remote)
{
    const char *name = worker->node.name;

    if (worker->serves_none)
        find(self, WARNING, "transfers",
             "%s serves no other worker, so its results go through the manager: see its log", name);
    else if (worker->on_loopback && some_are_remote)
        find(self, WARNING, "transfers",
             "%s joined over loopback, so workers on other hosts get its results through the "
             "manager: give it the manager's network address",
             name);
    for (size_t i = 0; i < worker->unreached.count; i++)
        find(self, WARNING, "transfers",
             "%s could not reach %s, so it fetches from others or through the manager: a firewall "
             "may close that worker's peer_port",
             name, worker->unreached.at[i]);
}

static void check_transfers(doctor_t *self, const jm_cluster_report_t *cluster)
{
    size_t present = 0, remote = 0, findings = self->findings.count;

    for (size_t i = 0; i < cluster->worker_count; i++) {
        present += cluster->workers[i].present;
        remote += cluster->workers[i].present && !cluster->workers[i].on_loopback;
    }
    if (!cluster->direct_transfers) {
        find(self, WARNING, "transfers",
             "direct_transfers is off, so every byte goes through the manager");
        return;
    }
    if (present < 2 || cluster->personal)
        return;
    for (size_t i = 0; i < cluster->worker_count; i++)
        if (cluster->workers[i].present && cluster->workers[i].serves_caller)
            check_worker_transfers(self, &cluster->workers[i], remote > 0);
    if (self->findings.count == findings)
        find(self, FINE, "transfers", "workers may fetch from each other, and none has failed to");
}

/* A job with a task for each program, which only that worker can take; 0 if it was refused. */
static jm_job_t submit_probe(doctor_t *self, const char *worker)
{
    const invocation_t *invocation = self->invocation;
    const char *const options[][2] = {{"name", "jm-doctor"},   {"on", worker},
                                      {"shell", NULL},         {"scratch", NULL},
                                      {"environment", "none"}, {"hold", "false"}};
    jm_spec_t *spec = jm_spec_new();
    jm_job_t job = 0;

    for (size_t i = 0; i < COUNT_OF(options); i++)
        must(jm_spec_set(spec, options[i][0], options[i][1]));
    must(jm_spec_command(spec, WORDS(PROBE_SCRIPT)));
    must(jm_spec_columns(spec, WORDS(""), 1));
    for (size_t i = 0; i < invocation->operands.count; i++)
        must(jm_spec_add_row(spec, WORDS(invocation->operands.at[i])));
    jm_spec_slotless(spec);
    diagnose(self, "program", jm_submit(invocation->jm, spec, &job));
    jm_spec_free(spec);
    return job;
}

static void judge_probe(doctor_t *self, const char *worker, const jm_task_t *task)
{
    const char *program = self->invocation->operands.at[task->task - 1];
    jm_bytes_t path = task->streams[JM_STDOUT];

    if (task->state < JM_TASK_SUCCEEDED)
        find(self, PROBLEM, "program", "%s did not look for %s in time: try a longer --timeout",
             worker, program);
    else if (task->state != JM_TASK_SUCCEEDED)
        find(self, PROBLEM, "program", "%s cannot look for %s: the task %s", worker, program,
             jm_reason_text(task->reason, task->code));
    else if (path.size == 0 || !path.data)
        find(self, PROBLEM, "program",
             "%s lacks %s: install it there, or give its folder with "
             "--path",
             worker, program);
    else
        find(self, FINE, "program", "%s has %.*s", worker, (int)path.size - 1,
             (const char *)path.data);
}

static void read_probe(doctor_t *self, const char *worker, jm_job_t job, int64_t deadline)
{
    jm_t *jm = self->invocation->jm;
    jm_progress_t now;
    jm_reader_t *reader;
    const jm_task_t *tasks;
    size_t count;

    jm_wait(jm, job, (double)MAX(deadline - clock_steady(), 0) / SECOND, &now);
    if (!diagnose(
            self, "program",
            jm_reader_open(jm, job, 1, JM_ALL_TASKS, JM_SNAPSHOT | JM_WITH(JM_STDOUT), &reader)))
        return;
    while (diagnose(self, "program", jm_reader_next(reader, JM_FOREVER, &tasks, &count)) && count)
        for (size_t i = 0; i < count; i++)
            judge_probe(self, worker, &tasks[i]);
    jm_reader_close(reader);
}

static void check_programs(doctor_t *self, const names_t *workers, double timeout)
{
    size_t count = workers->count, submitted = 0;
    jm_job_t *jobs = arena_alloc(&self->invocation->arena, count * sizeof *jobs);
    int64_t deadline = clock_steady() + (int64_t)(timeout * SECOND);

    console_catch_interrupts();
    while (submitted < count && (jobs[submitted] = submit_probe(self, workers->at[submitted])))
        submitted++;
    for (size_t i = 0; i < submitted && !console_interrupted(); i++)
        read_probe(self, workers->at[i], jobs[i], deadline);
    console_forget_interrupt();
    diagnose(self, "program", jm_control_all(self->invocation->jm, jobs, submitted, JM_DESTROY));
}

static void examine(doctor_t *self, double timeout)
{
    invocation_t *invocation = self->invocation;
    jm_cluster_report_t *cluster;

    if (!diagnose(self, "profile",
                  jm_connect(invocation_flag(invocation, "profile"), 0, &invocation->jm)))
        return;
    jm_set_hooks(invocation->jm, &CONSOLE_HOOKS);
    if (!diagnose(self, "manager", jm_get_cluster_report(invocation->jm, false, &cluster)))
        return;
    check_manager(self, cluster);
    names_t ready = check_workers(self, cluster);

    check_transfers(self, cluster);
    if (invocation->operands.count > 0)
        check_programs(self, &ready, timeout);
    free(ready.at);
    jm_report_free(cluster);
}

static void print_findings(const doctor_t *self)
{
    listing_t listing = {.columns = 3};

    for (size_t i = 0; i < self->findings.count; i++) {
        listing_add_text(&listing, self->findings.at[i].result);
        listing_add_text(&listing, self->findings.at[i].check);
        listing_add_text(&listing, self->findings.at[i].text);
    }
    listing_end(&listing);
}

static json_t *findings_json(const doctor_t *self)
{
    json_t *json = json_array();

    for (size_t i = 0; i < self->findings.count; i++) {
        const finding_t *finding = &self->findings.at[i];

        json_array_append_new(json, json_pack("{ss ss ss}", "check", finding->check, "result",
                                              finding->result, "text", finding->text));
    }
    return json;
}

static int run_doctor(invocation_t *invocation)
{
    double timeout = invocation_duration(invocation, "timeout", PROBE_TIMEOUT);
    doctor_t self = {.invocation = invocation};

    examine(&self, timeout);
    json_t *json = findings_json(&self);

    if (!report_print_if_asked(invocation, json))
        print_findings(&self);
    json_decref(json);
    free(self.findings.at);
    return self.status;
}

const command_t DOCTOR_COMMAND = {
    .name = "doctor",
    .operands = "[PROGRAM...]",
    .summary = "Check the cluster, and that each worker has a program",
    .details =
        "It tells apart a manager that is unreachable, a wrong or revoked key, a version "
        "mismatch and a full disk; with any of those the exit status is 3. Each PROGRAM is "
        "looked for by a small job on each worker; if one is not found, the exit status is 1.",
    .examples = WORDS("jm doctor", "jm doctor bowtie2 samtools"),
    .flags = FLAGS({.name = "timeout",
                    .value_name = "TIME",
                    .help = "how long to wait for the workers (default 30s)"},
                   JSON_FLAG),
    .most = ANY_NUMBER,
    .run = run_doctor,
};
