/* Ended attempts, to and from the columns that they travel in. */
#pragma once

#include "common/base/wire.h"
#include "common/files/file_hashes.h"

#define STREAM_COUNT 5

typedef struct {
    uint64_t size;
    const uint8_t *data; /* NULL, with a size, for a stored file */
} stream_t;

typedef struct {
    uint32_t task, attempt, code;
    uint32_t worker; /* 0 from a worker itself */
    Pb__Reason reason;
    uint32_t raised_memory; /* in MiB; only the manager sets it */
    uint64_t ended, duration, cpu_time, peak_memory;
    stream_t streams[STREAM_COUNT];    /* by Pb__Stream */
    const digest_t *digests;           /* of the stored ones, from their capture to their upload */
    const file_hashes_t *value_hashes; /* likewise, if a runner wrote the value's file itself */
} outcome_t;

/* A worker says how long ago it ended, since its clock may differ. */
static inline uint64_t outcome_ended_at(const outcome_t *outcome, int64_t received_at)
{
    return (uint64_t)received_at - MIN(outcome->ended, DURATION_LIMIT);
}

/* All zeroes is an empty builder. */
typedef struct {
    VECTOR(uint32_t) tasks, attempts, reasons, codes, streams, workers, raised_memories;
    VECTOR(uint64_t) ended, durations, cpu_times, peak_memories, sizes;
    bool raised, measured;
    bytes_t data;
} outcomes_builder_t;

/* Copies the outcome's inline streams. */
void outcomes_add(outcomes_builder_t *builder, const outcome_t *outcome);

/* The columns so far, pointing into the builder. */
Pb__Outcomes outcomes_view(const outcomes_builder_t *builder, uint64_t job);

/* Empties it but keeps its memory. */
void outcomes_reset(outcomes_builder_t *builder);
void outcomes_free(outcomes_builder_t *builder);

/* Whether columns from a peer agree with each other and the limits. Only such may be read. */
bool outcomes_valid(const Pb__Outcomes *outcomes);

/* Starts as {.from = outcomes}; a copy keeps its place. */
typedef struct {
    const Pb__Outcomes *from;
    size_t index, size_index, offset;
} outcomes_reader_t;

bool outcomes_next(outcomes_reader_t *reader, outcome_t *outcome);
