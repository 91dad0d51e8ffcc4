#include "client/lib/submit/draft.h"

#include <stdlib.h>
#include <string.h>

void draft_init(draft_t *draft)
{
    *draft = (draft_t){.spec = PB__JOB_SPEC__INIT, .options = PB__JOB_OPTIONS__INIT};
}

void draft_free(draft_t *draft)
{
    free(draft->axes.at);
    free(draft->env.at);
    free(draft->templates.at);
    free(draft->notices.at);
    free(draft->paths.at);
    free(draft->attach.at);
    free(draft->software.at);
    free(draft->origins.at);
    free(draft->exclude.at);
    free(draft->results.at);
    free(draft->checkpoint.at);
    free(draft->after.at);
    free(draft->after_each.at);
    free(draft->after_end.at);
    arena_clear(&draft->arena);
}

char **draft_find_env(const draft_t *draft, const char *entry)
{
    size_t name_size = strcspn(entry, "=") + 1;

    for (size_t i = 0; i < draft->env.count; i++)
        if (strncmp(draft->env.at[i], entry, name_size) == 0)
            return &draft->env.at[i];
    return NULL;
}

void draft_set_env(draft_t *draft, char *entry)
{
    char **earlier = draft_find_env(draft, entry);

    if (earlier)
        *earlier = entry;
    else
        VECTOR_PUSH(draft->env, entry);
}

void draft_set_env_template(draft_t *draft, char *entry)
{
    draft_set_env(draft, entry);
    if (strchr(entry, '{'))
        VECTOR_PUSH(draft->templates, entry);
}

void draft_keep_env(draft_t *draft, const Pb__JobSpec *spec, size_t index)
{
    draft_set_env(draft, spec->env[index]);
    for (size_t i = 0; i < spec->n_env_templates; i++)
        if (spec->env_templates[i] == index)
            VECTOR_PUSH(draft->templates, spec->env[index]);
}

char **draft_variables(draft_t *draft)
{
    VECTOR_PUSH(draft->env, NULL);
    return arena_copy(&draft->arena, draft->env.at, draft->env.count-- * sizeof(char *));
}

void draft_seal_env(draft_t *draft)
{
    Pb__JobSpec *spec = &draft->spec;

    spec->env = draft->env.at;
    spec->n_env = draft->env.count;
    spec->n_env_templates = 0;
    spec->env_templates = arena_alloc(&draft->arena, draft->templates.count * sizeof(uint32_t));
    for (uint32_t i = 0; !spec->function && i < draft->env.count; i++)
        for (size_t t = 0; t < draft->templates.count; t++)
            if (draft->env.at[i] == draft->templates.at[t])
                spec->env_templates[spec->n_env_templates++] = i;
}

void draft_seal(draft_t *draft)
{
    draft_seal_env(draft);
    draft->spec.axes = draft->axes.at;
    draft->spec.n_axes = draft->axes.count;
    draft->spec.paths = draft->paths.at;
    draft->spec.n_paths = draft->paths.count;
    draft->spec.results = draft->results.at;
    draft->spec.n_results = draft->results.count;
    draft->spec.checkpoint = draft->checkpoint.at;
    draft->spec.n_checkpoint = draft->checkpoint.count;
    draft->options.checkpoints = draft->checkpoint.count > 0;
}

void draft_notice(draft_t *draft, const char *format, ...)
{
    va_list values;

    va_start(values, format);
    char *text = mem_vformat(format, values);

    va_end(values);
    VECTOR_PUSH(draft->notices, arena_string(&draft->arena, text));
    free(text);
}
