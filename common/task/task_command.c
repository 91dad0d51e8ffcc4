#include "common/task/task_command.h"

#include "common/base/text.h"
#include "common/task/shell_script.h"

#include <stdlib.h>
#include <string.h>

/* Whether the job carries that bash function, or for NULL any. */
static bool has_function(const Pb__JobSpec *spec, const char *name)
{
    for (size_t i = 0; spec->parallel_syntax && i < spec->n_env; i++) {
        if (strncmp(spec->env[i], BASH_FUNCTION_PREFIX, strlen(BASH_FUNCTION_PREFIX)) != 0)
            continue;

        const char *own = spec->env[i] + strlen(BASH_FUNCTION_PREFIX);

        if (!name ||
            (strncmp(own, name, strlen(name)) == 0 && strncmp(own + strlen(name), "%%=", 3) == 0))
            return true;
    }
    return false;
}

static bool is_script(const Pb__JobSpec *spec)
{
    return spec->shell && spec->n_argv > 0;
}

static unsigned script_flags(const Pb__JobSpec *spec)
{
    return has_function(spec, NULL) ? SHELL_BASH : 0;
}

static void words_fill(arena_t *arena, const Pb__JobSpec *spec, const placeholders_t *placeholders,
                       words_t *words)
{
    for (size_t i = 0; i < spec->n_argv; i++)
        if (spec->function)
            VECTOR_PUSH(*words, spec->argv[i]);
        else
            placeholders_fill_argument(arena, placeholders, spec->argv[i], words);
    if (spec->n_argv == 0)
        VECTOR_PUSH(*words, "");
}

/* Only bash calls its functions, and other shells drop them from the environment. */
char **task_command_arguments(arena_t *arena, const Pb__JobSpec *spec,
                              const placeholders_t *placeholders, words_t *variables)
{
    if (is_script(spec)) {
        unsigned flags = script_flags(spec);
        char *argv[] = {flags & SHELL_BASH ? "bash" : "/bin/sh", "-c",
                        shell_script_bind(arena, spec->argv[0], placeholders, flags, variables),
                        NULL};

        return arena_copy(arena, argv, sizeof argv);
    }

    static char *const CALLER[] = {"bash", "-c", "\"$@\"", "bash"};
    words_t words = {0};

    for (size_t i = 0; i < COUNT_OF(CALLER); i++)
        VECTOR_PUSH(words, CALLER[i]);
    words_fill(arena, spec, placeholders, &words);
    VECTOR_PUSH(words, NULL);

    char **argv = arena_copy(arena, words.at, words.count * sizeof *words.at);

    free(words.at);
    return has_function(spec, argv[COUNT_OF(CALLER)]) ? argv : argv + COUNT_OF(CALLER);
}

char *task_command_variable(arena_t *arena, const Pb__JobSpec *spec,
                            const placeholders_t *placeholders, size_t index)
{
    for (size_t i = 0; i < spec->n_env_templates; i++)
        if (spec->env_templates[i] == index)
            return placeholders_fill(arena, placeholders, spec->env[index]);
    return spec->env[index];
}

char *task_command_text(arena_t *arena, const Pb__JobSpec *spec, const placeholders_t *placeholders)
{
    words_t variables = {0}, words = {0};
    const char *script = "";
    bytes_t text = {0};

    for (size_t i = 0; i < spec->n_env; i++) {
        char *entry = task_command_variable(arena, spec, placeholders, i);

        if (strcmp(entry, spec->env[i]) != 0)
            VECTOR_PUSH(variables, entry);
    }
    if (is_script(spec))
        script = shell_script_bind(arena, spec->argv[0], placeholders,
                                   script_flags(spec) | SHELL_READABLE, &variables);
    else
        words_fill(arena, spec, placeholders, &words);
    for (size_t i = 0; i < variables.count; i++) {
        char *value = arena_string(arena, variables.at[i]), *name = strsep(&value, "=");

        bytes_format(&text, is_script(spec) ? "export %s=%s; " : "%s=%s ", text_quoted(arena, name),
                     text_quoted(arena, value ?: ""));
    }
    for (size_t i = 0; i < words.count; i++)
        bytes_format(&text, "%s%s", i > 0 ? " " : "", text_quoted(arena, words.at[i]));
    bytes_format(&text, "%s", script);

    char *line = arena_string(arena, (char *)text.at);

    free(text.at);
    free(words.at);
    free(variables.at);
    return line;
}
