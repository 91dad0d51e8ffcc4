#include "client/lib/draft.h"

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
    free(draft->paths.at);
    free(draft->attach.at);
    free(draft->after.at);
    free(draft->after_each.at);
    free(draft->after_end.at);
    arena_clear(&draft->arena);
}

void draft_set_env(draft_t *draft, char *entry)
{
    size_t name_size = strcspn(entry, "=") + 1;

    for (size_t i = 0; i < draft->env.count; i++) {
        if (strncmp(draft->env.at[i], entry, name_size) == 0) {
            draft->env.at[i] = entry;
            return;
        }
    }
    VECTOR_PUSH(draft->env, entry);
}

void draft_seal(draft_t *draft)
{
    draft->spec.axes = draft->axes.at;
    draft->spec.n_axes = draft->axes.count;
    draft->spec.env = draft->env.at;
    draft->spec.n_env = draft->env.count;
    draft->spec.paths = draft->paths.at;
    draft->spec.n_paths = draft->paths.count;
}
