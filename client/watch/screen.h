/* What jm top shows. */
#pragma once

#include "client/watch/source.h"

typedef struct {
    json_t *rows;
    size_t chosen, first_shown, height;
} pane_t;

enum {
    PANE_JOBS,
    PANE_WORKERS,
    PANE_COUNT
};

typedef struct {
    json_t *cluster;
    uint64_t waiting; /* tasks */
    pane_t panes[PANE_COUNT];
    size_t focus;
    json_t *details;     /* a job or a worker, shown in place of the panes; or NULL */
    const char *trouble; /* why all this is out of date, or NULL */
    const char *message; /* in place of the list of keys, or NULL */
} screen_t;

/* Ends the program if the terminal will not do. */
void screen_open(void);
void screen_draw(screen_t *self);
