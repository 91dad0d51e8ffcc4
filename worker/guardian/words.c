#include "worker/guardian/words.h"

#include <stdlib.h>

void words_add(words_t *self, const char *const *more)
{
    for (; *more; more++)
        VECTOR_PUSH(*self, (char *)*more);
}

char **words_finish(words_t *self, arena_t *arena)
{
    VECTOR_PUSH(*self, NULL);

    char **kept = arena_copy(arena, self->at, self->count * sizeof *self->at);

    free(self->at);
    return kept;
}
