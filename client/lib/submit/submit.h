/* From a spec to a job on the manager, in one Submit. */
#pragma once

#include "client/lib/submit/draft.h"
#include "client/lib/submit/page.h"

typedef struct {
    const page_t *items; /* may be NULL */
    bool open, staged, ephemeral;
} shape_t;

bool submit_job(jm_t *jm, const jm_spec_t *spec, shape_t shape, jm_job_t *job);

/* Its first and last steps, which contact nothing. The first tells the user the draft's notices. */
bool submit_draft(const jm_t *jm, const jm_spec_t *spec, draft_t *draft);
bool submit_size_check(draft_t *draft);

/* Turns the names of the jobs that it waits for into their ids. */
bool submit_find_upstream(jm_t *jm, draft_t *draft);

/* An item past ITEM_LIMIT goes ahead as a blob, as bulk_put_blob puts it, and the page gets its
 * digest. */
bool submit_place_item(jm_t *jm, jm_job_t job, const uint8_t *key, page_t *page,
                       const jm_bytes_t *parts, size_t count);

bool submit_place_job_data(jm_t *jm, draft_t *draft, const jm_bytes_t *parts, size_t count);
