#include "client/lib/submit/origin.h"

#include "client/lib/submit/environment.h"
#include "common/base/clock.h"
#include "common/files/digest.h"

#include <stdlib.h>
#include <string.h>

const char *origin_value(const char *option, const char *name)
{
    size_t length = strlen(name);

    return strncmp(option, name, length) == 0 && option[length] == '=' ? option + length + 1 : NULL;
}

static bool is_given_a_value(const Pb__Origin *origin, const char *name)
{
    for (size_t i = 0; i < origin->n_options; i++) {
        const char *entry = origin_value(origin->options[i], "env");

        if (entry && origin_value(entry, name))
            return true;
    }
    return false;
}

static void variable_add(arena_t *arena, const Pb__Origin *origin, const char *entry, texts_t *list)
{
    const char *name = arena_format(arena, "%.*s", (int)strcspn(entry, "="), entry);
    const char *value = getenv(name);

    if (value && !is_given_a_value(origin, name))
        VECTOR_PUSH(*list, arena_format(arena, "%s=%.16s", name,
                                        digest_name(digest_of(value, strlen(value)).bytes).text));
}

static char **texts_keep(arena_t *arena, texts_t texts, size_t *count)
{
    char **kept = arena_copy(arena, texts.at, texts.count * sizeof *texts.at);

    *count = texts.count;
    free(texts.at);
    return kept;
}

void origin_list_variables(arena_t *arena, Pb__Origin *origin)
{
    texts_t list = {0};

    for (char **entry = environment_for_job(arena); *entry; entry++)
        variable_add(arena, origin, *entry, &list);
    for (size_t i = 0; i < origin->n_options; i++) {
        const char *entry = origin_value(origin->options[i], "env");

        if (entry && !strchr(entry, '='))
            variable_add(arena, origin, entry, &list);
    }
    origin->variables = texts_keep(arena, list, &origin->n_variables);
}

void origin_note(draft_t *draft)
{
    Pb__Origin *origin = draft->spec.origin = WIRE_NEW(&draft->arena, origin);

    origin->options =
        arena_copy(&draft->arena, draft->origins.at, draft->origins.count * sizeof(char *));
    origin->n_options = draft->origins.count;
    origin->read_at = (uint64_t)clock_wall();
    origin_list_variables(&draft->arena, origin);
}

bool origin_sets_variable(char *const *options, size_t count, const char *entry)
{
    size_t length = strcspn(entry, "=");

    for (size_t i = 0; i < count; i++) {
        const char *other = origin_value(options[i], "env");

        if (other && strcspn(other, "=") == length && strncmp(other, entry, length) == 0)
            return true;
    }
    return false;
}

void origin_extend(draft_t *draft)
{
    Pb__Origin *origin = draft->spec.origin, then = *origin;
    const texts_t *added = &draft->origins;
    texts_t options = {0}, variables = {0};

    for (size_t i = 0; i < then.n_options; i++)
        VECTOR_PUSH(options, then.options[i]);
    for (size_t i = 0; i < added->count; i++)
        VECTOR_PUSH(options, added->at[i]);
    origin->options = texts_keep(&draft->arena, options, &origin->n_options);
    origin_list_variables(&draft->arena, origin);
    for (size_t i = 0; i < then.n_variables; i++)
        if (!origin_sets_variable(added->at, added->count, then.variables[i]))
            VECTOR_PUSH(variables, then.variables[i]);
    for (size_t i = 0; i < origin->n_variables; i++)
        if (origin_sets_variable(added->at, added->count, origin->variables[i]))
            VECTOR_PUSH(variables, origin->variables[i]);
    origin->variables = texts_keep(&draft->arena, variables, &origin->n_variables);
}
