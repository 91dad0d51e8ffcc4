/* A thread that does slow work in order, so that the main loop never waits for a disk. */
#pragma once

#include <stdbool.h>
#include <zmq.h>

typedef struct lane lane_t;

/* The start of a caller's own structure. */
typedef struct errand {
    void (*work)(struct errand *self); /* on the lane */
    void (*done)(struct errand *self); /* back on the main thread */
} errand_t;

lane_t *lane_new(void);

/* First finishes every errand. */
void lane_destroy(lane_t **self);

void lane_post(lane_t *self, errand_t *errand);
bool lane_is_idle(const lane_t *self);
zmq_pollitem_t lane_poll_item(const lane_t *self);

/* Calls `done` for one errand, waiting for it if need be. */
void lane_collect(lane_t *self);
void lane_finish(lane_t *self); /* the same for all */
