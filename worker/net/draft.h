/* A file that is being fetched. Each stripe grows from its start, by checked pieces alone. */
#pragma once

#include "common/base/fault.h"
#include "common/files/leaves.h"
#include "common/transfer/stripes.h"

typedef struct {
    const char *path;
    int fd; /* -1 until the leaves are whole and checked */
    leaves_t leaves;
    uint64_t received[STRIPES];
    size_t stripes_resumed;
} draft_t;

/* Keeps what an earlier fetch has left, for draft_resume. */
bool draft_open(draft_t *self, fault_t *fault);
void draft_free(draft_t *self);

/* Counts some more of the sound pieces that were there already. False once there are no more. */
bool draft_resume(draft_t *self);

static inline bool draft_is_resumed(const draft_t *self)
{
    return self->stripes_resumed == STRIPES;
}

/* Where the stripe's next piece starts, and where its last one ends. */
uint64_t draft_next(const draft_t *self, size_t stripe);
uint64_t draft_end(const draft_t *self, size_t stripe);

bool draft_has_piece(const draft_t *self, uint64_t offset);
bool draft_is_whole(const draft_t *self);

/* The stripe's next piece, which has been checked. */
bool draft_add(draft_t *self, size_t stripe, ProtobufCBinaryData piece, fault_t *fault);

/* Closes it, and gives it that name. */
bool draft_complete(draft_t *self, const char *path, fault_t *fault);
