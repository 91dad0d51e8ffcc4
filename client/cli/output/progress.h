/* A job's progress on stderr: a bar with rate and time left on a terminal, and anywhere the reason
 * why no worker takes it. */
#pragma once

#include "client/lib/jm.h"

typedef struct {
    int64_t time;
    uint32_t done;
} progress_sample_t;

typedef struct {
    jm_job_t job;
    bool has_bar, has_sample, has_warned;
    int64_t began, next_draw;
    progress_sample_t older, newer; /* the rate is measured from the older */
} progress_t;

typedef struct {
    char text[200];
} progress_line_t;

progress_t progress_begin(jm_job_t job, bool wants_bar);

/* Cheap enough to call for each batch. */
void progress_update(progress_t *self, const jm_progress_t *now);

/* How long to wait, in seconds, before the next update. */
double progress_patience(const progress_t *self);

/* `rate` is in tasks a second, or 0 if it is not known yet. */
progress_line_t progress_format(const jm_progress_t *now, double rate, int64_t elapsed,
                                size_t columns);
