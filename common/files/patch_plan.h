/* Works out the patch (common/files/patch.h) between two versions of a file from their chunks, and
 * gives its bytes without holding them. */
#pragma once

#include "common/files/chunks.h"
#include "common/files/patch.h"

typedef bool patch_source_t(void *context, uint64_t offset, void *buffer, size_t size);

typedef struct {
    patch_step_t step;
    uint64_t at, start; /* of the step in the patch, and of its stretch in the new file */
} planned_step_t;

typedef struct {
    VECTOR(planned_step_t) steps; /* to free() */
    uint64_t size, made_size;
    patch_source_t *source;
    void *context;
} patch_plan_t;

/* `source` reads the new version. */
patch_plan_t patch_plan_make(const chunks_t *original, const chunks_t *made, patch_source_t *source,
                             void *context);

/* A patch_source_t. */
bool patch_plan_read(void *plan, uint64_t offset, void *buffer, size_t size);
