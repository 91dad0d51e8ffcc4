/* A worker, as the manager knows it. */
#pragma once

#include "jobmanager/core/job.h"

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
} booked_t;

typedef struct {
    uint64_t job;
    uint32_t task, attempt;
    int64_t started_at;
} running_t;

typedef struct {
    TAILQ_ENTRY(worker) entry;
    bool member;
} worker_link_t;

typedef enum {
    WORKERS_IDLE,     /* taking tasks, with a free slot */
    WORKERS_HUNGRY,   /* have reported or been given tasks since the last dispatch */
    WORKERS_OVERFULL, /* hold more tasks than slots, and were not yet asked for them */
    WORKERS_LEARNT,   /* have a speed that is not yet stored */
    WORKER_LISTS,
} worker_list_t;

struct worker {
    worker_row_t row;
    RB_ENTRY(worker) by_name, by_peer;
    worker_link_t links[WORKER_LISTS];
    LIST_HEAD(, job_worker) job_workers;
    uint32_t held, suspects, speculative_attempts;
    booked_t booked;
    double speeds[2];  /* of a core, and of a card */
    float evidence[2]; /* for each speed: one over the variance that its tasks leave */
    float outside_load;
    uint64_t gpus_taken_outside;
    int64_t closes_at; /* 0 for never */

    peer_t peer; /* 0 without a session */
    uint32_t session;
    uint64_t received, sent, replaced;
    int64_t heard_at;
    alarm_t lease;

    arena_t node_arena;
    Pb__NodeStatus *node;
    char *address, *paused;
    float load;
    VECTOR(running_t) running;
    uint32_t dying, long_running;
    bool doubted; /* its key is */
    bool stopping, flowing, retracting;
    uint64_t prefetched_job;
};

static inline bool worker_has_queue(const worker_t *worker)
{
    return worker->booked.cpus > worker->row.slots || worker->booked.behind > 0;
}
