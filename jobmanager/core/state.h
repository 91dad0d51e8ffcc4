/* The core's objects. Each `row` changes only through state_apply; the rest is derived from the
 * rows or may be forgotten in a crash. */
#pragma once

#include "jobmanager/core/core.h"

#include <bsd/sys/queue.h>
#include <bsd/sys/tree.h>
#include <stddef.h>

#define NEVER INT64_MAX
#define CONTAINER_OF(pointer, type, member) ((type *)((char *)(pointer)-offsetof(type, member)))

typedef struct alarm alarm_t;
typedef struct job job_t;
typedef struct span span_t;
typedef struct stint stint_t;
typedef struct worker worker_t;
typedef struct waiter waiter_t;

struct alarm {
    RB_ENTRY(alarm) entry;
    int64_t at;
    uint64_t serial; /* 0 when not set */
    void (*ring)(core_t *core, alarm_t *alarm);
};

typedef struct user {
    user_row_t row;
    RB_ENTRY(user) by_name;
    LIST_HEAD(, known_key) keys;
    uint32_t key_count;
} user_t;

typedef struct known_key {
    key_row_t row;
    RB_ENTRY(known_key) entry;
    LIST_ENTRY(known_key) of_user;
} known_key_t;

struct span {
    span_row_t row;
    RB_ENTRY(span) in_job, in_waiting;
    LIST_ENTRY(span) in_list; /* its stint's leased or parked, or its job's waiting trials */
};

LIST_HEAD(span_list, span);

typedef enum {
    STANDING_GOOD,
    STANDING_DOUBTED, /* until a trial elsewhere tells */
    STANDING_BLAMED,
    STANDING_NO_DIRECTORY,
} standing_t;

/* One worker's part in one job. */
struct stint {
    job_t *job;
    worker_t *worker;
    RB_ENTRY(stint) in_job;
    LIST_ENTRY(stint) in_worker, in_review;
    struct span_list leased, parked;
    uint32_t held;
    bool has_spec; /* sent in this session */
    bool known;    /* the worker remembers the job, and needs a Drop */
    bool under_review;
    ranges_t confirmed; /* during an adoption */
    uint32_t ceiling;   /* on prefetch, learnt from hand-backs; 0 for none */

    uint32_t passed;
    uint32_t streak;  /* failures since it last passed a task */
    uint32_t strikes; /* the same, since its last trial */
    standing_t standing;
    int64_t aside_until;
    unsigned times_aside;
    bool blamed; /* ever, in this job */
    Pb__Reason reason;
    uint32_t code;
};

struct job {
    job_row_t row;
    job_terms_t terms;
    RB_ENTRY(job) by_id, by_rank, by_key, by_name, in_ready;
    TAILQ_ENTRY(job) in_touched;
    bool ready, touched, retrying;

    RB_HEAD(span_tree, span) spans;
    RB_HEAD(waiting_tree, span) waiting;
    struct span_list trials;
    uint32_t leased, requeued, running;
    RB_HEAD(stint_tree, stint) stints;
    LIST_HEAD(, stint) reviews;
    LIST_HEAD(, waiter) waiters;

    int64_t task_time;
    uint32_t samples;
    alarm_t alarm;
    int64_t asked_at, timeout_at;

    uint64_t recorded_in; /* its row is written once a batch, at this step */
    size_t recorded_at;
};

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
    WORKER_LISTS,
} worker_list_t;

struct worker {
    worker_row_t row;
    RB_ENTRY(worker) by_name, by_peer;
    worker_link_t links[WORKER_LISTS];
    LIST_HEAD(, stint) stints;
    uint32_t held, suspects;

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
    bool stopping, flowing, retracting;
    uint64_t prefetched_job;
};

struct core {
    core_settings_t settings;
    moment_t now;
    cluster_row_t cluster;
    disk_t disk;
    uint64_t disk_free;
    int64_t commit_time, active_at;
    arena_t status_arena, reply_arena;
    Pb__NodeStatus *status;

    batch_t *batch;
    uint64_t batch_serial;
    RB_HEAD(alarm_tree, alarm) alarms;
    uint64_t alarm_serial;
    size_t waiter_bytes;

    VECTOR(user_t *) users; /* by id, from 1 */
    RB_HEAD(user_names, user) user_names;
    RB_HEAD(key_tree, known_key) keys;

    RB_HEAD(job_ids, job) jobs;
    RB_HEAD(job_ranks, job) queue;
    RB_HEAD(job_keys, job) job_keys;
    RB_HEAD(job_names, job) job_names;
    RB_HEAD(ready_jobs, job) ready; /* those with a task to hand out, in queue order */
    TAILQ_HEAD(, job) touched;
    uint32_t job_count, unended_jobs;
    bool offer; /* something has changed that may give an idle worker a task */

    VECTOR(worker_t *) workers; /* by id, from 1 */
    RB_HEAD(worker_names, worker) worker_names;
    RB_HEAD(worker_peers, worker) worker_peers;
    TAILQ_HEAD(worker_queue, worker) lists[WORKER_LISTS];
    uint32_t list_sizes[WORKER_LISTS];
    uint32_t connected, connected_slots, running;
};

RB_PROTOTYPE(alarm_tree, alarm, entry, )
RB_PROTOTYPE(user_names, user, by_name, )
RB_PROTOTYPE(key_tree, known_key, entry, )
RB_PROTOTYPE(span_tree, span, in_job, )
RB_PROTOTYPE(waiting_tree, span, in_waiting, )
RB_PROTOTYPE(stint_tree, stint, in_job, )
RB_PROTOTYPE(job_ids, job, by_id, )
RB_PROTOTYPE(job_ranks, job, by_rank, )
RB_PROTOTYPE(job_keys, job, by_key, )
RB_PROTOTYPE(job_names, job, by_name, )
RB_PROTOTYPE(ready_jobs, job, in_ready, )
RB_PROTOTYPE(worker_names, worker, by_name, )
RB_PROTOTYPE(worker_peers, worker, by_peer, )

/* apply.c */
void state_apply(core_t *core, const record_t *record);
void state_free(core_t *core);
stint_t *stint_get(job_t *job, worker_t *worker);
void stint_free(stint_t *stint);
void stint_review_later(stint_t *stint);
void job_touch(core_t *core, job_t *job);

/* indexes.c */
user_t *user_find(const core_t *core, uint32_t id);
user_t *user_named(core_t *core, const char *name);
known_key_t *key_find(core_t *core, const curve_key_t *key);
job_t *job_find(core_t *core, uint64_t id);
job_t *job_keyed(core_t *core, uint32_t owner, const job_key_t *key);
worker_t *worker_find(const core_t *core, uint32_t id);
worker_t *worker_named(core_t *core, const char *name);
worker_t *worker_at(core_t *core, peer_t peer);
stint_t *stint_find(job_t *job, worker_t *worker);
span_t *span_from(job_t *job, uint32_t task); /* the one that holds it, or else the next */
span_t *span_holding(job_t *job, uint32_t task);
void worker_list_set(core_t *core, worker_list_t list, worker_t *worker, bool member);
void alarm_set(core_t *core, alarm_t *alarm, int64_t at, void (*ring)(core_t *, alarm_t *));
void alarm_clear(core_t *core, alarm_t *alarm);

static inline uint32_t span_size(const span_row_t *span)
{
    return span->last - span->first + 1;
}

static inline bool span_is_leased(const span_row_t *span)
{
    return span->state == SPAN_LEASED || span->state == SPAN_CANCELLING;
}

static inline uint32_t job_ended_tasks(const job_t *job)
{
    return job->row.succeeded + job->row.failed + job->row.cancelled;
}

/* Those that could be handed out, now or after a back-off. */
static inline uint32_t job_backlog(const job_t *job)
{
    return job->row.total + 1 - job->row.cursor + job->requeued;
}

/* A task lost this often may be what kills its workers. */
#define SUSPECT_LOSSES 3
