/* Cuts messages into notes. One that is too long for a note goes as pieces, which are the notes
 * marked `more`. Pieces of several senders may alternate, and a sender may die half-way, so each
 * names its message. */
#pragma once

#include "client/lib/jm.h"
#include "common/base/wire.h"

#define NOTES_AT_ONCE 256U

/* Starts a piece's data; little-endian. */
typedef struct {
    uint64_t message;
    uint32_t index, count;
} piece_t;

typedef struct {
    const jm_message_t *messages;
    size_t count;  /* of those that are left */
    piece_t piece; /* the next one of the first */
} notes_cutter_t;

/* False if a message is too long. */
bool notes_begin(notes_cutter_t *self, const jm_message_t *messages, size_t count);

static inline bool notes_remain(const notes_cutter_t *self)
{
    return self->count > 0;
}

/* Copies as many as one Send takes. */
void notes_cut(notes_cutter_t *self, Pb__Send *send, arena_t *arena);
