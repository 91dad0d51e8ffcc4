/* The lines in which a script speaks to a batch system. */
#pragma once

#include "client/lib/submit/draft.h"

typedef struct {
    unsigned line;
    char **words; /* up to a NULL, without their quoting */
} directive_t;

typedef struct {
    const char *path;          /* as the command names it */
    VECTOR(directive_t) lines; /* the #SBATCH lines that sbatch would read; the caller frees it */
} directives_t;

/* Of the script that the draft's command runs, if it is one. What looks like a directive and is not
 * read goes to the draft's notices. */
bool directives_read(draft_t *draft, directives_t *found);
