/* The scheduler's state, which only this folder sees. None of it is stored: it all follows from the
 * jobs and workers, through the wake-ups that changes.c reads. */
#pragma once

#include "jobmanager/core/state/state.h"

#define RANKED_KEPT 64

typedef struct ready_queue ready_queue_t;

/* A job that has a task to hand out. A manager may hold millions of these. */
typedef struct queued_job {
    job_t *job;
    ready_queue_t *queue;
    RB_ENTRY(queued_job) in_queue;
    uint64_t rank;  /* as it was on entering, so that a move cannot upset a tree */
    bool declined;  /* a worker has left its tasks to a faster or preferred one */
    bool reserving; /* it has kept something free from later jobs */

    /* One, for a job that is in either of these trees; else none. */
    struct {
        RB_ENTRY(queued_job) in_unslotted, in_shares;
        double share;
    } rare[];
} queued_job_t;

/* One user's ready jobs that ask for much the same, or that share a group's slots by weight. A
 * worker that can take none of them passes them all in one step. */
struct ready_queue {
    RB_ENTRY(ready_queue) by_shape, in_turn, in_own_turn, in_queue_scan;
    LIST_ENTRY(ready_queue) in_offered;
    RB_HEAD(queued_jobs, queued_job) jobs;
    RB_HEAD(job_shares, queued_job) shares; /* of a group: who has least for its weight first */
    queued_job_t *first;
    queued_job_t *next; /* in the scan that is under way */
    Pb__Needs least;    /* no job here needs less */
    bool offered;
};

RB_HEAD(open_ready_queues, ready_queue);

/* One user's ready queues. */
typedef struct user_queues {
    user_t *user;
    RB_HEAD(own_ready_queues, ready_queue) queues;
    TAILQ_ENTRY(user_queues) in_active;
    uint64_t passed_in; /* the last scan that came to them */
} user_queues_t;

typedef enum {
    WORKERS_IDLE,        /* taking tasks, with a free slot */
    WORKERS_TO_FILL,     /* have reported or been given tasks since the last dispatch */
    WORKERS_OVERFULL,    /* hold more tasks than slots, and were not yet asked for them */
    WORKERS_WITH_INPUTS, /* of tasks that are new since the last dispatch */
    WORKER_LISTS,
} worker_list_t;

typedef struct listed_worker {
    worker_t *worker;
    struct {
        TAILQ_ENTRY(listed_worker) entry;
        bool member;
    } links[WORKER_LISTS];
    bool progressing; /* it has ended or been given tasks since the last dispatch */
    bool retracting;  /* it has been asked to hand back its prefetched tasks */
    uint64_t prefetched_job;
    uint64_t leased_job; /* the latest */
    int64_t leased_at;
    int64_t fetches_until; /* as expected, for the tasks that it was given */
} listed_worker_t;

typedef struct {
    worker_t *worker;
    double speed;
} ranked_t;

typedef struct scheduler {
    RB_HEAD(ready_queue_shapes, ready_queue) shapes;
    RB_HEAD(ready_queue_turns, ready_queue) turns; /* by the turn of their first jobs */
    LIST_HEAD(, ready_queue) offered;              /* may have a task for an idle worker */
    bool offer_all;
    RB_HEAD(unslotted_jobs, queued_job) unslotted; /* slotless, or starting together */
    VECTOR(user_queues_t *) users;                 /* by id, from 1 */
    TAILQ_HEAD(, user_queues) active_users;        /* those with a ready job */
    uint32_t active_count;
    uint64_t scan_serial;

    VECTOR(listed_worker_t *) workers; /* by id, from 1 */
    TAILQ_HEAD(, listed_worker) lists[WORKER_LISTS];
    uint32_t list_sizes[WORKER_LISTS];

    VECTOR(ranked_t) ranked; /* fastest first; of a large cluster, a sample */
    double ranked_weight;    /* how many workers each stands for */
    double load_per_slot;    /* from outside, over the cluster */
    double capacity;         /* slots, times their speed */
    int64_t ranked_at, ranked_until;

    alarm_t wait_over; /* the first task that waits for a certain worker does so no longer */
    uint32_t fruitless_offers; /* in a row, that ended in such a wait */

    alarm_t preemption;
} scheduler_t;
