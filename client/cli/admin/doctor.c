/* jm doctor: each check gives a finding, and the findings are printed together. */
#include "client/cli/commands.h"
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
    call_t *call;
    json_t *findings;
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
    json_array_append_new(self->findings,
                          json_pack("{ss ss ss}", "check", check, "result", LEVEL_NAMES[level],
                                    "text", text_to_utf8(&self->call->arena, text, strlen(text))));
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

static void check_manager(doctor_t *self, const json_t *cluster)
{
    const json_t *manager = json_object_get(cluster, "manager");
    uint64_t room = report_count(cluster, "disk_free");

    find(self, FINE, "manager", "%s on %s answers, and knows you as %s (%s)",
         report_text(manager, "name"), report_text(manager, "host"), report_text(cluster, "user"),
         report_text(cluster, "role"));
    find(self, FINE, "version", "jm %s and the manager's %s speak one protocol", jm_version(),
         report_text(manager, "version"));
    if (report_flag(cluster, "disk_full")) {
        find(self, PROBLEM, "disk",
             "disk full: the manager takes no jobs until it has room; "
             "'jm destroy' removes old ones");
        self->status = JM_REFUSED;
    } else {
        find(self, room < LOW_DISK ? WARNING : FINE, "disk", "the manager has %s free",
             units_size(room).text);
    }
    if (report_flag(cluster, "paused"))
        find(self, WARNING, "queue", "it is paused: 'jm queue resume' lets tasks start");
}

/* The names of those that take the caller's tasks. */
static json_t *check_workers(doctor_t *self, const json_t *cluster)
{
    json_t *ready = json_array();
    const json_t *worker;
    uint64_t slots = 0;
    size_t i;

    json_array_foreach (json_object_get(cluster, "workers"), i, worker) {
        const char *why = report_text(worker, "why");

        if (!report_worker_serves(worker, cluster))
            continue;
        if (report_is(worker, "state", "ready")) {
            json_array_append(ready, json_object_get(worker, "name"));
            slots += report_count(worker, "slots");
        } else {
            find(self, WARNING, "workers", "%s is %s%s%s", report_text(worker, "name"),
                 report_text(worker, "state"), *why ? ": " : "", why);
        }
    }
    if (slots == 0)
        find(self, PROBLEM, "workers", "none takes your tasks, so jobs will wait");
    else
        find(self, FINE, "workers", "%zu ready, with %" PRIu64 " slot%s", json_array_size(ready),
             slots, plural(slots));
    return ready;
}

/* A job with a task for each program, which only that worker can take; 0 if it was refused. */
static jm_job_t submit_probe(doctor_t *self, const char *worker)
{
    const call_t *call = self->call;
    const char *const options[][2] = {{"name", "jm-doctor"},
                                      {"on", worker},
                                      {"shell", NULL},
                                      {"scratch", NULL},
                                      {"hold", "false"}};
    jm_spec_t *spec = jm_spec_new();
    jm_job_t job = 0;

    for (size_t i = 0; i < COUNT_OF(options); i++)
        must(jm_spec_set(spec, options[i][0], options[i][1]));
    must(jm_spec_command(spec, WORDS(PROBE_SCRIPT)));
    must(jm_spec_columns(spec, WORDS(""), 1));
    for (size_t i = 0; i < call->operands.count; i++)
        must(jm_spec_add_row(spec, WORDS(call->operands.at[i])));
    jm_spec_slotless(spec);
    diagnose(self, "program", jm_submit(call->jm, spec, &job));
    jm_spec_free(spec);
    return job;
}

static void judge_probe(doctor_t *self, const char *worker, const jm_task_t *task)
{
    const char *program = self->call->operands.at[task->task - 1];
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
    jm_t *jm = self->call->jm;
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

static void check_programs(doctor_t *self, const json_t *workers, double timeout)
{
    size_t count = json_array_size(workers), submitted = 0;
    jm_job_t *jobs = arena_alloc(&self->call->arena, count * sizeof *jobs);
    int64_t deadline = clock_steady() + (int64_t)(timeout * SECOND);

    console_catch_interrupts();
    while (submitted < count && (jobs[submitted] = submit_probe(
                                     self, json_string_value(json_array_get(workers, submitted)))))
        submitted++;
    for (size_t i = 0; i < submitted && !console_interrupted(); i++)
        read_probe(self, json_string_value(json_array_get(workers, i)), jobs[i], deadline);
    console_forget_interrupt();
    for (size_t i = 0; i < submitted; i++)
        if (!diagnose(self, "program", jm_control(self->call->jm, jobs[i], JM_DESTROY, NULL)))
            break;
}

static void examine(doctor_t *self, double timeout)
{
    call_t *call = self->call;
    char *text = NULL;

    if (!diagnose(self, "profile", jm_connect(call_flag(call, "profile"), 0, &call->jm)))
        return;
    jm_set_hooks(call->jm, &CONSOLE_HOOKS);
    if (!diagnose(self, "manager", jm_report_cluster(call->jm, false, &text)))
        return;
    json_t *cluster = report_parse(text);

    check_manager(self, cluster);
    json_t *ready = check_workers(self, cluster);

    if (call->operands.count > 0)
        check_programs(self, ready, timeout);
    json_decref(ready);
    json_decref(cluster);
}

static void print_findings(const json_t *findings)
{
    listing_t listing = {.columns = 3};
    const json_t *finding;
    size_t i;

    json_array_foreach (findings, i, finding) {
        listing_add_text(&listing, report_text(finding, "result"));
        listing_add_text(&listing, report_text(finding, "check"));
        listing_add_text(&listing, report_text(finding, "text"));
    }
    listing_end(&listing);
}

static int run_doctor(call_t *call)
{
    double timeout = call_duration(call, "timeout", PROBE_TIMEOUT);
    doctor_t self = {.call = call, .findings = json_array()};

    examine(&self, timeout);
    if (!report_print_if_asked(call, self.findings))
        print_findings(self.findings);
    json_decref(self.findings);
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
