#pragma once

#include "client/lib/submit/spec.h"

typedef struct {
    bool (*command)(void *context, const char *text);
    void *context;
    bool follows_a_run; /* it waits for something that has no preview */
    jm_job_t preview;   /* set for a job with --reuse, and then to be destroyed */
} dry_run_t;

/* jm_dry_run, for a job that others may wait for. */
bool dry_run_show(jm_t *jm, const jm_spec_t *spec, dry_run_t *run);
void dry_run_finish(jm_t *jm, const dry_run_t *run);
