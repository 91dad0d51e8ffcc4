/* The tables, and those of their rows that are not simply rows of core/state/record.h. An `id` of a
 * task, a note or a chunk of items is a task_key. */
#pragma once

#include "jobmanager/store/table.h"

typedef struct {
    cluster_row_t state;
    curve_key_t secret_key;
    int64_t tables_sum; /* of the tables' definitions */
} stored_cluster_t;

typedef struct {
    uint64_t id;
    job_terms_t terms;
    char *name; /* for someone reading with sqlite3: the options have it too */
    blob_t options, spec;
} stored_submission_t;

typedef struct {
    int64_t id;
    note_row_t row;
    blob_t note;
} stored_note_t;

/* A chunk of items, or a task's parents. */
typedef struct {
    int64_t id;
    blob_t message;
} stored_message_t;

/* A row of `tasks`, or of `attempts`, which has fewer of its fields. */
typedef struct {
    int64_t id;
    outcome_t outcome;
} stored_outcome_t;

/* What an attempt that did not succeed wrote. */
typedef struct {
    int64_t id;
    uint32_t attempt;
    bool dropped; /* and so is what all those before it wrote */
    stream_t streams[PB__STREAM__STDERR + 1];
} stored_output_t;

typedef struct {
    uint64_t job;
    Pb__Reason reason;
    uint32_t code;
    blob_t pattern;
    uint32_t count, task; /* how many failed so, and the first of them */
} stored_cause_t;

/* The inputs with which a task of a job with --reuse last ran, or took a result. Only `key` finds a
 * result, so the other digests are cut short. */
typedef struct {
    int64_t id;
    digest_t key;       /* of all of them, with its owner and `repeat` */
    int64_t item, base; /* of its values; of all but `repeat` */
    uint32_t repeat;    /* how many tasks of its job had the same before it */
    int64_t upstream;   /* of the results that it gets */
    int64_t taken_from; /* a task, or 0 */
    char *why;          /* it runs */
} stored_inputs_t;

typedef struct {
    uint64_t job;
} stored_destroyed_t;

extern const table_t CLUSTER_TABLE, USERS_TABLE, KEYS_TABLE, WORKERS_TABLE, SUBMISSIONS_TABLE,
    JOBS_TABLE, SPANS_TABLE, BLAMES_TABLE, SETBACKS_TABLE, OVERRIDES_TABLE, MARKS_TABLE,
    USAGE_TABLE, KINDS_TABLE, PARENTS_TABLE, NOTES_TABLE, CAUSES_TABLE, DESTROYED_TABLE,
    ITEMS_TABLE, TASKS_TABLE, ATTEMPTS_TABLE, OUTPUTS_TABLE, INPUTS_TABLE, HELD_TABLE,
    CHECKPOINTS_TABLE;

/* All of those, and then NULL. */
extern const table_t *const TABLES[];

/* The second part of a submission, so that a job's results outlast damage to its spec. */
extern const table_t SPECS_TABLE;
