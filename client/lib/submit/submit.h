/* From a spec to a job on the manager, in one Submit. */
#pragma once

#include "client/lib/connection/channel.h"
#include "client/lib/submit/draft.h"
#include "client/lib/submit/page.h"

typedef struct {
    const page_t *items; /* may be NULL */
    bool open, staged, ephemeral;
    const uint8_t *key; /* NULL for a random one */
} shape_t;

bool submit_job(jm_t *jm, const jm_spec_t *spec, shape_t shape, jm_job_t *job);

/* The same up to the sending of that call, which is left to the caller. */
bool submit_call_make(jm_t *jm, const jm_spec_t *spec, shape_t shape, call_t *call);

/* Whether jm_submit would send only the spec's `rows.last`. */
bool submit_is_one_message(const jm_spec_t *spec);

/* Its first and last steps, which contact nothing. The first tells the user the draft's notices. */
bool submit_draft(const jm_t *jm, const jm_spec_t *spec, draft_t *draft);
bool submit_size_check(draft_t *draft);

/* Turns the names of the jobs that it waits for into their ids. */
bool submit_find_upstream(jm_t *jm, draft_t *draft);

bool submit_place_job_data(jm_t *jm, draft_t *draft, const jm_bytes_t *parts, size_t count);
