#include "client/lib/submit/spec.h"

#include "client/lib/connection/cluster.h"
#include "client/lib/jm_tunnel.h"
#include "client/lib/submit/axes.h"
#include "client/lib/submit/environment.h"
#include "client/lib/submit/mpi_program.h"
#include "client/lib/submit/needs.h"
#include "client/lib/submit/options.h"
#include "client/lib/submit/slurm_job.h"
#include "client/lib/submit/task_count.h"

#include <sodium.h>
#include <stdlib.h>
#include <string.h>

#define COLUMNS_LIMIT 4096U

jm_spec_t *jm_spec_new(void)
{
    jm_spec_t *spec = mem_zeroed(sizeof *spec);

    draft_init(&spec->trial);
    return spec;
}

void jm_spec_free(jm_spec_t *spec)
{
    if (!spec)
        return;
    draft_free(&spec->trial);
    spool_free(&spec->rows);
    free(spec->choices.at);
    free(spec->argv.at);
    free(spec->columns.at);
    free(spec->lists.at);
    free(spec->job_data.at);
    free(spec->code.at);
    free(spec);
}

jm_status_t jm_spec_set(jm_spec_t *spec, const char *name, const char *value)
{
    const jm_option_t *option = option_find(name);

    if (!option || !option_apply(option, &spec->trial, value))
        return error_status(false);
    VECTOR_PUSH(spec->choices,
                (choice_t){option, value ? arena_string(&spec->trial.arena, value) : NULL});
    return JM_OK;
}

static bool argument_check(const char *text)
{
    return strlen(text) <= ARGUMENT_LIMIT ||
           error_set(FAULT_INPUT,
                     "'%.20s...' has %zu bytes, and an argument can have at most %lu: pass it in a "
                     "file",
                     text, strlen(text), ARGUMENT_LIMIT);
}

static bool command_set(jm_spec_t *spec, const char *const *argv, bool function)
{
    if (!argv[0] || !argv[0][0])
        return error_set(FAULT_INPUT, "the command is empty");
    for (size_t i = 0; argv[i]; i++)
        if (!argument_check(argv[i]))
            return false;
    spec->function = function;
    spec->argv.count = 0;
    for (size_t i = 0; argv[i]; i++)
        VECTOR_PUSH(spec->argv, arena_string(&spec->trial.arena, argv[i]));
    return true;
}

jm_status_t jm_spec_command(jm_spec_t *spec, const char *const *argv)
{
    return error_status(command_set(spec, argv, false));
}

jm_status_t jm_spec_runner(jm_spec_t *spec, const char *const *argv)
{
    return error_status(command_set(spec, argv, true));
}

void jm_spec_job_data(jm_spec_t *spec, const void *data, size_t size)
{
    spec->has_job_data = true;
    spec->job_data.count = 0;
    bytes_append(&spec->job_data, data, size);
}

void jm_spec_code(jm_spec_t *spec, const char *path, const void *text, size_t size)
{
    arena_t *arena = &spec->trial.arena;
    Pb__CodeFile *file = WIRE_NEW(arena, code_file);
    digest_t digest = digest_of(text, size);

    file->path = arena_string(arena, path);
    file->digest = (ProtobufCBinaryData){DIGEST_SIZE, arena_copy(arena, &digest, DIGEST_SIZE)};
    VECTOR_PUSH(spec->code, file);
}

void jm_spec_replace(jm_spec_t *spec, jm_job_t job)
{
    spec->replaces = job;
}

void jm_spec_feeds(jm_spec_t *spec, jm_job_t job)
{
    spec->feeds = job;
}

void jm_spec_slotless(jm_spec_t *spec)
{
    spec->slotless = true;
}

void jm_spec_live(jm_spec_t *spec, bool terminal)
{
    spec->live = terminal ? PB__JOB_SPEC__LIVE__TERMINAL : PB__JOB_SPEC__LIVE__STDIN;
}

void jm_spec_in_order(jm_spec_t *spec)
{
    spec->in_order = true;
}

void jm_spec_template(jm_spec_t *spec)
{
    spec->is_template = true;
}

void jm_spec_kind(jm_spec_t *spec, const void *data, size_t size)
{
    spec->has_kind = true;
    spec->kind = digest_of(data, size);
}

static bool columns_check(const jm_spec_t *spec, const char *const *names, size_t count)
{
    if (spec->columns.count)
        return error_set(FAULT_INPUT, "a job takes its tasks from one list or table");
    if (count == 0 || count > COLUMNS_LIMIT)
        return error_set(FAULT_INPUT, "a table has 1 to %u columns", COLUMNS_LIMIT);
    for (size_t i = 0; i < count; i++) {
        if (!placeholder_name_check(names[i]))
            return false;
        for (size_t before = 0; before < i; before++)
            if (strcmp(names[before], names[i]) == 0)
                return error_set(FAULT_INPUT, "two columns are called '%s'", names[i]);
    }
    return true;
}

jm_status_t jm_spec_columns(jm_spec_t *spec, const char *const *names, size_t count)
{
    if (!columns_check(spec, names, count))
        return error_status(false);
    for (size_t i = 0; i < count; i++)
        VECTOR_PUSH(spec->columns, arena_string(&spec->trial.arena, names[i]));
    return JM_OK;
}

bool spec_row_check(const char *const *values, size_t count)
{
    size_t size = 0;

    for (size_t i = 0; i < count; i++) {
        if (!argument_check(values[i]))
            return false;
        size += strlen(values[i]) + 1;
    }
    return size <= ITEM_LIMIT ||
           error_set(FAULT_INPUT, "a row can have at most %lu bytes", ITEM_LIMIT);
}

static bool row_check(const jm_spec_t *spec, const char *const *values)
{
    if (spec->columns.count == 0)
        return error_set(FAULT_INPUT, "a row needs columns: call jm_spec_columns first");
    if (spec->rows.rows == JOB_TASKS_LIMIT)
        return error_set(FAULT_INPUT, "a job can have at most %u tasks", JOB_TASKS_LIMIT);
    return spec_row_check(values, spec->columns.count);
}

jm_status_t jm_spec_add_row(jm_spec_t *spec, const char *const *values)
{
    return error_status(row_check(spec, values) &&
                        spool_add(&spec->rows, values, spec->columns.count));
}

jm_status_t jm_spec_list(jm_spec_t *spec, const char *name, const char *const *words, size_t count)
{
    arena_t *arena = &spec->trial.arena;
    Pb__Axis *axis = WIRE_NEW(arena, axis);

    axis->name = arena_string(arena, name);
    axis->words = arena_alloc(arena, count * sizeof *axis->words);
    for (; axis->n_words < count; axis->n_words++) {
        if (!argument_check(words[axis->n_words]))
            return error_status(false);
        axis->words[axis->n_words] = arena_string(arena, words[axis->n_words]);
    }
    if (!placeholder_name_check(name) || !option_add_axis(&spec->trial, axis))
        return error_status(false);
    VECTOR_PUSH(spec->lists, axis);
    return JM_OK;
}

static bool spec_check(const jm_spec_t *spec)
{
    const draft_t *own = &spec->trial;

    if (spec->argv.count == 0)
        return error_set(FAULT_INPUT, "the job has no command");
    if (spec->columns.count && own->axes.count)
        return error_set(FAULT_INPUT,
                         "tasks come from --array and --grid, or from a list or table, "
                         "and not from both");
    if (own->in_place && (own->scratch || own->attach.count))
        return error_set(FAULT_INPUT, "--in-place and --%s contradict each other",
                         own->scratch ? "scratch" : "attach");
    if (own->options.at_most_once && own->options.retries)
        return error_set(FAULT_INPUT, "--at-most-once and --retries contradict each other");
    if (spec->function && own->spec.shell)
        return error_set(FAULT_INPUT, "a runner cannot be a --shell script");
    return true;
}

static bool defaults_apply(const char *path, draft_t *draft)
{
    profile_default_t *defaults;
    size_t count;

    if (!profile_defaults(path, &draft->arena, &defaults, &count, error_fault()))
        return false;
    for (size_t i = 0; i < count; i++) {
        const jm_option_t *option = option_find(defaults[i].option);

        if (!option || !option_check_as_default(option) ||
            !option_apply(option, draft, defaults[i].value))
            return error_prefix("a default in '%s'", path);
    }
    return true;
}

/* A default gives way to a choice that it contradicts. */
static void defaults_yield(const draft_t *own, draft_t *draft)
{
    if (own->in_place) {
        draft->scratch = false;
        draft->attach.count = 0;
    }
    if (own->scratch || own->attach.count)
        draft->in_place = false;
    if (own->options.at_most_once)
        draft->options.retries = 0;
    if (own->options.retries)
        draft->options.at_most_once = false;
}

static void defaults_drop_work(draft_t *draft)
{
    draft->options.needs = NULL;
    draft->options.speculate = draft->options.at_most_once = false;
    draft->spec.timeout = 0;
}

static bool script_join(const texts_t *words, draft_t *draft)
{
    bytes_t script = {0};

    for (size_t i = 0; i < words->count; i++) {
        bytes_append(&script, words->at[i], strlen(words->at[i]));
        bytes_append(&script, i + 1 < words->count ? " " : "", 1);
    }

    char *text = arena_copy(&draft->arena, script.at, script.count);

    free(script.at);
    draft->spec.argv = arena_copy(&draft->arena, &text, sizeof text);
    draft->spec.n_argv = 1;
    return argument_check(text);
}

/* The program's name: never its arguments, which other users may not see. */
static void name_choose(draft_t *draft)
{
    const char *program = draft->spec.argv[0];

    if (draft->spec.shell) {
        program += strspn(program, " \t\n({");
        program =
            arena_format(&draft->arena, "%.*s", (int)strcspn(program, " \t\n;|&<>()"), program);
    }

    const char *name = basename(program);

    if (strchr(program, '=') || !option_apply(option_find("name"), draft, name))
        draft->options.name = draft->spec.shell ? "sh" : "job";
}

/* A runner's command says nothing of its functions, so the caller must. */
static void kind_choose(const jm_spec_t *spec, draft_t *draft)
{
    if (spec->function && !spec->has_kind)
        return;
    digester_t *digester = digester_new();
    digester_add(digester, spec->kind.bytes, DIGEST_SIZE);
    digester_add(digester, draft->options.name, strlen(draft->options.name) + 1);
    for (size_t i = 0; i < draft->spec.n_argv; i++)
        digester_add(digester, draft->spec.argv[i], strlen(draft->spec.argv[i]) + 1);
    digest_t digest = digester_finish(&digester);
    memcpy(&draft->options.kind, digest.bytes, sizeof draft->options.kind);
}

static bool choices_apply(const jm_spec_t *spec, draft_t *draft)
{
    for (size_t i = 0; i < spec->choices.count; i++)
        if (!option_apply(spec->choices.at[i].option, draft, spec->choices.at[i].value))
            return false;
    for (size_t i = 0; i < spec->lists.count; i++)
        if (!option_add_axis(draft, spec->lists.at[i]))
            return false;
    return true;
}

/* Live input cannot be given twice, so such defaults as retries do not apply. */
static bool live_apply(const jm_spec_t *spec, draft_t *draft)
{
    const Pb__JobOptions *own = &spec->trial.options;
    uint32_t tasks;

    draft_seal(draft);
    if (!spec_task_count(spec, draft, &tasks))
        return false;
    if (tasks != 1 || own->together_min || spec->function)
        return error_set(FAULT_INPUT, "--stdin and a shell need a job of one command");
    if (own->retries || own->speculate || own->reuse)
        return error_set(FAULT_INPUT, "a task with --stdin or a shell runs exactly once, so it "
                                      "takes no --retries, --speculate or --reuse");
    draft->spec.live = spec->live;
    draft->options.at_most_once = true;
    draft->options.retries = draft->options.speculate = draft->options.reuse = 0;
    return true;
}

static bool draft_fill(const jm_spec_t *spec, const char *profile_path, draft_t *draft)
{
    for (char **entry = environment_for_job(&draft->arena); *entry; entry++)
        draft_set_env(draft, *entry);
    if (!spec_check(spec) || (profile_path && !defaults_apply(profile_path, draft)))
        return false;
    defaults_yield(&spec->trial, draft);
    if (spec->slotless)
        defaults_drop_work(draft);
    if (!choices_apply(spec, draft))
        return false;
    draft->spec.argv = spec->argv.at;
    draft->spec.n_argv = spec->argv.count;
    draft->spec.columns = spec->columns.at;
    draft->spec.n_columns = spec->columns.count;
    draft->spec.function = spec->function;
    draft->spec.parallel_syntax = !spec->function;
    return (!draft->spec.shell || script_join(&spec->argv, draft)) &&
           slurm_job_apply(spec, draft) && (!spec->live || live_apply(spec, draft));
}

jm_status_t jm_spec_outline(const jm_spec_t *spec, jm_outline_t *outline)
{
    draft_t draft;
    const Pb__JobOptions *options = &draft.options;
    uint32_t tasks;

    draft_init(&draft);

    bool sound = draft_fill(spec, NULL, &draft) && spec_task_count(spec, &draft, &tasks);

    if (sound)
        *outline = (jm_outline_t){.tasks = MAX(tasks, options->together_min),
                                  .cpus = MAX(needs_of(&draft)->cpus, 1),
                                  .max_workers = options->max_workers,
                                  .expected_time = (double)options->expected_time / SECOND,
                                  .held = draft.hold,
                                  .dry_run = draft.dry_run};
    draft_free(&draft);
    return error_status(sound);
}

bool spec_draft(const jm_spec_t *spec, const jm_t *jm, draft_t *draft)
{
    if (!draft_fill(spec, jm->profile_path, draft))
        return false;
    for (size_t i = 0; !spec->function && i < draft->spec.n_argv; i++)
        environment_name_missing(draft, draft->spec.argv[i]);
    if (!mpi_program_check(draft))
        return false;
    draft->spec.process = environment_settings(&draft->arena);
    if (!draft->options.group[0] && (spec->trial.options.weight || spec->trial.options.group_slots))
        return error_set(FAULT_INPUT, "--weight and --group-slots go with --group NAME");
    if (spec->slotless)
        needs_of(draft)->slotless = true;
    draft->options.feeds = spec->feeds;
    draft->options.in_order = spec->in_order;
    draft->options.is_template = spec->is_template;
    kind_choose(spec, draft);
    if (!draft->options.name[0])
        name_choose(draft);
    randombytes_buf(draft->key, sizeof draft->key);
    if (!draft->seeded)
        randombytes_buf(&draft->spec.seed, sizeof draft->spec.seed);
    draft_seal(draft);
    return true;
}
