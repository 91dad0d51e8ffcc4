/* Frames over a local pipe or socket, buffered both ways. The descriptor may block or not. */
#pragma once

#include "common/base/limits.h"
#include "common/base/mem.h"

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#define FRAME_LIMIT (16 * MIB)
#define FRAMES_FDS_LIMIT 4

/* In the machine's byte order, and followed by `size` bytes. */
typedef struct {
    uint32_t kind, size;
} frame_header_t;

/* Valid until the next frames_fill. */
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
    int fds[FRAMES_FDS_LIMIT];
    size_t fd_count;
} frames_t;

/* Leaves fd -1. */
void frames_close(frames_t *self);

/* Starts a frame; frames_add makes it longer. */
void frames_put(frames_t *self, uint32_t kind, const void *data, size_t size);
void frames_add(frames_t *self, const void *data, size_t size);

/* Writes what the descriptor takes. False, with the rest dropped, if the other end has gone. */
bool frames_flush(frames_t *self);
bool frames_has_unsent(const frames_t *self);

typedef enum {
    FRAMES_DRAINED, /* it has read all that was there, perhaps nothing */
    FRAMES_MORE,
    FRAMES_ENDED,
} frames_fill_t;

/* One read. */
frames_fill_t frames_fill(frames_t *self);
bool frames_next(frames_t *self, frame_t *frame);

/* Moves the frame's first bytes to `out`; false if it is too short. */
bool frame_take(frame_t *frame, void *out, size_t size);
