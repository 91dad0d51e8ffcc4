/* What the files of the worker's core share. */
#pragma once

#include "common/base/limits.h"
#include "worker/core/core.h"
#include "worker/core/results.h"
#include "worker/core/span.h"

typedef struct slot {
    uint32_t number;
    TAILQ_ENTRY(slot) link;
    struct slot_list *list; /* the one that it is on, if any */
    span_list_t spans;      /* the first task is the one that runs */
    uint32_t tasks;
    int64_t started; /* of the first task */
    bool warm;       /* it last ran a function, so it may have a runner */
    uint32_t cpus;   /* that it takes of the worker's */
    uint64_t last_gpus;
    bool stalled;  /* its first task is slow: lend it no more */
    bool stopping; /* its first task */
    bool saving;   /* likewise */
} slot_t;

typedef TAILQ_HEAD(slot_list, slot) slot_list_t;

typedef enum {
    SESSION_DOWN,
    SESSION_GREETING, /* until a Welcome; a new Hello is due at `hello_at` */
    SESSION_OPEN,
} session_state_t;

typedef struct {
    session_state_t state;
    uint32_t number;
    uint64_t database;
    uint64_t sent, received; /* the latest sequence in each direction */
    uint64_t sent_at_assign; /* `sent` when tasks last came */
    uint32_t epoch;
    bool awaits_welcome;
    int64_t hello_at, hello_wait, heartbeat;
} session_t;

typedef struct {
    int64_t due;       /* for news that can wait a little */
    int64_t last_at;   /* of the latest Report */
    bool urgent;       /* the next one waits for nothing */
    uint64_t farewell; /* the sequence of the leaving Report, once sent */
    holdings_t returned;
} reporting_t;

typedef VECTOR(Pb__FileRef) file_refs_t;

typedef struct {
    TAILQ_HEAD(, held_result) list;
    uint64_t count, bytes, limit;
    file_refs_t copied, lost; /* for the next Report */
} held_results_t;

struct worker_core {
    char *name;
    uint64_t incarnation;
    session_t session;
    reporting_t reporting;
    char *paused;
    bool suspended, leaving, left;

    held_job_list_t jobs;
    uint64_t job_serials;
    span_list_t queue, extra_queue;
    uint64_t queued;
    int64_t next_expiry; /* no later than the first in the queue */

    VECTOR(slot_t *) slots; /* the worker's own, and then the extra ones */
    uint32_t slot_count;    /* its own, which is also its count of CPUs */
    uint32_t busy, cpus_used;
    uint64_t in_slots;                /* tasks */
    slot_list_t idle_cold, idle_warm; /* latest first */
    slot_list_t idle_extra;
    slot_list_t hungry; /* running short tasks, with room for another batch */

    results_t results;
    held_results_t held;
    VECTOR(worker_action_t) actions;
    size_t actions_taken;
};

static inline void worker_act(worker_core_t *self, worker_action_kind_t kind, uint32_t slot,
                              uint64_t key)
{
    VECTOR_PUSH(self->actions, (worker_action_t){.kind = kind, .slot = slot, .key = key});
}

/* core.c */

/* Gives the chosen tasks a fate, wherever they wait or run. */
void worker_condemn(worker_core_t *self, const selection_t *selection, fate_t fate);

/* backlog.c: the jobs and the queue */
bool backlog_assign(worker_core_t *self, const Pb__Assign *assign, int64_t now);
void backlog_condemn(worker_core_t *self, const selection_t *selection, fate_t fate);
void backlog_expire(worker_core_t *self, int64_t now);
span_t *backlog_take(worker_core_t *self, span_t *first, uint32_t count);
void backlog_put_back(worker_core_t *self, span_t *span); /* or hands it back, as its fate says */
void backlog_release(worker_core_t *self, span_t *span);
held_job_t *backlog_find_job(const worker_core_t *self, uint64_t id);
void backlog_forget_job(worker_core_t *self, held_job_t *job);
void backlog_forget_unused_jobs(worker_core_t *self);

/* slots.c */
void slots_init(worker_core_t *self, uint32_t count);
void slots_free(worker_core_t *self);
bool slots_start_next(worker_core_t *self, int64_t now, worker_action_t *action);
void slots_condemn(worker_core_t *self, const selection_t *selection, fate_t fate);

/* reporting.c */
void reporting_soon(worker_core_t *self, int64_t now);
int64_t reporting_deadline(const worker_core_t *self);
void reporting_fill(worker_core_t *self, Pb__Report *report, int64_t now, arena_t *arena);
void reporting_list_held(const worker_core_t *self, Pb__Hello *hello, arena_t *arena);

/* held_results.c */
bool held_results_have(const worker_core_t *self, uint64_t job, const outcome_t *outcome,
                       Pb__Stream stream);
void held_results_obey(worker_core_t *self, const Pb__Hold *hold);
void held_results_discard(worker_core_t *self, uint64_t job, bool reported_too); /* 0 for any */
void held_results_discard_attempt(worker_core_t *self, uint64_t job, const outcome_t *outcome);
void held_results_on_welcome(worker_core_t *self);
void held_results_list(const worker_core_t *self, Pb__Hello *hello, arena_t *arena);
void held_results_report(worker_core_t *self, Pb__Report *report, arena_t *arena);
