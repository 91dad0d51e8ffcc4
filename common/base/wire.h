/* Protocol messages to and from bytes. */
#pragma once

#include "common/base/arena.h"
#include "common/base/limits.h"
#include "proto/jm.pb-c.h"

#include <endian.h>
#include <stdbool.h>
#include <string.h>

/* libzmq counts CURVE's own 33 bytes in a frame's size. */
#define WIRE_FRAME_LIMIT (MESSAGE_LIMIT + 33)

/* A message of that type with default values, in the arena: WIRE_NEW(arena, job_info). */
#define WIRE_NEW(arena, type) wire_new(arena, &pb__##type##__descriptor)
void *wire_new(arena_t *arena, const ProtobufCMessageDescriptor *type)
    __attribute__((returns_nonnull));

/* Gives `message` a fresh body of that kind, and returns the body. */
void *wire_set_body(arena_t *arena, Pb__Message *message, Pb__Message__BodyCase kind)
    __attribute__((returns_nonnull));

/* NULL if the bytes are malformed or would take far more memory than their size warrants.
 * In what it returns, a submessage may be NULL but the body that body_case names never is. */
void *wire_decode_as(arena_t *arena, const ProtobufCMessageDescriptor *type, const void *bytes,
                     size_t size);
Pb__Message *wire_decode(arena_t *arena, const void *bytes, size_t size);

/* Appends any message's encoding. */
void wire_encode(const void *message, bytes_t *out);

/* A deep copy of any message. */
void *wire_copy(arena_t *arena, const void *message);

/* Whether sizes, data and in_blob agree, within the limits. */
bool wire_items_valid(const Pb__Items *items);

/* The one task that is waited for in job `index` of `after`, or 0 for all of them. */
static inline uint32_t wire_after_task(const Pb__JobOptions *options, size_t index)
{
    return index < MIN(options->n_after, options->n_after_tasks) ? options->after_tasks[index] : 0;
}

/* A job's prerequisites are `after` and then `after_end`. */
static inline size_t wire_prerequisite_count(const Pb__JobOptions *options)
{
    return options->n_after + options->n_after_end;
}

static inline uint64_t wire_prerequisite(const Pb__JobOptions *options, size_t index)
{
    return index < options->n_after ? options->after[index]
                                    : options->after_end[index - options->n_after];
}

/* Makes the key of any step of a flow into that of this step: see Submit in jm.proto. */
static inline void wire_key_set_step(uint8_t key[JOB_KEY_SIZE], uint32_t step)
{
    uint32_t number = htole32(step);

    memcpy(key + JOB_KEY_SIZE - sizeof number, &number, sizeof number);
}
