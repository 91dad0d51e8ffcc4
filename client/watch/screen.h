/* What jm top shows. */
#pragma once

#include "client/watch/source.h"

typedef struct {
    size_t count, chosen, first_shown, height;
} pane_t;

enum {
    PANE_JOBS,
    PANE_WORKERS,
    PANE_COUNT
};

typedef struct {
    const survey_t *survey;       /* NULL until the manager has answered */
    jm_cluster_report_t *cluster; /* the same */
    pane_t panes[PANE_COUNT];
    size_t focus;
    jm_job_report_t *job_shown;      /* in place of the panes, or NULL */
    const jm_worker_t *worker_shown; /* the same */
    const char *trouble;             /* why all this is out of date, or NULL */
    const char *message;             /* in place of the list of keys, or NULL */
} screen_t;

/* Ends the program if the terminal will not do. */
void screen_open(void);
void screen_draw(screen_t *self);
