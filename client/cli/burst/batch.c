#include "client/cli/burst/batch.h"

#include "client/cli/tool.h"
#include "common/base/limits.h"

#include <ctype.h>
#include <inttypes.h>
#include <math.h>
#include <pwd.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define COMMAND_PATIENCE (2 * MINUTE)
#define DIGITS "0123456789"
#define COLUMNS_LIMIT 16

/* In a command {x} stands for a value, and <...> is left out if a value in it is empty. */
struct batch_system {
    const char *submit, *list, *cancel;
    const char *list_consumables; /* which tells whether GPUs are asked for by the slot */
    bool script_on_stdin;
    const char *id_prefix;     /* what comes before the id on its line */
    int state_column;          /* in the listing, from 0; or from -1 at the end of the line */
    const char *ended, *stuck; /* states, with a space on each side */
    const char *explain, *reason_prefix; /* a command for a stuck one, and its telling line */
    const char *none_listed;             /* a complaint that only means that the listing is empty */
};

static const batch_system_t SYSTEMS[] = {
    {
        .submit = "sbatch --parsable --job-name={name} --output={log} --no-requeue --nodes=1 "
                  "--ntasks=1 --cpus-per-task={cpus} --time={minutes} <--mem={mib}M> "
                  "<--gres=gpu:{gpus}>",
        /* A filter in the user's environment would hide allocations. */
        .list = "env -u SQUEUE_ACCOUNT -u SQUEUE_LICENSES -u SQUEUE_NAMES -u SQUEUE_PARTITION "
                "-u SQUEUE_QOS squeue --noheader --all --states=all --user={user} "
                "--Format=JobID:30,StateCompact",
        .cancel = "scancel",
        .state_column = 1,
        .ended = " BF CA CD DL F NF OOM PR TO ",
    },
    {
        .submit = "qsub -N {name} -j oe -o {log} -r n "
                  "-l select=1:ncpus={cpus}<:ngpus={gpus}><:mem={mib}mb> -l walltime={clock}",
        .list = "qstat -u {user}",
        .cancel = "qdel",
        .state_column = -2,
        .ended = " F ",
    },
    {
        .submit = "qsub -N {name} -j oe -o {log} -r n "
                  "-l nodes=1:ppn={cpus}<:gpus={gpus}>,walltime={clock}<,mem={mib}mb>",
        .list = "qstat -u {user}",
        .cancel = "qdel",
        .state_column = -2,
        .ended = " C ",
    },
    {
        .submit = "qsub -terse -N {name} -j y -o {log} -r n -b n -S /bin/sh -l h_rt={clock} "
                  "<-pe smp {several_cpus}> <-l mem_free={mib_per_cpu}M> <-l gpu={gpus}>",
        .list_consumables = "qconf -sc",
        .list = "qstat -u {user}",
        .cancel = "qdel",
        .state_column = 4,
        .stuck = " Eqw Ehqw EhRqw ",
        .explain = "qstat -j {id}",
        .reason_prefix = "error reason",
    },
    {
        .submit = "bsub -J {name} -o {log} -rn -n {cpus} -R span[hosts=1] -W {minutes} "
                  "<-R rusage[mem={mib}MB/host] -M {mib}MB> <-gpu num={gpus}>",
        .list = "bjobs -w -u {user}",
        .cancel = "bkill",
        .script_on_stdin = true,
        .id_prefix = "Job <",
        .state_column = 2,
        .ended = " DONE EXIT ",
        .none_listed = "No unfinished job found",
    },
};

typedef struct {
    const char *name, *text;
} value_t;

typedef VECTOR(const char *) words_t;

const batch_system_t *batch_system(size_t index)
{
    return &SYSTEMS[index];
}

/* The values end at one without a name. */
static const char *value_find(const value_t *values, const char *name)
{
    while (values->name && strncmp(values->name, name, strlen(values->name)) != 0)
        values++;
    return values->text ?: "";
}

static words_t command_expand(arena_t *arena, const char *command, const value_t *values)
{
    bytes_t line = {0};
    words_t words = {0};
    size_t group_start = 0;
    bool group_is_void = false;

    for (const char *at = command; *at; at++) {
        if (*at == '<') {
            group_start = line.count;
            group_is_void = false;
        } else if (*at == '>') {
            line.count = group_is_void ? group_start : line.count;
        } else if (*at == '{') {
            const char *text = value_find(values, at);

            bytes_append(&line, text, strlen(text));
            group_is_void |= !*text;
            at = strchr(at, '}');
        } else {
            bytes_append(&line, at, 1);
        }
    }
    char *rest = arena_format(arena, "%.*s", (int)line.count, (char *)line.at);

    for (const char *word; (word = strtok_r(rest, " ", &rest));)
        VECTOR_PUSH(words, word);
    free(line.at);
    return words;
}

/* All that the command said, on one line. */
static const char *complaint(arena_t *arena, const tool_t *tool, int status)
{
    char *rest = arena_format(arena, "%s\n%s", tool->errors, tool->output);
    char *line = arena_alloc(arena, strlen(rest) + 1), *end = line;

    for (const char *word; (word = strtok_r(rest, " \t\r\n", &rest));)
        end = stpcpy(stpcpy(end, end == line ? "" : " "), word);
    if (end > line)
        return arena_format(arena, "%.1000s", line);
    return status < 0 ? "its command was killed, or gave no answer in time"
                      : arena_format(arena, "its command exited with status %d", status);
}

/* Frees the words. */
static bool words_run(arena_t *arena, words_t words, const char *input, const char **said)
{
    VECTOR_PUSH(words, NULL);

    tool_t tool = {
        .argv = words.at, .input = input, .time_limit = COMMAND_PATIENCE, .keeps_errors = true};
    int status = tool_run(arena, &tool);

    *said = status == 0 ? tool.output : complaint(arena, &tool, status);
    free(words.at);
    return status == 0;
}

static const char *count_text(arena_t *arena, uint64_t count)
{
    return count ? arena_format(arena, "%" PRIu64, count) : "";
}

/* In a line of complex(5), the sixth word says YES for what is charged once for each slot. */
static const char *gpus_text(const batch_system_t *system, arena_t *arena,
                             const batch_shape_t *shape)
{
    const char *listing = "", *line;
    char charged[8] = "";

    if (shape->gpus && system->list_consumables &&
        words_run(arena, command_expand(arena, system->list_consumables, &(value_t){0}), NULL,
                  &listing) &&
        (line = strstr(listing, "\ngpu ")))
        sscanf(line, "%*s %*s %*s %*s %*s %7s", charged);
    if (strcmp(charged, "YES") != 0)
        return count_text(arena, shape->gpus);
    return arena_format(arena, "%g", floor(1e4 * shape->gpus / shape->cpus) / 1e4);
}

static words_t submit_words(const batch_system_t *system, arena_t *arena,
                            const batch_request_t *request)
{
    const batch_shape_t *shape = request->shape;
    uint64_t mib = howmany(shape->memory, MIB);
    const value_t values[] = {
        {"{name}", request->name},
        {"{log}", request->log},
        {"{cpus}", count_text(arena, shape->cpus)},
        {"{several_cpus}", count_text(arena, shape->cpus > 1 ? shape->cpus : 0)},
        {"{gpus}", gpus_text(system, arena, shape)},
        {"{mib}", count_text(arena, mib)},
        {"{mib_per_cpu}", count_text(arena, howmany(mib, shape->cpus))},
        {"{minutes}", count_text(arena, shape->minutes)},
        {"{clock}", arena_format(arena, "%02u:%02u:00", shape->minutes / 60, shape->minutes % 60)},
        {0},
    };
    words_t words = command_expand(arena, system->submit, values);

    for (size_t i = 0; i < request->option_count; i++)
        VECTOR_PUSH(words, request->options[i]);
    if (!system->script_on_stdin)
        VECTOR_PUSH(words, request->script_path);
    return words;
}

static const char *line_next(const char *line)
{
    line = strchrnul(line, '\n');
    return *line ? line + 1 : line;
}

/* A site's filter may print lines of its own, so the id is the last thing that looks like one. */
static const char *id_find(arena_t *arena, const char *output, const char *prefix)
{
    const char *id = NULL;

    for (const char *line = output; *line; line = line_next(line)) {
        if (strncmp(line, prefix, strlen(prefix)) != 0)
            continue;

        const char *start = line + strlen(prefix);
        size_t length = strcspn(start, " ;>\r\n");

        if (isdigit((unsigned char)*start) && start[length] != ' ')
            id = arena_format(arena, "%.*s", (int)length, start);
    }
    return id;
}

bool batch_submit(const batch_system_t *system, arena_t *arena, const batch_request_t *request,
                  const char **id)
{
    if (!words_run(arena, submit_words(system, arena, request),
                   system->script_on_stdin ? request->script : NULL, id))
        return false;

    const char *found = id_find(arena, *id, system->id_prefix ?: "");

    *id = found ?: arena_format(arena, "its answer has no job id: '%.1000s'", *id);
    return found;
}

bool batch_list(const batch_system_t *system, arena_t *arena, const char **listing)
{
    const struct passwd *account = getpwuid(getuid());
    const value_t user[2] = {{"{user}", account ? account->pw_name : count_text(arena, getuid())}};

    return words_run(arena, command_expand(arena, system->list, user), NULL, listing) ||
           (system->none_listed && strstr(*listing, system->none_listed));
}

bool batch_cancel(const batch_system_t *system, arena_t *arena, const char *id, const char **why)
{
    words_t words = {0};

    VECTOR_PUSH(words, system->cancel);
    VECTOR_PUSH(words, id);
    return words_run(arena, words, NULL, why);
}

const char *batch_explain(const batch_system_t *system, arena_t *arena, const char *id)
{
    const char *said;

    words_run(arena, command_expand(arena, system->explain, (value_t[2]){{"{id}", id}}), NULL,
              &said);
    said = strstr(said, system->reason_prefix) ?: said;
    return arena_format(arena, "%.*s", (int)strcspn(said, "\n"), said);
}

static batch_state_t line_state(const batch_system_t *system, const char *line)
{
    arena_t arena = {0};
    char *rest = arena_format(&arena, "%.*s", (int)strcspn(line, "\r\n"), line);
    const char *columns[COLUMNS_LIMIT];
    int count = 0;

    while (count < COLUMNS_LIMIT && (columns[count] = strtok_r(rest, " \t", &rest)))
        count++;

    int column = system->state_column + (system->state_column < 0 ? count : 0);
    char *word = arena_format(&arena, " %s ", column >= 0 && column < count ? columns[column] : "");
    batch_state_t state = strstr(system->ended ?: "", word)   ? BATCH_ENDED
                          : strstr(system->stuck ?: "", word) ? BATCH_STUCK
                                                              : BATCH_ALIVE;

    arena_clear(&arena);
    return state;
}

/* By its number alone, since PBS cuts the server's name short. */
batch_state_t batch_state(const batch_system_t *system, const char *listing, const char *id)
{
    size_t digits = strspn(id, DIGITS);

    for (const char *line = listing; *line; line = line_next(line)) {
        line += strspn(line, " \t");
        if (strspn(line, DIGITS) == digits && strncmp(line, id, digits) == 0)
            return line_state(system, line);
    }
    return BATCH_UNLISTED;
}
