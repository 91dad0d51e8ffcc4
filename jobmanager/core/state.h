/* The core's objects. Each `row` changes only through state_apply; the rest is derived from the
 * rows or may be forgotten in a crash. */
#pragma once

#include "jobmanager/core/core.h"

#include <bsd/sys/queue.h>
#include <bsd/sys/tree.h>
#include <stddef.h>

#define NEVER INT64_MAX
#define ORDER(a, b) (((a) > (b)) - ((a) < (b)))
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

RB_HEAD(own_lanes, lane);
RB_HEAD(open_lanes, lane);

typedef struct user {
    user_row_t row;
    usage_row_t usage, tally; /* as stored, and as it is now */
    uint32_t task_key_salt;   /* 0 until its tasks have a key */
    uint32_t weight, slot_limit;
    uint64_t cpus;
    double charge; /* what the tasks that it holds are expected to add to its use */
    struct own_lanes lanes;
    TAILQ_ENTRY(user) in_active;
    uint64_t passed_over;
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
    uint32_t held, timed;
    uint32_t cpus, slots; /* that its leases add up to, and can take at once */
    uint32_t behind;      /* of `cpus`: queued behind a --max-workers below the worker's slots */
    double charge;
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

typedef struct group {
    uint32_t owner;
    char *name;
    RB_ENTRY(group) entry;
    TAILQ_HEAD(, job) members;
    RB_HEAD(dividing_jobs, job) dividing; /* ready, and sharing by weight */
    uint32_t leased;
} group_t;

/* A task that may still wait for parents. It watches one at a time. */
typedef struct node {
    RB_ENTRY(node) by_task, by_watched;
    uint32_t task, watched, next, count;
    uint32_t parents[];
} node_t;

typedef struct mark {
    mark_row_t row;
    RB_ENTRY(mark) entry;
} mark_t;

typedef struct kind {
    kind_row_t row;
    RB_ENTRY(kind) entry;
} kind_t;

/* A speculative copy of a running task. It is not stored: after a crash it is stale. */
typedef struct {
    uint32_t task, attempt, worker, session;
} twin_t;

typedef VECTOR(struct count_in_use {
    char *name;
    uint64_t count;
}) counts_t;

/* What leases have taken of a worker. */
typedef struct {
    uint32_t cpus, extra;
    uint32_t behind; /* as in stint_t, and not among `cpus` */
    uint64_t memory;
    uint32_t card_parts[GPUS_LIMIT];
    counts_t counts;
} booked_t;

/* One copy for all the jobs that have the same options. */
typedef struct shared_options {
    RB_ENTRY(shared_options) entry;
    Pb__JobOptions *options;
    Pb__Needs needs; /* with cpus at least 1 */
    uint32_t jobs, size;
    uint8_t encoded[];
} shared_options_t;

/* What most jobs never have. */
typedef struct {
    RB_ENTRY(job) in_apart, in_dividing;
    TAILQ_ENTRY(job) in_group;
    double score; /* its place in `in_dividing` */

    ranges_t setbacks, skipped, just_ended;
    VECTOR(uint64_t) dependants;
    RB_HEAD(node_tasks, node) nodes;
    RB_HEAD(node_watches, node) watches;
    uint32_t gathered, recalled;
    size_t gates_passed;

    VECTOR(override_row_t) overrides;
    VECTOR(note_row_t) notes;
    RB_HEAD(mark_tree, mark) marks;
    uint64_t note_bytes;

    VECTOR(twin_t) twins;
    bool feasible;
    int64_t feasible_until, timeout_at;
} job_extras_t;

typedef struct {
    alarm_t alarm;
    job_t *job;
} job_alarm_t;

/* A manager may hold millions of these. */
struct job {
    job_row_t row;
    RB_ENTRY(job) by_id, by_rank, by_key, by_name, in_lane;
    job_key_t key;
    int64_t submitted_at;
    uint64_t kind;
    const Pb__JobOptions *options; /* less the kind */
    const Pb__Needs *needs;        /* lies in the shared_options_t */
    user_t *user;
    group_t *group;
    union {
        const job_extras_t *extras; /* empty ones, until job_extras is called */
        job_extras_t *own_extras;
    };

    RB_HEAD(span_tree, span) spans;
    RB_HEAD(waiting_tree, span) waiting;
    struct span_list trials;
    RB_HEAD(stint_tree, stint) stints;
    LIST_HEAD(, stint) reviews;
    LIST_HEAD(, waiter) waiters;
    TAILQ_ENTRY(job) in_touched;
    job_alarm_t *alarm;
    int64_t asked_at;
    uint64_t recorded_in; /* its row is written once a batch, at this step */
    uint32_t recorded_at;

    uint32_t owner;
    uint32_t leased, requeued, running, blocked;
    uint32_t slots, extra; /* the most that its leases can take at once, and those beside */
    uint32_t widest_parents;

    uint32_t samples, timed;
    float work, log_work, load; /* of a task at speed 1; 0 if unknown */
    int64_t task_time;

    bool has_items : 1;
    bool plain : 1; /* one slot a task and nothing else */
    bool ready : 1, touched : 1, retrying : 1;
    bool reconsider : 1, unskip : 1, end_told : 1;
    bool declined : 1, rang : 1;
    bool reserving : 1; /* has kept something free from later jobs */
};

/* One user's ready jobs that ask for much the same, or that divide a group's slots. A worker that
 * can take none of them passes them all in one step. */
typedef struct lane {
    RB_ENTRY(lane) by_shape, in_turn, in_own_turn, in_lineup;
    LIST_ENTRY(lane) in_offered;
    RB_HEAD(lane_jobs, job) jobs;
    job_t *first;
    job_t *next;     /* in the lineup that is being walked */
    Pb__Needs least; /* no job here needs less */
    bool offered;
} lane_t;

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
    LIST_HEAD(, stint) stints;
    uint32_t held, suspects, twins;
    booked_t booked;
    double speeds[2]; /* of a core, and of a card */
    uint32_t timed[2];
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
    bool stopping, flowing, retracting;
    bool brisk; /* the tasks that it last ended were short */
    uint64_t prefetched_job;
};

/* How long the tasks of one user's small jobs with much the same name have lately taken. */
typedef struct {
    uint32_t key, samples;
    int64_t task_time;
} family_t;

#define FAMILIES_KEPT 256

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
    RB_HEAD(options_tree, shared_options) options;
    RB_HEAD(lane_shapes, lane) lane_shapes;
    RB_HEAD(lane_turns, lane) lanes; /* by the turn of their first jobs */
    LIST_HEAD(, lane) offered;       /* may have a task for an idle worker */
    RB_HEAD(apart_jobs, job) apart;  /* ready, and slotless or running together */
    TAILQ_HEAD(, user) active_users;
    uint32_t active_count, recalled, kind_count;
    uint64_t lineup_serial;
    RB_HEAD(group_tree, group) groups;
    RB_HEAD(kind_tree, kind) kinds;
    family_t families[FAMILIES_KEPT];
    counts_t counts;
    arena_t settings_arena;
    alarm_t flush, preemption;
    VECTOR(worker_t *) fastest;
    double capacity; /* slots, times their pace */
    int64_t ranked_at, ranked_until;
    TAILQ_HEAD(, job) touched;
    uint32_t job_count, unended_jobs;
    bool offer; /* every lane is to be offered */

    VECTOR(worker_t *) workers; /* by id, from 1 */
    RB_HEAD(worker_names, worker) worker_names;
    RB_HEAD(worker_peers, worker) worker_peers;
    TAILQ_HEAD(worker_queue, worker) lists[WORKER_LISTS];
    uint32_t list_sizes[WORKER_LISTS];
    uint32_t connected, connected_slots, running;
    uint64_t leased;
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
RB_PROTOTYPE(lane_jobs, job, in_lane, )
RB_PROTOTYPE(apart_jobs, job, in_apart, )
RB_PROTOTYPE(dividing_jobs, job, in_dividing, )
RB_PROTOTYPE(lane_turns, lane, in_turn, )
RB_PROTOTYPE(own_lanes, lane, in_own_turn, )
RB_PROTOTYPE(open_lanes, lane, in_lineup, )
RB_PROTOTYPE(group_tree, group, entry, )
RB_PROTOTYPE(kind_tree, kind, entry, )
RB_PROTOTYPE(mark_tree, mark, entry, )
RB_PROTOTYPE(node_tasks, node, by_task, )
RB_PROTOTYPE(node_watches, node, by_watched, )
RB_PROTOTYPE(worker_names, worker, by_name, )
RB_PROTOTYPE(worker_peers, worker, by_peer, )

/* apply.c */
void state_apply(core_t *core, const record_t *record);
void state_free(core_t *core);
stint_t *stint_get(job_t *job, worker_t *worker);
void stint_free(stint_t *stint);
void stint_review_later(stint_t *stint);
void job_touch(core_t *core, job_t *job);
void job_changed(core_t *core, job_t *job);

/* apply_extras.c: what most jobs never have */
void apply_extra(core_t *core, const record_t *record);
job_extras_t *job_extras(job_t *job);
void job_extras_link(core_t *core, job_t *job);
void job_extras_free(core_t *core, job_t *job);
void node_free(job_t *job, node_t *node);
size_t note_index_after(const job_t *job, uint32_t number);

/* options.c */
void job_options_take(core_t *core, job_t *job, const Pb__JobOptions *options);
void job_options_release(core_t *core, job_t *job);

/* lanes.c */
int job_turn_order(const job_t *a, const job_t *b);
void job_set_ready(core_t *core, job_t *job, bool ready);
job_t *job_first_ready(core_t *core);
lane_t *lane_of(core_t *core, job_t *job); /* of a ready one */
void lane_set_offered(core_t *core, lane_t *lane, bool offered);
void job_offer(core_t *core, job_t *job); /* it may now have a task for an idle worker */

/* booking.c */
double job_task_charge(const job_t *job); /* what one that is held adds to its user's score */
void booking_change(core_t *core, stint_t *stint, const span_row_t *lease, int sign);
uint64_t count_in_use(const counts_t *counts, const char *name);
void counts_free(counts_t *counts);
uint64_t named_count(named_counts_t counts, const char *name, uint64_t otherwise);
void user_configure(const core_t *core, user_t *user);

/* indexes.c */
group_t *group_find(core_t *core, uint32_t owner, const char *name);
kind_t *kind_find(core_t *core, uint32_t owner, uint64_t kind);
mark_t *mark_find(job_t *job, bool reader, uint64_t who);
const override_row_t *override_from(const job_t *job, uint32_t task); /* holding it, or the next */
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
void job_alarm_free(core_t *core, job_t *job);

static inline uint32_t span_size(const span_row_t *span)
{
    return span->last - span->first + 1;
}

static inline bool span_is_leased(const span_row_t *span)
{
    return span->state == SPAN_LEASED || span->state == SPAN_CANCELLING ||
           span->state == SPAN_RECALLED;
}

static inline uint32_t job_ended_tasks(const job_t *job)
{
    return job->row.succeeded + job->row.failed + job->row.cancelled + job->row.skipped;
}

static inline bool job_succeeded(const job_t *job)
{
    return job->row.ended_at && !job->row.stop && job->row.succeeded == job->row.total;
}

static inline bool job_is_gated(const job_t *job)
{
    return !job->row.released && job->options->n_after + job->options->n_after_end > 0;
}

static inline bool job_runs_together(const job_t *job)
{
    return job->options->together_min > 0;
}

static inline bool job_divides(const job_t *job)
{
    return job->group && !job->options->in_order && !job->needs->slotless;
}

static inline bool job_wants_gpus(const job_t *job)
{
    return job->needs->gpu_shares || job->needs->gpu_memory;
}

static inline bool needs_require_gpus(const Pb__Needs *needs)
{
    return (needs->gpu_shares || needs->gpu_memory) && !needs->gpu_optional;
}

/* And nothing else but perhaps memory, so that it may be prefetched. */
static inline bool job_takes_one_slot(const job_t *job)
{
    return job->needs->cpus == 1 && !job_wants_gpus(job) && !job->needs->n_resources &&
           !job->needs->slotless && !job_runs_together(job);
}

/* The limit that each worker keeps to by itself, so that tasks may queue behind it; 0 for none. */
static inline uint32_t job_cap(const job_t *job)
{
    return job_takes_one_slot(job) ? job->options->max_workers : 0;
}

static inline bool worker_has_queue(const worker_t *worker)
{
    return worker->booked.cpus > worker->row.slots || worker->booked.behind > 0;
}

static inline void span_next_attempt(span_row_t *span)
{
    span->attempt += 1 + span->twinned;
    span->twinned = false;
}

/* Those that could be handed out, now or after a back-off. */
static inline uint32_t job_backlog(const job_t *job)
{
    return job->row.total + 1 - job->row.cursor + job->requeued;
}

/* A task lost this often may be what kills its workers. */
#define SUSPECT_LOSSES 3

/* A slot whose task has run this long is not expected to get through a queue. */
#define LONG_RUNNING (100 * MILLISECOND)
