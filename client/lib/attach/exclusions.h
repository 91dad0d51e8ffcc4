/* What --exclude and .jmignore leave out of an attached folder. Places are as in gather.h. */
#pragma once

#include "common/files/patterns.h"

typedef struct {
    const char *place; /* of its folder */
    const char *path;
    patterns_t patterns;
} ignore_file_t;

typedef struct {
    arena_t arena;
    const char *here;
    patterns_t typed;
    VECTOR(ignore_file_t) files; /* one for each folder from the root down to where the walk is */

    /* The folder that is being walked. */
    const char *top;
    patterns_t typed_for_top;
} exclusions_t;

typedef struct {
    const char *pattern; /* NULL if it is not left out */
    const char *file;    /* NULL for --exclude */
} exclusion_t;

/* `self` starts as all zeroes. */
bool exclusions_init(exclusions_t *self, const char *here, char *const *typed, size_t count);
void exclusions_free(exclusions_t *self);

/* Before what is in a folder is judged. The first is for where a walk begins. */
bool exclusions_begin(exclusions_t *self, const char *source, const char *place);
bool exclusions_enter(exclusions_t *self, const char *source, const char *place);

/* For something in a folder that was entered. */
exclusion_t exclusions_judge(const exclusions_t *self, arena_t *scratch, const char *place,
                             bool is_folder);
