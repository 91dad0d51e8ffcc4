/* Works out the patch (common/files/patch.h) between two versions of a file from their chunks, and
 * gives its bytes without holding them. */
#pragma once

#include "client/lib/attach/chunks.h"
#include "client/lib/connection/bulk.h"
#include "common/files/patch.h"

typedef struct {
    patch_step_t step;
    uint64_t at, start; /* of the step in the patch, and of its stretch in the new file */
} planned_step_t;

typedef struct {
    VECTOR(planned_step_t) steps; /* to free() */
    uint64_t size, made_size;
    bulk_source_t *source;
    void *context;
} patch_plan_t;

/* `source` reads the new version. */
patch_plan_t patch_plan_make(const chunks_t *original, const chunks_t *made, bulk_source_t *source,
                             void *context);

/* A bulk_source_t. */
bool patch_plan_read(void *plan, uint64_t offset, void *buffer, size_t size);
