/* Frames over a local pipe or socket, buffered both ways. The descriptor may block or not. */
#pragma once

#include "common/limits.h"
#include "common/mem.h"

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#define FRAME_LIMIT (16 * MIB)
#define CHANNEL_FDS_LIMIT 4

/* In the machine's byte order, and followed by `size` bytes. */
typedef struct {
    uint32_t kind, size;
} frame_header_t;

/* Valid until the next channel_fill. */
typedef struct {
    uint32_t kind;
    const uint8_t *data;
    size_t size;
} frame_t;

/* Starts as {.fd = fd}. */
typedef struct {
    int fd;
    bytes_t in, out;
    size_t taken, sent, last_frame;
    bool oversized; /* the next frame is past FRAME_LIMIT, and will never be given */

    /* Descriptors that go with the next flush, which closes them here; or those that came. */
    bool receives_fds;
    int fds[CHANNEL_FDS_LIMIT];
    size_t fd_count;
} channel_t;

/* Leaves fd -1. */
void channel_close(channel_t *self);

/* Starts a frame; channel_add makes it longer. */
void channel_put(channel_t *self, uint32_t kind, const void *data, size_t size);
void channel_add(channel_t *self, const void *data, size_t size);

/* Writes what the descriptor takes. False, with the rest dropped, if the other end has gone. */
bool channel_flush(channel_t *self);
bool channel_has_unsent(const channel_t *self);

typedef enum {
    CHANNEL_DRAINED, /* it has read all that was there, perhaps nothing */
    CHANNEL_MORE,
    CHANNEL_ENDED,
} channel_fill_t;

/* One read. */
channel_fill_t channel_fill(channel_t *self);
bool channel_next(channel_t *self, frame_t *frame);

/* Moves the frame's first bytes to `out`; false if it is too short. */
bool frame_take(frame_t *frame, void *out, size_t size);
