/* A row for each of a job's tasks, kept up as they end, so that a search need not ask the manager.
 * All zeroes is an empty table. */
#pragma once

#include "client/watch/source.h"

typedef struct {
    uint32_t values_at; /* in the table's `values`: one for each column, each with its NUL */
    uint32_t worker, attempts, memory_kib;
    float seconds; /* below 0 if it has not started */
    uint16_t code;
    uint8_t state, reason;
} table_row_t;

typedef struct {
    VECTOR(table_row_t) rows; /* task N's is the Nth */
    bytes_t values;
    VECTOR(const char *) columns, workers; /* the first worker is "" */
    json_t *worker_numbers;
    arena_t arena;

    jm_reader_t *listing, *endings;
    double job_submitted_at, job_ended_at;
    uint32_t by_state[JM_TASK_SKIPPED + 1]; /* of those that have ended */
    VECTOR(uint32_t) running;
    bool is_behind; /* there was more to read than time for it */
} table_t;

/* Reads for a moment at most. The reports have been fetched since the last update. */
bool table_update(table_t *self, source_t *source, const jm_job_report_t *job,
                  const jm_cluster_report_t *cluster);
const char *table_value(const table_t *self, const table_row_t *row, size_t column);
void table_clear(table_t *self);
