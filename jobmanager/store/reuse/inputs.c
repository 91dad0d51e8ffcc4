/* A spec and a file's entry count whole, less the fields that are cleared here. So a field that is
 * added later can cost a needless run, and never a stale result. */
#include "jobmanager/store/reuse/inputs.h"

#include "common/files/file_path.h"
#include "common/task/layout.h"
#include "common/task/task_launch.h"
#include "common/task/task_values.h"

#include <stdlib.h>
#include <string.h>

#define CHANGES_NAMED 3
#define NAME_SHOWN 100
#define NOISES_LIMIT 8

/* Only tells a worker which Python runners may serve a job. */
#define PROGRAM_VARIABLE "JM_PROGRAM="

static void message_add(inputs_t *inputs, const char *kind, const char *name, const void *message)
{
    bytes_t encoded = {0};

    if (message)
        wire_encode(message, &encoded);
    VECTOR_PUSH(*inputs, (input_t){kind, name, digest_of(encoded.at, encoded.count)});
    free(encoded.at);
}

static void bytes_add(inputs_t *inputs, const char *kind, const char *name, const void *bytes,
                      size_t size)
{
    VECTOR_PUSH(*inputs, (input_t){kind, name, digest_of(bytes, size)});
}

/* The name of the submit directory counts only where tasks get something beside it. */
static void file_add(inputs_t *inputs, arena_t *arena, const manifest_t *manifest,
                     Pb__FileEntry entry)
{
    const char *inside = file_path_within(manifest->work, entry.path);
    const char *name = inside ?: file_path_between(arena, manifest->work, entry.path);

    if (inside && !*inside)
        return;
    entry.path = inside ? "" : (char *)manifest->work;
    entry.modified = 0;
    entry.offset = entry.blob = 0;
    entry.on_demand = false;
    message_add(inputs, entry.kind == PB__FILE_ENTRY__KIND__FOLDER ? "the folder" : "the file",
                name, &entry);
}

static bool is_template(const Pb__JobSpec *spec, size_t variable)
{
    for (size_t i = 0; i < spec->n_env_templates; i++)
        if (spec->env_templates[i] == variable)
            return true;
    return false;
}

static void variables_add(inputs_t *inputs, arena_t *arena, const Pb__JobSpec *spec)
{
    for (size_t i = 0; i < spec->n_env; i++) {
        const char *entry = spec->env[i];
        const char *text = arena_format(arena, "%d%s", is_template(spec, i), entry);

        if (!spec->function || strncmp(entry, PROGRAM_VARIABLE, strlen(PROGRAM_VARIABLE)) != 0)
            bytes_add(inputs, "the variable",
                      arena_format(arena, "%.*s", (int)strcspn(entry, "="), entry), text,
                      strlen(text));
    }
}

/* Of a job's options, those that a task can see, or that choose the kind of machine. */
static void needs_add(inputs_t *inputs, const Pb__JobOptions *options)
{
    Pb__Needs needs = options->needs ? *options->needs : (Pb__Needs)PB__NEEDS__INIT;

    needs.cpus = MAX(needs.cpus, 1);
    needs.gpu_shares = howmany(needs.gpu_shares ?: needs.gpu_memory > 0, GPU_SHARES);
    needs.memory = needs.gpu_memory = needs.n_resources = 0;
    needs.architecture = ""; /* follows from its files, and from whether its software was sent */
    message_add(inputs, "--cpus or --gpus", "", &needs);
    bytes_add(inputs, "--on", "", options->on, strlen(options->on));
}

/* What is no input, or is one in another form. */
static void spec_clear_others(Pb__JobSpec *spec)
{
    spec->n_axes = spec->n_columns = spec->n_env = spec->n_env_templates = spec->manifest.len = 0;
    spec->seed = spec->timeout = spec->grace = spec->attached_at = spec->checkpoint_every = 0;
    spec->directory = "";
    spec->directory_id = NULL;
    spec->origin = NULL;
    spec->software = NULL;
    spec->reuse = NULL;
}

/* Each part that has a name of its own is taken out of the spec. */
static void spec_add(inputs_t *inputs, Pb__JobSpec rest)
{
    const Pb__ReuseFacts *facts = rest.reuse;
    Pb__JobSpec command = PB__JOB_SPEC__INIT, results = PB__JOB_SPEC__INIT;
    Pb__Image image = rest.image ? *rest.image : (Pb__Image)PB__IMAGE__INIT;

    command.argv = rest.argv;
    command.n_argv = rest.n_argv;
    command.shell = rest.shell;
    message_add(inputs, "the command", "", &command);
    results.results = rest.results;
    results.n_results = rest.n_results;
    message_add(inputs, "--results", "", &results);
    message_add(inputs, "the umask or the stack limit", "", rest.process);
    bytes_add(inputs, rest.image ? "the image" : "the software", "", facts->software.data,
              facts->software.len);
    if (facts->job_data.len)
        bytes_add(inputs, "the code or the job's data", "", facts->job_data.data,
                  facts->job_data.len);
    else
        message_add(inputs, "the code or the job's data", "", rest.job_data);
    rest.n_argv = rest.n_results = 0;
    rest.shell = false;
    rest.process = NULL;
    rest.job_data = NULL;
    image.root = NULL;
    rest.image = &image;
    spec_clear_others(&rest);
    message_add(inputs, "another option", "", &rest);
}

static int input_compare(const void *one, const void *other)
{
    const input_t *left = one, *right = other;

    return strcmp(left->kind, right->kind) ?: strcmp(left->name, right->name);
}

static inputs_t sorted(inputs_t inputs)
{
    if (inputs.count)
        qsort(inputs.at, inputs.count, sizeof *inputs.at, input_compare);
    return inputs;
}

inputs_t inputs_of_job(arena_t *arena, const Pb__JobSpec *spec, const Pb__JobOptions *options,
                       const manifest_t *manifest)
{
    inputs_t inputs = {0};

    spec_add(&inputs, *spec);
    variables_add(&inputs, arena, spec);
    needs_add(&inputs, options);
    for (size_t i = 0; i < manifest->common.count; i++)
        file_add(&inputs, arena, manifest, *manifest->entries[manifest->common.at[i]]);
    return sorted(inputs);
}

inputs_t inputs_of_task(arena_t *arena, const task_name_t *task, const manifest_t *manifest)
{
    const Pb__JobSpec *spec = task->spec;
    uint32_t seed = task_launch_seed(spec->seed, task->task);
    manifest_t named = *manifest;
    inputs_t inputs = {0};

    if (spec->reuse->reads_number)
        bytes_add(&inputs, "the task's number", "", &task->task, sizeof task->task);
    if (spec->reuse->seeded)
        bytes_add(&inputs, "the seed", "", &seed, sizeof seed);
    if (manifest->common.count == manifest->count)
        return sorted(inputs);
    named.common.count = 0;

    layout_t own = layout_make(&named, task, &(layout_t){0});

    for (size_t i = 0; i < own.count; i++)
        file_add(&inputs, arena, manifest, *own.at[i].entry);
    free(own.at);
    return sorted(inputs);
}

static void text_add(digester_t *digester, const char *text)
{
    digester_add(digester, text, strlen(text) + 1);
}

static void item_add(digester_t *digester, arena_t *arena, const task_name_t *task)
{
    const Pb__ReuseFacts *facts = task->spec->reuse;
    uint8_t *item = arena_copy(arena, task->item, task->item_size), *end = item + task->item_size;

    for (size_t i = 0; i < MIN(facts->n_noise, NOISES_LIMIT); i++) {
        ProtobufCBinaryData noise = facts->noise[i];

        for (uint8_t *at = item;
             noise.len && (at = memmem(at, (size_t)(end - at), noise.data, noise.len));
             at += noise.len)
            memset(at, (int)i, noise.len);
    }
    digester_add(digester, item, task->item_size);
}

digest_t inputs_values(arena_t *arena, const task_name_t *task, bool item_is_blob)
{
    task_values_t values =
        task_values_get(arena, task->spec, task->task, task->item, task->item_size);
    digester_t *digester = digester_new();

    digester_add(digester, &item_is_blob, sizeof item_is_blob);
    for (size_t i = 0; i < values.count; i++) {
        text_add(digester, values.names[i]);
        text_add(digester, values.values[i]);
    }
    if ((task->spec->function || item_is_blob || !values.count) && task->item_size)
        item_add(digester, arena, task);
    return digester_finish(&digester);
}

digest_t inputs_digest(const inputs_t *inputs)
{
    digester_t *digester = digester_new();

    for (size_t i = 0; i < inputs->count; i++) {
        text_add(digester, inputs->at[i].kind);
        text_add(digester, inputs->at[i].name);
        digester_add(digester, &inputs->at[i].digest, DIGEST_SIZE);
    }
    return digester_finish(&digester);
}

static void change_describe(const input_t *input, const char *how, bytes_t *words)
{
    bytes_format(words, "%s%s", words->count ? ", " : "", input->kind);
    if (*input->name)
        bytes_format(words, " '%.*s'", NAME_SHOWN, input->name);
    bytes_format(words, " %s", how);
}

void inputs_describe_changes(const inputs_t *before, const inputs_t *now, bytes_t *words)
{
    size_t changes = 0;

    for (size_t b = 0, n = 0; b < before->count || n < now->count;) {
        int order = b == before->count ? 1
                    : n == now->count  ? -1
                                       : input_compare(&before->at[b], &now->at[n]);
        const input_t *input = order < 0 ? &before->at[b] : &now->at[n];

        if ((order || memcmp(&before->at[b].digest, &input->digest, DIGEST_SIZE) != 0) &&
            ++changes <= CHANGES_NAMED)
            change_describe(input, order < 0 ? "is gone" : order > 0 ? "is new" : "changed", words);
        b += order <= 0;
        n += order >= 0;
    }
    if (changes > CHANGES_NAMED)
        bytes_format(words, " (and %zu more)", changes - CHANGES_NAMED);
}
