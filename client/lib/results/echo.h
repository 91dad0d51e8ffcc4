/* What has been given of a running task's stream, so that a later attempt that writes the same
 * bytes does not show them twice. It keeps their start, and a hash of all. No I/O. */
#pragma once

#include "client/lib/jm.h"
#include "common/base/mem.h"

#include <sodium.h>

/* All zeroes: nothing was given. */
typedef struct {
    uint64_t given;
    uint64_t offset; /* how far the current attempt has been read */
    uint32_t attempt;
    bool skipped; /* some were never read, so no attempt can be known to repeat them */
    bytes_t start;
    crypto_hash_sha256_state given_hash, repeat_hash;
} echo_t;

/* Leaves it all zeroes. */
void echo_free(echo_t *self);

/* As if nothing had been given. Returns false. */
bool echo_forget(echo_t *self);

/* Before any are taken: the attempt's bytes up to there are not wanted. */
void echo_skip(echo_t *self, uint64_t offset);

/* Reading goes on at self->offset. */
void echo_select(echo_t *self, uint32_t attempt);

/* Takes the attempt's next bytes, and cuts `bytes` down to those that are new. They are remembered
 * if the attempt may yet be replaced. False if it differs from what was given: then all that is
 * forgotten, and reading starts over. */
bool echo_take(echo_t *self, jm_bytes_t *bytes, bool provisional);

/* The same for an attempt's end, which may come before all that was given. */
bool echo_end(echo_t *self, uint64_t size);
