#include "common/task/task_launch.h"

#include "common/base/fs.h"
#include "common/base/limits.h"
#include "common/task/slurm_task.h"
#include "common/task/task_command.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

static char *const DEFAULT_VARIABLES[] = {"PATH=/usr/local/bin:/usr/bin:/bin", NULL};

static const char *const THREADED_LIBRARIES[] = {"OMP",     "OPENBLAS", "MKL",   "BLIS",
                                                 "NUMEXPR", "NUMBA",    "JULIA", "RAYON"};

/* Where a job's worker-side folders are searched. */
static const char *const SEARCH_VARIABLES[] = {"PATH", "PYTHONPATH", "OCTAVE_PATH", "MATLABPATH"};

/* Among the first `count`, the place of the variable that `entry` (NAME or NAME=VALUE) names. */
static char **variable_find(char **variables, size_t count, const char *entry)
{
    size_t length = strcspn(entry, "=");

    for (size_t i = 0; i < count; i++)
        if (strncmp(variables[i], entry, length) == 0 && variables[i][length] == '=')
            return &variables[i];
    return NULL;
}

/* NULL if it is not set. */
static const char *variable_value(const words_t *env, const char *name)
{
    char **entry = variable_find(env->at, env->count, name);

    return entry ? *entry + strlen(name) + 1 : NULL;
}

static void variables_add_missing(words_t *env, char *const *entries)
{
    for (; entries && *entries; entries++)
        if (!variable_find(env->at, env->count, *entries))
            VECTOR_PUSH(*env, *entries);
}

static char *text_take(arena_t *arena, bytes_t *text)
{
    bytes_append(text, "", 1);
    char *copy = arena_copy(arena, text->at, text->count);
    free(text->at);
    return copy;
}

/* The value of {}, or NAME=VALUE for each named one. */
static char *item_variable(arena_t *arena, const placeholders_t *placeholders)
{
    const task_values_t *values = &placeholders->values;
    bool is_named = !placeholders->parallel_syntax || placeholders_list_count(placeholders) == 0;
    bytes_t text = {0};

    bytes_add_text(&text, "JM_ITEM=");
    for (size_t i = 0; i < values->count; i++) {
        bytes_add_text(&text, i > 0 ? " " : "");
        if (is_named && *values->names[i])
            bytes_format(&text, "%s=", values->names[i]);
        bytes_add_text(&text, values->values[i]);
    }
    return text_take(arena, &text);
}

static void add_own_variables(arena_t *arena, words_t *env, const task_request_t *request,
                              const placeholders_t *placeholders)
{
    VECTOR_PUSH(*env, arena_format(arena, "JM_WORKER=%s", request->worker));
    variables_add_missing(env, request->own_env);
    if (request->directory)
        VECTOR_PUSH(*env, arena_format(arena, "PWD=%s", request->directory));
    if (request->task == 0)
        return;
    uint32_t task = request->spec->as_task ?: request->task;
    uint32_t seed = task_launch_seed(request->spec->seed, task);
    VECTOR_PUSH(*env, arena_format(arena, "JM_JOB=%" PRIu64, request->job));
    VECTOR_PUSH(*env, arena_format(arena, "JM_TASK=%u", task));
    VECTOR_PUSH(*env, arena_format(arena, "JM_ATTEMPT=%u", request->attempt));
    VECTOR_PUSH(*env, arena_format(arena, "JM_SEED=%u", seed));

    /* Values that are legal as arguments must not make the whole exec fail. */
    char *item = item_variable(arena, placeholders);
    if (strlen(item) <= ARGUMENT_LIMIT)
        VECTOR_PUSH(*env, item);
}

static void add_search_folders(arena_t *arena, words_t *env, const Pb__JobSpec *spec,
                               const char *name)
{
    char **old = variable_find(env->at, env->count, name);
    const char *old_value = variable_value(env, name) ?: "";
    bytes_t text = {0};

    bytes_add_text(&text, name);
    for (size_t i = 0; i < spec->n_paths; i++) {
        bytes_add_text(&text, i == 0 ? "=" : ":");
        bytes_add_text(&text, spec->paths[i]);
    }
    bytes_add_text(&text, *old_value ? ":" : "");
    bytes_add_text(&text, old_value);
    if (old)
        *old = text_take(arena, &text);
    else
        VECTOR_PUSH(*env, text_take(arena, &text));
}

static void add_job_variables(arena_t *arena, words_t *env, const task_request_t *request,
                              const placeholders_t *placeholders)
{
    const Pb__JobSpec *spec = request->spec;
    size_t own_count = env->count;

    for (size_t i = 0; i < spec->n_env; i++)
        if (!variable_find(env->at, own_count, spec->env[i]))
            VECTOR_PUSH(*env, task_command_variable(arena, spec, placeholders, i));
    variables_add_missing(env, request->base_env);
    variables_add_missing(env, DEFAULT_VARIABLES);
    if (!spec->function) /* or what it prints would wait in a buffer, and be lost in a cancel */
        variables_add_missing(env, (char *[]){"PYTHONUNBUFFERED=1", NULL});
    if (spec->shipped && !spec->function) /* or every task's __pycache__ would come home */
        variables_add_missing(env, (char *[]){"PYTHONDONTWRITEBYTECODE=1", NULL});
    for (size_t i = 0; i < COUNT_OF(THREADED_LIBRARIES); i++) {
        char *threads =
            arena_format(arena, "%s_NUM_THREADS=%u", THREADED_LIBRARIES[i], MAX(request->cpus, 1));
        variables_add_missing(env, (char *[]){threads, NULL});
    }
    for (size_t i = 0; spec->n_paths > 0 && i < COUNT_OF(SEARCH_VARIABLES); i++)
        add_search_folders(arena, env, spec, SEARCH_VARIABLES[i]);
}

static void add_batch_settings(arena_t *arena, words_t *env, const task_request_t *request,
                               task_launch_t *launch)
{
    const Pb__BatchScript *batch = request->spec->batch;
    const char *index = variable_value(env, SLURM_INDEX_VARIABLE);
    const char *user = variable_value(env, "USER");

    variables_add_missing(env, slurm_task_variables(arena, request, index));
    launch->output = slurm_task_file(arena, request, index, user, batch->output);
    launch->error = slurm_task_file(arena, request, index, user, batch->error) ?: launch->output;
    launch->appends = batch->append;
}

task_launch_t task_launch_make(arena_t *arena, const task_request_t *request)
{
    const Pb__JobSpec *spec = request->spec;
    placeholders_t placeholders =
        placeholders_of_task(arena, spec, request->task, request->item, request->item_size);
    words_t env = {0};
    task_launch_t launch = {.argv = task_command_arguments(arena, spec, &placeholders, &env),
                            .process = spec->process};

    add_own_variables(arena, &env, request, &placeholders);
    add_job_variables(arena, &env, request, &placeholders);
    if (spec->batch)
        add_batch_settings(arena, &env, request, &launch);
    VECTOR_PUSH(env, NULL);
    launch.env = arena_copy(arena, env.at, env.count * sizeof *env.at);
    free(env.at);
    return launch;
}

/* Each step is a bijection on 31 bits, so two tasks never share a seed; R takes no more bits. */
uint32_t task_launch_seed(uint64_t job_seed, uint32_t task)
{
    const uint32_t mask = 0x7FFFFFFF;
    uint64_t key = job_seed;
    uint32_t seed = task;

    for (int round = 0; round < 4; round++) {
        key = (key ^ key >> 29) * 0xD6E8FEB86659FD93ULL + 0x9E3779B97F4A7C15ULL;
        seed = (seed + (uint32_t)(key >> 32)) * 0x2C1B3C6DU & mask;
        seed ^= seed >> 15;
    }
    return seed;
}

static void settings_apply(const Pb__ProcessSettings *settings)
{
    static const char CAPPED[] = "jm: this task has a smaller stack than its submitter's "
                                 "'ulimit -s', which is above this machine's hard limit\n";
    struct rlimit stack;

    umask(settings->umask & ACCESSPERMS);
    if (getrlimit(RLIMIT_STACK, &stack) != 0 || stack.rlim_cur == settings->stack_limit)
        return;
    stack.rlim_cur = MIN(settings->stack_limit, stack.rlim_max);
    if (setrlimit(RLIMIT_STACK, &stack) != 0 || stack.rlim_cur < settings->stack_limit)
        fs_write_all(STDERR_FILENO, CAPPED, strlen(CAPPED));
}

/* Makes the folders on the way without allocating, since this follows a vfork. */
static bool stream_redirect(task_launch_t *launch, char *path, int stream)
{
    if (!path)
        return true;
    for (char *slash = path; (slash = strchr(slash + 1, '/')); *slash = '/') {
        *slash = '\0';
        mkdir(path, ACCESSPERMS);
    }

    int fd = open(path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC | (launch->appends ? 0 : O_TRUNC),
                  DEFFILEMODE);

    launch->unopened = fd >= 0 && dup2(fd, stream) >= 0 ? NULL : path;
    return !launch->unopened;
}

int task_launch_exec(task_launch_t *launch)
{
    if (launch->process)
        settings_apply(launch->process);
    if (!stream_redirect(launch, launch->output, STDOUT_FILENO) ||
        !stream_redirect(launch, launch->error, STDERR_FILENO))
        return errno;
    environ = launch->env; /* execvpe would search the caller's PATH */
    execvp(launch->argv[0], launch->argv);
    return errno;
}

uint32_t task_launch_failure_code(int error)
{
    return error == ENOENT || error == ENOTDIR ? 127 : 126;
}

static const char *failure_advice(const char *program, int error)
{
    if (error == E2BIG)
        return "pass long values in a file";
    if (strpbrk(program, " \t\n|<>;&") && error != EACCES)
        return "the command is a list of arguments that no shell sees: add --shell to run a script";
    if (error == EACCES)
        return "it must be an executable file that the task's account can reach";
    if (!strchr(program, '/'))
        return "install it on the worker, or give its path; an exported bash function needs --env "
               "NAME";
    return "check the path and, for a script, its #! line and that its line ends are not CRLF";
}

char *task_launch_failure_text(arena_t *arena, const task_launch_t *launch, int error)
{
    const char *program = launch->argv[0];
    bool searched = error == ENOENT && !strchr(program, '/');

    if (launch->unopened)
        return arena_format(arena, "cannot write '%.300s', which an #SBATCH line names: %s",
                            launch->unopened, strerror(error));
    return arena_format(arena, "cannot run '%.300s': %s; %s", program,
                        searched ? "command not found" : strerror(error),
                        failure_advice(program, error));
}
