/* A worker, as the manager knows it. */
#pragma once

#include "jobmanager/core/state/job.h"

/* A slot whose task has run this long is not expected to get through a queue. */
#define LONG_RUNNING (100 * MILLISECOND)

typedef VECTOR(struct count_in_use {
    char *name;
    uint64_t count;
}) counts_t;

/* What leases have taken of a worker. */
typedef struct {
    uint32_t cpus, extra;
    uint32_t behind; /* as in job_worker_t, and not among `cpus` */
    uint64_t memory;
    uint32_t card_parts[GPUS_LIMIT];
    counts_t counts;
    counts_t extra_by_user;
} allocated_t;

typedef struct {
    uint64_t job;
    uint32_t task, attempt;
    int64_t started_at;
} running_t;

typedef struct {
    uint64_t job;
    range_t tasks;
} claim_t;

struct worker {
    worker_row_t row;
    RB_ENTRY(worker) by_name, by_peer;
    LIST_HEAD(, job_worker) job_workers;
    LIST_HEAD(, held) held_results;
    bool crowded; /* by those */
    uint32_t held, suspects, speculative_attempts;
    allocated_t allocated;
    double speeds[2];  /* of a core, and of a card */
    float evidence[2]; /* for each speed: one over the variance that its tasks leave */
    float outside_load;
    uint64_t gpus_taken_outside;
    int64_t closes_at; /* 0 for never */

    peer_t peer; /* 0 without a session */
    uint32_t session;
    uint64_t received, sent, replaced;
    uint64_t told_in;       /* the latest batch that holds back a message of its sequence */
    VECTOR(claim_t) claims; /* that wait: see tasks/early/claims.h */
    int64_t heard_at, woken_at;
    alarm_t lease;

    arena_t node_arena;
    Pb__NodeStatus *node;
    char *address, *paused;
    bytes_t log;        /* its latest lines */
    uint64_t log_heard; /* how many of its process's */
    float load;
    VECTOR(running_t) running;
    uint32_t dying; /* slots held by tasks that it has been told to end */
    uint32_t long_running;
    bool key_unconfirmed; /* since a restore */
    bool unfit, disk_low; /* as the admin was last told */
    bool stopping, speed_unsaved;
};

static inline bool worker_has_queue(const worker_t *worker)
{
    return worker->allocated.cpus > worker->row.slots || worker->allocated.behind > 0;
}

static inline bool job_worker_holds_tasks(const job_worker_t *job_worker)
{
    return job_worker->held || (job_worker->worker->speculative_attempts && job_worker->known);
}

/* It has said that its machine is about to. */
static inline bool worker_sleeps(const worker_t *worker)
{
    return worker->node && worker->node->power && worker->node->power->sleep;
}

static inline bool worker_takes_tasks(const worker_t *worker)
{
    return worker->peer && !worker->key_unconfirmed && !worker->row.drained && !worker->stopping &&
           !*worker->paused && !worker_sleeps(worker) && worker->claims.count == 0;
}

static inline bool worker_claims(const worker_t *worker, uint64_t job, uint32_t task)
{
    for (size_t i = 0; i < worker->claims.count; i++) {
        const claim_t *claim = &worker->claims.at[i];

        if (claim->job == job && claim->tasks.first <= task && task <= claim->tasks.last)
            return true;
    }
    return false;
}
