/* A thread that does slow work in order, so that the main loop never waits for a disk. */
#pragma once

#include <stdbool.h>
#include <zmq.h>

typedef struct io_thread io_thread_t;

/* The start of a caller's own structure. */
typedef struct io_request {
    void (*work)(struct io_request *self); /* on the I/O thread */
    void (*done)(struct io_request *self); /* back on the main thread */
} io_request_t;

io_thread_t *io_thread_new(void);

/* First finishes every I/O request. */
void io_thread_destroy(io_thread_t **self);

void io_thread_post(io_thread_t *self, io_request_t *io_request);
bool io_thread_is_idle(const io_thread_t *self);
zmq_pollitem_t io_thread_poll_item(const io_thread_t *self);

/* Calls `done` for one I/O request, waiting for it if need be. */
void io_thread_collect(io_thread_t *self);
void io_thread_finish(io_thread_t *self); /* the same for all */
