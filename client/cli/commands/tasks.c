/* jm tasks: as a table, JSON or CSV, a batch at a time. */
#include "client/cli/command_table.h"
#include "client/cli/output/csv_cell.h"
#include "client/cli/output/listing.h"
#include "client/cli/output/report.h"
#include "common/base/limits.h"
#include "common/base/text.h"

#include <string.h>
#include <unistd.h>

#define CSV_OUTCOME                                                                                \
    "state,exit_code,reason,worker,attempts,started,ended,seconds,cpu_time,peak_memory"
#define ALL_STATES (~0U)
#define STATE_BIT(state) (1U << (state))

typedef struct {
    const char *const *columns;
    size_t column_count;
    uint64_t printed;
    bool is_terminal;
    arena_t arena; /* cleared after each task */
    listing_t listing;
} printer_t;

typedef struct {
    void (*begin)(printer_t *self);
    void (*print)(printer_t *self, const jm_task_t *task);
    void (*end)(printer_t *self);
} format_t;

static bool has_ended(const jm_task_t *task)
{
    return task->state >= JM_TASK_SUCCEEDED;
}

static const char *column_name(const printer_t *self, size_t column)
{
    return *self->columns[column] ? self->columns[column] : "item";
}

static void table_begin(printer_t *self)
{
    self->listing = listing_begin(
        self->column_count > 0 ? ">TASK STATE >ATTEMPTS >TIME >CPU >MEMORY WORKER REASON VALUES"
                               : ">TASK STATE >ATTEMPTS >TIME >CPU >MEMORY WORKER REASON");
}

static void table_add_values(printer_t *self, const jm_task_t *task)
{
    bytes_t text = {0};

    for (size_t i = 0; i < self->column_count; i++) {
        const char *name = self->columns[i];
        const char *pair = arena_format(&self->arena, "%s%s%s%s", i ? " " : "", name,
                                        *name ? "=" : "", task->values[i]);

        bytes_append(&text, pair, strlen(pair));
    }
    listing_add(&self->listing, "%.*s", (int)text.count, text.at ? (char *)text.at : "");
    free(text.at);
}

static void table_print(printer_t *self, const jm_task_t *task)
{
    listing_t *listing = &self->listing;

    listing_add(listing, "%u", task->task);
    listing_add_text(listing, jm_task_state_name(task->state));
    listing_add(listing, "%u", task->attempts);
    listing_add_text(listing, report_elapsed(task->started, task->ended).text);
    listing_add_text(listing, task->cpu_time > 0 ? report_span(task->cpu_time).text : "");
    listing_add_text(listing, task->peak_memory ? units_size(task->peak_memory).text : "");
    listing_add_text(listing, task->worker);
    if (task->raised_memory && (task->state != JM_TASK_FAILED || task->reason == JM_OUT_OF_MEMORY))
        listing_add(listing, "%smemory raised to %s",
                    task->state == JM_TASK_FAILED ? "out_of_memory, with " : "",
                    units_size(task->raised_memory * MIB).text);
    else if (task->state != JM_TASK_FAILED)
        listing_add_text(listing, "");
    else if (task->reason == JM_EXITED)
        listing_add(listing, "exit %d", task->code);
    else if (task->reason == JM_CRASHED && sigabbrev_np(task->code))
        listing_add(listing, "SIG%s", sigabbrev_np(task->code));
    else
        listing_add_text(listing, jm_reason_name(task->reason));
    if (self->column_count > 0)
        table_add_values(self, task);
}

static void table_end(printer_t *self)
{
    listing_end(&self->listing);
}

static void json_print_text(printer_t *self, const char *text)
{
    json_t *string = json_string(text_to_utf8(&self->arena, text, strlen(text)));

    json_dumpf(string, stdout, JSON_ENCODE_ANY | (self->is_terminal ? JSON_ENSURE_ASCII : 0));
    json_decref(string);
}

/* Integers print many times faster than doubles. */
static void print_seconds(double seconds, bool is_known, const char *otherwise)
{
    uint64_t microseconds = (uint64_t)(MAX(seconds, 0) * 1e6 + 0.5);

    if (is_known)
        printf("%" PRIu64 ".%06" PRIu64, microseconds / 1000000, microseconds % 1000000);
    else
        fputs(otherwise, stdout);
}

static void print_exit_code(const jm_task_t *task, const char *otherwise)
{
    if (jm_task_exit_code(task) >= 0)
        printf("%d", jm_task_exit_code(task));
    else
        fputs(otherwise, stdout);
}

static void print_memory(uint64_t bytes, const char *otherwise)
{
    if (bytes)
        printf("%" PRIu64, bytes);
    else
        fputs(otherwise, stdout);
}

static void json_begin(printer_t *self)
{
    (void)self;
    putchar('[');
}

static void json_print(printer_t *self, const jm_task_t *task)
{
    printf("%s\n{\"task\": %u, \"state\": \"%s\", \"exit_code\": ", self->printed ? "," : "",
           task->task, jm_task_state_name(task->state));
    print_exit_code(task, "null");
    if (has_ended(task))
        printf(", \"reason\": \"%s\", \"worker\": ", jm_reason_name(task->reason));
    else
        fputs(", \"reason\": null, \"worker\": ", stdout);
    if (*task->worker)
        json_print_text(self, task->worker);
    else
        fputs("null", stdout);
    printf(", \"attempts\": %u, \"started\": ", task->attempts);
    print_seconds(task->started, task->started > 0, "null");
    fputs(", \"ended\": ", stdout);
    print_seconds(task->ended, task->ended > 0, "null");
    fputs(", \"cpu_time\": ", stdout);
    print_seconds(task->cpu_time, task->cpu_time > 0, "null");
    fputs(", \"peak_memory\": ", stdout);
    print_memory(task->peak_memory, "null");
    fputs(", \"raised_memory\": ", stdout);
    print_memory(task->raised_memory * MIB, "null");
    fputs(", \"values\": {", stdout);
    for (size_t i = 0; i < self->column_count; i++) {
        fputs(i > 0 ? ", " : "", stdout);
        json_print_text(self, column_name(self, i));
        fputs(": ", stdout);
        json_print_text(self, task->values[i]);
    }
    fputs("}}", stdout);
}

static void json_end(printer_t *self)
{
    puts(self->printed ? "\n]" : "]");
}

static void csv_print_text(printer_t *self, const char *text)
{
    putchar(',');
    csv_cell_write(stdout,
                   self->is_terminal ? text_for_terminal(&self->arena, text, strlen(text)) : text);
}

static void csv_begin(printer_t *self)
{
    fputs("task", stdout);
    for (size_t i = 0; i < self->column_count; i++) {
        const char *name = column_name(self, i);
        bool is_taken = strstr(",task," CSV_OUTCOME ",", arena_format(&self->arena, ",%s,", name));

        csv_print_text(self, is_taken ? arena_format(&self->arena, "{%s}", name) : name);
    }
    puts("," CSV_OUTCOME);
}

static void csv_print(printer_t *self, const jm_task_t *task)
{
    printf("%u", task->task);
    for (size_t i = 0; i < self->column_count; i++)
        csv_print_text(self, task->values[i]);
    printf(",%s,", jm_task_state_name(task->state));
    print_exit_code(task, "");
    printf(",%s", has_ended(task) ? jm_reason_name(task->reason) : "");
    csv_print_text(self, task->worker);
    printf(",%u,", task->attempts);
    print_seconds(task->started, task->started > 0, "");
    putchar(',');
    print_seconds(task->ended, task->ended > 0, "");
    putchar(',');
    print_seconds(task->ended - task->started, task->started > 0 && task->ended > 0, "");
    putchar(',');
    print_seconds(task->cpu_time, task->cpu_time > 0, "");
    putchar(',');
    print_memory(task->peak_memory, "");
    putchar('\n');
}

static const format_t TABLE_FORMAT = {table_begin, table_print, table_end};
static const format_t JSON_FORMAT = {json_begin, json_print, json_end};
static const format_t CSV_FORMAT = {csv_begin, csv_print, NULL};

static unsigned parse_state(const invocation_t *invocation, const char *name)
{
    text_guess_t guess = {.typed = name};

    for (jm_task_state_t state = JM_TASK_WAITING; state <= JM_TASK_SKIPPED; state++) {
        if (strcasecmp(name, jm_task_state_name(state)) == 0)
            return STATE_BIT(state);
        text_guess_offer(&guess, jm_task_state_name(state));
    }
    if (guess.best)
        invocation_refuse(invocation, "'%s' is not a task's state: did you mean '%s'?", name,
                          guess.best);
    invocation_refuse(invocation,
                      "'%s' is not a task's state: give waiting, running, succeeded, failed, "
                      "cancelled or skipped",
                      name);
}

static unsigned parse_states(invocation_t *invocation)
{
    unsigned states = 0;

    if (!invocation_flag(invocation, "state"))
        return ALL_STATES;
    for (char *rest = arena_string(&invocation->arena, invocation_flag(invocation, "state")); rest;)
        states |= parse_state(invocation, strsep(&rest, ","));
    return states;
}

/* The manager leaves out what it can. */
static unsigned reader_flags(unsigned states)
{
    return JM_SNAPSHOT | JM_WITH_VALUES |
           (states & STATE_BIT(JM_TASK_WAITING) ? 0 : JM_ENDED_ONLY) |
           (states & STATE_BIT(JM_TASK_RUNNING) ? JM_LIVE : 0) |
           (states & (STATE_BIT(JM_TASK_CANCELLED) | STATE_BIT(JM_TASK_SKIPPED)) ? 0
                                                                                 : JM_RAN_ONLY) |
           (states & STATE_BIT(JM_TASK_SUCCEEDED) ? 0 : JM_UNSUCCESSFUL);
}

static void print_tasks(jm_reader_t *reader, const format_t *format, unsigned states)
{
    printer_t printer = {.is_terminal = isatty(STDOUT_FILENO)};
    const jm_task_t *tasks;
    size_t count;

    must(jm_reader_next(reader, JM_FOREVER, &tasks, &count));
    printer.columns = jm_reader_columns(reader, &printer.column_count);
    format->begin(&printer);
    while (count > 0 && !ferror(stdout)) {
        for (size_t i = 0; i < count; i++) {
            if (!(states & STATE_BIT(tasks[i].state)))
                continue;
            format->print(&printer, &tasks[i]);
            printer.printed++;
            arena_clear(&printer.arena);
        }
        must(jm_reader_next(reader, JM_FOREVER, &tasks, &count));
    }
    if (format->end)
        format->end(&printer);
    arena_clear(&printer.arena);
}

static int run_tasks(invocation_t *invocation)
{
    bool as_json = invocation_flag(invocation, "json"), as_csv = invocation_flag(invocation, "csv");
    unsigned states = parse_states(invocation);
    jm_reader_t *reader;

    if (as_json && as_csv)
        invocation_refuse(invocation, "give --json or --csv, not both");
    jm_job_t job = invocation_job(invocation, 0);

    must(jm_reader_open(invocation->jm, job, 1, JM_ALL_TASKS, reader_flags(states), &reader));
    print_tasks(reader, as_json ? &JSON_FORMAT : as_csv ? &CSV_FORMAT : &TABLE_FORMAT, states);
    jm_reader_close(reader);
    return JM_OK;
}

const command_t TASKS_COMMAND = {
    .name = "tasks",
    .operands = "JOB",
    .summary = "List a job's tasks, with their values and how they ended",
    .details = "In CSV, a value that a spreadsheet would take for a formula gets a ' before it. "
               "Times in CSV and JSON are seconds since the epoch.",
    .examples = WORDS("jm tasks last --state failed", "jm tasks sweep --csv > sweep.csv"),
    .flags = FLAGS({.name = "state",
                    .value_name = "STATE",
                    .help = "only those that are waiting, running, succeeded, failed, cancelled or "
                            "skipped; commas join several"},
                   JSON_FLAG, {.name = "csv", .help = "print CSV"}),
    .least = 1,
    .most = 1,
    .run = run_tasks,
};
