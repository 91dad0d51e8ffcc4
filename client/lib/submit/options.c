#include "client/lib/submit/options.h"

#include "client/lib/attach/typed_pattern.h"
#include "client/lib/connection/error.h"
#include "client/lib/submit/axes.h"
#include "client/lib/submit/environment.h"
#include "client/lib/submit/needs.h"
#include "common/base/text.h"
#include "common/base/units.h"
#include "common/task/task_values.h"

#include <stdlib.h>
#include <string.h>

typedef struct option_row option_row_t;
typedef bool option_setter_t(const option_row_t *row, draft_t *draft, const char *value);

struct option_row {
    jm_option_t option;
    option_setter_t *set;
    size_t offset;        /* of its field in the draft, for the setters that serve several */
    uint32_t least, most; /* of a count */
    bool (*set_need)(draft_t *draft, const char *value);
    bool one_job; /* never a default */
    change_t change;
};

static void *field_of(const option_row_t *row, draft_t *draft)
{
    return (char *)draft + row->offset;
}

static bool switch_parse(const char *value, bool *on)
{
    static const char *const words[] = {"false", "true", "no", "yes", "off", "on", "0", "1"};

    for (size_t i = 0; i < COUNT_OF(words); i++) {
        if (strcasecmp(value, words[i]) == 0) {
            *on = i % 2;
            return true;
        }
    }
    return error_set(FAULT_INPUT, "'%s' is neither true nor false", value);
}

static bool set_switch(const option_row_t *row, draft_t *draft, const char *value)
{
    return switch_parse(value, field_of(row, draft));
}

static bool set_wire_switch(const option_row_t *row, draft_t *draft, const char *value)
{
    bool on = false;
    bool parsed = switch_parse(value, &on);

    *(protobuf_c_boolean *)field_of(row, draft) = on;
    return parsed;
}

static bool set_count(const option_row_t *row, draft_t *draft, const char *value)
{
    uint64_t count;

    if (!units_parse_count(value, row->least, row->most, &count, error_fault()))
        return false;
    *(uint32_t *)field_of(row, draft) = (uint32_t)count;
    return true;
}

static bool set_duration(const option_row_t *row, draft_t *draft, const char *value)
{
    int64_t duration;

    if (!units_parse_duration(value, &duration, error_fault()))
        return false;
    if (duration <= 0)
        return error_set(FAULT_INPUT, "the time must be more than 0");
    *(uint64_t *)field_of(row, draft) = (uint64_t)duration;
    return true;
}

static bool set_label(const option_row_t *row, draft_t *draft, const char *value)
{
    if (!value[0] || strlen(value) > NAME_LIMIT)
        return error_set(FAULT_INPUT, "a name has 1 to %u bytes", NAME_LIMIT);
    for (const char *next = value; *next; next++)
        if ((unsigned char)*next < ' ' || *next == '\x7f')
            return error_set(FAULT_INPUT, "a name cannot hold control characters");
    *(char **)field_of(row, draft) = arena_string(&draft->arena, value);
    return true;
}

static bool set_name(const option_row_t *row, draft_t *draft, const char *value)
{
    if (value[0] && (!value[strspn(value, "0123456789")] || strcmp(value, "last") == 0))
        return error_set(FAULT_INPUT, "'%s' would be taken for another job: choose another name",
                         value);
    return set_label(row, draft, value);
}

static bool add_path(const option_row_t *row, draft_t *draft, const char *value)
{
    texts_t *paths = field_of(row, draft);

    if (!value[0])
        return error_set(FAULT_INPUT, "the path is empty");
    VECTOR_PUSH(*paths, arena_string(&draft->arena, value));
    return true;
}

static bool set_path(const option_row_t *row, draft_t *draft, const char *value)
{
    *(char **)field_of(row, draft) = arena_string(&draft->arena, value);
    return value[0] || error_set(FAULT_INPUT, "the path is empty");
}

static bool add_pattern(const option_row_t *row, draft_t *draft, const char *value)
{
    return typed_pattern_add(&draft->arena, field_of(row, draft), value);
}

static bool add_checkpoint(const option_row_t *row, draft_t *draft, const char *value)
{
    if (draft->checkpoint.count == CHECKPOINT_PATHS_LIMIT)
        return error_set(FAULT_INPUT, "there can be at most %u: name a folder, or use *",
                         CHECKPOINT_PATHS_LIMIT);
    return add_path(row, draft, value);
}

/* Commas part ids, but may be in a name. */
static bool add_jobs(const option_row_t *row, draft_t *draft, const char *value)
{
    texts_t *jobs = field_of(row, draft);
    const char *separator = value[strspn(value, "0123456789,")] ? "" : ",";

    for (char *rest = arena_string(&draft->arena, value); rest;) {
        char *job = strsep(&rest, separator);

        if (!job[0])
            return error_set(FAULT_INPUT, "'%s' is not a job's id or name, or a list of ids",
                             value);
        if (jobs->count == UPSTREAM_LIMIT)
            return error_set(FAULT_INPUT, "a job can wait for at most %u others", UPSTREAM_LIMIT);
        VECTOR_PUSH(*jobs, job);
    }
    return true;
}

static bool set_seed(const option_row_t *row, draft_t *draft, const char *value)
{
    draft->seeded = true;
    return units_parse_count(value, 0, UINT64_MAX, field_of(row, draft), error_fault());
}

static bool set_need(const option_row_t *row, draft_t *draft, const char *value)
{
    return row->set_need(draft, value);
}

static bool set_priority(const option_row_t *row, draft_t *draft, const char *value)
{
    bool negative = *value == '-';
    uint64_t size;

    if (!units_parse_count(value + (negative || *value == '+'), 0, row->most, &size, error_fault()))
        return error_set(FAULT_INPUT, "'%s' is not a whole number from -%u to %u", value, row->most,
                         row->most);
    draft->options.priority = negative ? -(int32_t)size : (int32_t)size;
    return true;
}

static bool add_env(const option_row_t *row, draft_t *draft, const char *value)
{
    (void)row;
    return environment_add(draft, value);
}

static bool set_together(const option_row_t *row, draft_t *draft, const char *value)
{
    char *most_text = arena_string(&draft->arena, value);
    const char *least_text = strsep(&most_text, "-");
    uint64_t least;
    uint64_t most = row->most;

    if (!units_parse_count(least_text, 1, row->most, &least, error_fault()) ||
        ((!most_text || most_text[0]) &&
         !units_parse_count(most_text ?: least_text, least, row->most, &most, error_fault())))
        return false;
    draft->options.together_min = (uint32_t)least;
    draft->options.together_max = (uint32_t)most;
    return true;
}

bool option_add_axis(draft_t *draft, Pb__Axis *axis)
{
    uint32_t count;

    if (!axis)
        return false;
    for (size_t i = 0; i < draft->axes.count; i++)
        if (strcmp(draft->axes.at[i]->name, axis->name) == 0)
            return error_set(FAULT_INPUT, "{%s} has its values already: list them all in one place",
                             axis->name);
    VECTOR_PUSH(draft->axes, axis);
    draft_seal(draft);
    if (task_values_count(&draft->spec, &count, error_fault()))
        return true;
    draft->axes.count--;
    return false;
}

static bool add_array(const option_row_t *row, draft_t *draft, const char *value)
{
    char *limit = arena_string(&draft->arena, value);
    const char *ranges = strsep(&limit, "%");

    (void)row;
    return (!limit || option_apply(option_find("max-workers"), draft, limit)) &&
           option_add_axis(draft, axis_from_array(&draft->arena, ranges));
}

static bool add_grid(const option_row_t *row, draft_t *draft, const char *value)
{
    (void)row;
    return option_add_axis(draft, axis_from_grid(&draft->arena, value));
}

#define AT(field) .offset = offsetof(draft_t, field)

static const option_row_t rows[] = {
    {{"array", "RANGES",
      "a task for each number, as {}: 1-100, 0-90:10 or 1,5,7-9; with %4, four at once", false},
     add_array,
     .one_job = true},
    {{"grid", "NAME=VALUES", "a task for each combination, as {NAME}: lr=0.1,0.01 or seed=1-5",
      true},
     add_grid,
     .one_job = true},
    {{"shell", NULL, "the command is a script for /bin/sh", false},
     set_wire_switch,
     AT(spec.shell),
     .one_job = true},
    {{"name", "NAME", "what to call the job; by default, the program's name", false},
     set_name,
     AT(options.name),
     .one_job = true},
    {{"hold", NULL, "leave the job pending until it is released", false}, set_switch, AT(hold)},
    {{"dry-run", NULL, "print the tasks' commands and what would travel; submit nothing", false},
     set_switch,
     AT(dry_run),
     .one_job = true},
    {{"no-directives", NULL, "do not read the script's #SBATCH lines", false},
     set_switch,
     AT(no_directives)},
    {{"retries", "N", "run a task that fails up to N more times", false},
     set_count,
     AT(options.retries),
     .most = RETRIES_LIMIT,
     .change = CHANGES_FREELY},
    {{"at-most-once", NULL, "never run a task again, even if its worker is lost", false},
     set_wire_switch,
     AT(options.at_most_once)},
    {{"max-fails", "N", "stop the job once N tasks have failed", false},
     set_count,
     AT(options.max_fails),
     .least = 1,
     .most = JOB_TASKS_LIMIT,
     .change = CHANGES_FREELY},
    {{"timeout", "TIME", "end a task that runs longer: 90s, 2h", false},
     set_duration,
     AT(spec.timeout),
     .change = CHANGES_FREELY},
    {{"job-timeout", "TIME", "stop the job this long after it starts", false},
     set_duration,
     AT(options.job_timeout),
     .change = CHANGES_FREELY},
    {{"grace", "TIME", "how long a task has between SIGTERM and SIGKILL", false},
     set_duration,
     AT(spec.grace),
     .change = CHANGES_FREELY},
    {{"max-workers", "N", "run at most N tasks at once", false},
     set_count,
     AT(options.max_workers),
     .least = 1,
     .most = JOB_TASKS_LIMIT,
     .change = CHANGES_FREELY},
    {{"priority", "N", "go before jobs with a lower one; 0 by default", false},
     set_priority,
     .most = 1000000,
     .change = CHANGES_FREELY},
    {{"cpus", "N", "the cores that each task uses", false},
     set_need,
     .set_need = needs_set_cpus,
     .change = CHANGES_FREELY},
    {{"memory", "SIZE", "the memory that each task uses: 512M, 8G", false},
     set_need,
     .set_need = needs_set_memory,
     .change = CHANGES_FREELY},
    {{"gpus", "N", "cards for each task: 2, 0.5, or 0-1 for one if it is free", false},
     set_need,
     .set_need = needs_set_gpus,
     .change = CHANGES_FREELY},
    {{"gpu-memory", "SIZE", "the memory that each task uses on a card", false},
     set_need,
     .set_need = needs_set_gpu_memory,
     .change = CHANGES_FREELY},
    {{"resource", "NAME=N", "something else that each task holds, such as a licence", true},
     set_need,
     .set_need = needs_add_resource,
     .change = CHANGES_FREELY},
    {{"on", "HOST", "use only workers with this name, host or label", false},
     set_label,
     AT(options.on),
     .change = CHANGES_FREELY},
    {{"prefer", "WORKER", "use this worker when it has room", false},
     set_label,
     AT(options.prefer),
     .change = CHANGES_FREELY},
    {{"expect", "TIME", "how long a task should take, until one has been timed", false},
     set_duration,
     AT(options.expected_time),
     .change = CHANGES_FREELY},
    {{"speculate", NULL, "also start a straggler on an idle worker; the first result wins", false},
     set_wire_switch,
     AT(options.speculate)},
    {{"mail", NULL, "have the manager mail you when it ends, if its admin has set that up", false},
     set_wire_switch,
     AT(options.mail)},
    {{"together", "N[-[M]]",
      "start N copies at once or none, or as many as there are free slots from N to M", false},
     set_together,
     .most = TOGETHER_LIMIT,
     .one_job = true},
    {{"per-machine", "N", "with --together: at most N of them on one machine", false},
     set_count,
     AT(options.per_machine),
     .least = 1,
     .most = TOGETHER_LIMIT,
     .one_job = true},
    {{"mpi", NULL, "with --together: they are the ranks of one MPI program", false},
     set_wire_switch,
     AT(spec.mpi),
     .one_job = true},
    {{"after", "JOB", "start once every task of this job has succeeded, or with JOB[3] that task",
      true},
     add_jobs,
     AT(after),
     .one_job = true},
    {{"after-each", "JOB", "start each task once this job's task of the same number has succeeded",
      true},
     add_jobs,
     AT(after_each),
     .one_job = true},
    {{"after-end", "JOB", "start once this job has ended, in any way", true},
     add_jobs,
     AT(after_end),
     .one_job = true},
    {{"group", "NAME", "share slots and messages with your other jobs of this group", false},
     set_label,
     AT(options.group)},
    {{"weight", "N", "its share of the group's slots; 1 by default", false},
     set_count,
     AT(options.weight),
     .least = 1,
     .most = 1000000},
    {{"group-slots", "N", "run at most N of the group's tasks at once", false},
     set_count,
     AT(options.group_slots),
     .least = 1,
     .most = JOB_TASKS_LIMIT},
    {{"env", "NAME[=VALUE]",
      "give tasks this variable or exported bash function; VALUE may hold placeholders", true},
     .set = add_env,
     .change = CHANGES_ORIGIN},
    {{"attach", "PATH", "send this file or folder with the job", true},
     add_path,
     AT(attach),
     .change = CHANGES_WITH_REFRESH},
    {{"exclude", "GLOB", "leave these out of attached folders, as a line of .jmignore does", true},
     add_pattern,
     AT(exclude),
     .change = CHANGES_WITH_REFRESH},
    {{"results", "GLOB", "only these are result files: '*.csv', out/", true},
     add_pattern,
     AT(results)},
    {{"temporary", NULL, "result files go to dependent tasks, and do not come home", false},
     set_wire_switch,
     AT(options.temporary)},
    {{"checkpoint", "PATH",
      "save this file or folder as a task runs; its next attempt starts with it", true},
     add_checkpoint,
     AT(checkpoint)},
    {{"checkpoint-every", "TIME", "how often to save it; 10m by default", false},
     set_duration,
     AT(spec.checkpoint_every),
     .change = CHANGES_FREELY},
    {{"reuse", NULL, "a task takes the result of an earlier one with the same inputs", false},
     set_wire_switch,
     AT(options.reuse),
     .one_job = true},
    {{"environment", "PATH|none", "run in this venv or conda environment, or with the worker's own",
      false},
     set_path,
     AT(environment),
     .change = CHANGES_WITH_REFRESH},
    {{"image", "FILE|DIR", "run in this container image", false},
     set_path,
     AT(image),
     .change = CHANGES_WITH_REFRESH},
    {{"software", "PATH", "workers also get this folder or Python, at its own path", true},
     add_path,
     AT(software),
     .change = CHANGES_WITH_REFRESH},
    {{"path", "DIR", "a folder on the workers to search for programs and modules", true},
     add_path,
     AT(paths)},
    {{"in-place", NULL, "run in this directory, on workers that have it", false},
     set_switch,
     AT(in_place)},
    {{"scratch", NULL, "run in a private directory that holds the attached files", false},
     set_switch,
     AT(scratch)},
    {{"restart-worker", NULL, "start a fresh runner for this job on each slot", false},
     set_wire_switch,
     AT(spec.restart_worker)},
    {{"seed", "N", "make each task's JM_SEED the same from one job to the next", false},
     set_seed,
     AT(spec.seed)},
};

const jm_option_t *jm_option(size_t index)
{
    return index < COUNT_OF(rows) ? &rows[index].option : NULL;
}

static bool name_equal(const char *typed, const char *name)
{
    for (; *typed && (*typed == '_' ? '-' : *typed) == *name; typed++)
        name++;
    return !*typed && !*name;
}

const jm_option_t *option_find(const char *name)
{
    text_guess_t guess = {.typed = name};

    for (size_t i = 0; i < COUNT_OF(rows); i++)
        if (name_equal(name, rows[i].option.name))
            return &rows[i].option;
    for (size_t i = 0; i < COUNT_OF(rows); i++)
        text_guess_offer(&guess, rows[i].option.name);
    if (guess.best)
        fault_record(error_fault(), FAULT_INPUT, "there is no job option '%s': did you mean '%s'?",
                     name, guess.best);
    else
        fault_record(error_fault(), FAULT_INPUT, "there is no job option '%s'", name);
    return NULL;
}

bool option_apply(const jm_option_t *option, draft_t *draft, const char *value)
{
    const option_row_t *row = (const option_row_t *)option;

    if (!value && option->value_name)
        return error_set(FAULT_INPUT, "--%s needs a value: %s", option->name, option->value_name);
    if (row->change >= CHANGES_ORIGIN)
        VECTOR_PUSH(draft->origins, arena_format(&draft->arena, "%s=%s", option->name, value));
    return row->set(row, draft, value ? value : "true") || error_prefix("--%s", option->name);
}

change_t option_change(const jm_option_t *option)
{
    return ((const option_row_t *)option)->change;
}

bool jm_option_may_change(const char *name)
{
    const jm_option_t *option = option_find(name);

    return option && option_change(option) != CHANGES_NEVER;
}

bool option_check_as_default(const jm_option_t *option)
{
    return !((const option_row_t *)option)->one_job ||
           error_set(FAULT_INPUT, "--%s describes one job, so it cannot be a default",
                     option->name);
}
