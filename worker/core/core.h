/* A worker's decisions, with no I/O: its session with the manager, its queue, its slots, and the
 * results that are not yet acknowledged.
 *
 * After any events, take actions until there are none, then messages until there are none, and
 * come back by worker_core_deadline. Every time is a steady one. */
#pragma once

#include "common/task/checkpoint.h"
#include "common/task/outcomes.h"

#define WORKER_NEVER INT64_MAX

typedef struct worker_core worker_core_t;

/* Valid while any of its tasks is in a slot. */
typedef struct {
    uint64_t id, database;
    uint64_t serial; /* from 1; unlike `id`, never used twice in this process */
    const Pb__JobSpec *spec;
    const Pb__Owner *owner;
    const Pb__Needs *needs;
    const Pb__Assign *assign; /* the one that brought the spec, less its tasks, items and inputs */
} worker_job_t;

/* What an Assign says of its own tasks. */
typedef struct {
    int64_t timeout; /* theirs or the job's; 0 for none */
    uint64_t gpus;   /* bit G: card G */
    uint32_t together;
    uint32_t holdable; /* bit S: a stored stream S of a success is held here, and not sent */
    save_t checkpoint; /* that the one task starts with */
} worker_terms_t;

/* Consecutive tasks. The items are valid while any of the tasks is in the slot. */
typedef struct {
    const worker_job_t *job;
    uint32_t first, count, attempt;
    const uint32_t *sizes; /* of each item; NULL if the job has none */
    const uint8_t *data;
    bool in_blob;                /* there is one task, and `data` is the digest of its item */
    const uint32_t *input_sizes; /* like `sizes` and `data` */
    const uint8_t *inputs;
    worker_terms_t terms;
} worker_batch_t;

typedef enum {
    /* Add `batch` to `slot`, which runs its tasks in order. A slot has tasks of one job at a time,
     * and more than one only if they are short and need no more than a slot. Numbers
     * past the worker's own slots are extra ones, and appear in order. */
    WORKER_START,
    WORKER_STOP, /* end the first task of `slot`, with its grace period, as CANCELLED */
    WORKER_KILL, /* the same, with none */
    WORKER_SUSPEND,
    WORKER_RESUME,
    WORKER_RESTART_RUNNERS,
    WORKER_DISCARD,    /* the stored streams of exec id `key` are not wanted */
    WORKER_HOLD,       /* do as `hold` says with the held result `key` */
    WORKER_FORGET_JOB, /* the job with serial `key` is gone */
} worker_action_kind_t;

typedef struct {
    worker_action_kind_t kind;
    uint32_t slot;
    uint64_t key;
    worker_batch_t batch;
    Pb__Hold__Action hold;
    uint32_t as_attempt;
} worker_action_t;

typedef struct {
    uint64_t key;
    Pb__FileRef file;
    uint64_t size;
    digest_t digest, fingerprint;
} worker_held_t;

worker_core_t *worker_core_new(const char *name, uint32_t slots, uint64_t incarnation);
void worker_core_destroy(worker_core_t **self);

/* Each time that the link comes up, and when it goes down. */
void worker_core_on_link(worker_core_t *self, bool up);
void worker_core_on_message(worker_core_t *self, const Pb__Message *message, int64_t now);

/* The first task of the slot has ended, at the steady time `outcome->ended`; the core fills in task
 * and attempt. With stored streams, it is reported after worker_core_on_stored(exec_id). */
void worker_core_on_ended(worker_core_t *self, uint32_t slot_index, const outcome_t *outcome,
                          uint64_t exec_id);

/* Just before that: it is reported after worker_core_on_stored in any case, since the next attempt
 * is to start with the save that is on its way. */
void worker_core_on_saving(worker_core_t *self, uint32_t slot_index);

/* After the slot's first `kept` tasks, `count` never started and never will. */
void worker_core_on_unstarted(worker_core_t *self, uint32_t slot_index, uint32_t kept,
                              uint32_t count, int64_t now);

/* All of that attempt's streams are complete at the manager, or else `failure` says why not. */
void worker_core_on_stored(worker_core_t *self, uint64_t exec_id, const char *failure, int64_t now);

/* That stream is kept here in place of being sent. Just before its worker_core_on_ended. */
void worker_core_on_held(worker_core_t *self, const worker_held_t *held);

/* The copy of a held result is complete at the manager, or else the file is of no use. */
void worker_core_on_copied(worker_core_t *self, const Pb__FileRef *file, bool copied);

/* With more bytes than this held, the manager is asked to take them. */
void worker_core_limit_held(worker_core_t *self, uint64_t bytes);

/* Takes no tasks, and says why, until it is called with NULL. What runs goes on. */
void worker_core_pause(worker_core_t *self, const char *why);

/* What the sender adds to a Report has changed, so one goes at once. */
void worker_core_report_now(worker_core_t *self);

/* Freezes or thaws what runs. Pause first. */
void worker_core_suspend(worker_core_t *self, bool suspended);

/* Ends what runs as EVICTED, which uses no retry, and hands the rest back. */
void worker_core_evict(worker_core_t *self);

/* Evicts, and then says farewell. A Stop message does the same. */
void worker_core_leave(worker_core_t *self);

bool worker_core_next_action(worker_core_t *self, int64_t now, worker_action_t *action);

/* In the arena and pointing into the core, so send it before the next call. The sender may add
 * what only it knows to Hello.node, Report.load and Report.faults. */
Pb__Message *worker_core_next_message(worker_core_t *self, int64_t now, arena_t *arena);

int64_t worker_core_deadline(const worker_core_t *self);

typedef struct {
    bool welcomed;
    bool leaving, left; /* left: the manager has acknowledged its farewell */
    const char *paused; /* NULL if it takes tasks */
    uint32_t busy;      /* slots, extra ones too */
    uint64_t queued, storing, unacknowledged, held;
} worker_status_t;

worker_status_t worker_core_status(const worker_core_t *self);

/* Fills the report's `running` and `dying`. */
void worker_core_list_running(const worker_core_t *self, Pb__Report *report, int64_t now,
                              arena_t *arena);
