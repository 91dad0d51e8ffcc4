/* A job and its parts. Each `row` changes only through state_apply; the rest is derived from the
 * rows or may be forgotten in a crash. */
#pragma once

#include "common/base/wire.h"
#include "jobmanager/core/state/alarms.h"
#include "jobmanager/core/state/lookup.h"

#include <bsd/sys/queue.h>

typedef struct job job_t;
typedef struct span span_t;
typedef struct job_worker job_worker_t;
typedef struct worker worker_t;
typedef struct waiter waiter_t;
typedef struct user user_t;

struct span {
    span_row_t row;
    RB_ENTRY(span) in_job, in_waiting;
    LIST_ENTRY(span) in_list; /* a job_worker's leased or parked, or its job's waiting trials */
};

LIST_HEAD(span_list, span);

typedef enum {
    STANDING_GOOD,
    STANDING_ON_TRIAL, /* until a trial elsewhere tells */
    STANDING_BLAMED,
    STANDING_NO_DIRECTORY,
} standing_t;

/* One worker's part in one job. */
struct job_worker {
    job_t *job;
    worker_t *worker;
    RB_ENTRY(job_worker) in_job;
    LIST_ENTRY(job_worker) in_worker, in_review;
    struct span_list leased, parked;
    uint32_t held, timed;
    uint32_t cpus, slots; /* that its leases add up to, and can take at once */
    uint32_t behind;      /* of `cpus`: queued behind a --max-workers below the worker's slots */
    double charge;
    float last_time;      /* of a task, less what other load added */
    uint32_t surprises;   /* such times in a row that were unlikely */
    uint32_t told_memory; /* the raised_memory that went with the spec */
    bool has_spec;        /* sent in this session */
    bool known;           /* the worker remembers the job, and needs a Drop */
    bool under_review;
    ranges_t confirmed;      /* during an adoption */
    uint32_t prefetch_limit; /* on prefetch, learnt from hand-backs; 0 for none */

    uint32_t passed, failures;
    int64_t parked_at; /* the first of those that are parked now */
    uint32_t streak;   /* failures since it last passed a task */
    uint32_t strikes;  /* the same, since its last trial */
    bool starts;       /* the last task that failed here had started */
    standing_t standing;
    char *unsuited; /* why it cannot have the job's software, in its own words; or NULL */
    int64_t aside_until;
    int64_t closed_until; /* it has given up a task to save it before it closes */
    unsigned times_aside;
    bool blamed;    /* ever, in this job */
    bool suspected; /* the job ended with all its failures here, and no success */
    Pb__Reason reason;
    uint32_t code;
};

typedef struct group {
    uint32_t owner;
    char *name;
    RB_ENTRY(group) entry;
    TAILQ_HEAD(group_members, job) members;
    uint32_t leased, speculative_attempts;
} group_t;

/* A task that may still wait for parents, or may have to again. It watches one at a time. */
typedef struct child {
    RB_ENTRY(child) by_task, by_watched;
    uint32_t task, watched, next, count;
    uint32_t parents[];
} child_t;

typedef struct mark {
    mark_row_t row;
    RB_ENTRY(mark) entry;
} mark_t;

/* A speculative copy of a running task. It is not stored: after a crash it is stale. */
typedef struct {
    uint32_t task, attempt, worker, session;
} speculative_attempt_t;

typedef struct {
    range_t tasks;
    uint32_t attempt;
    int64_t at;
} lost_attempts_t;

/* One copy for all the jobs that have the same options. */
typedef struct shared_options {
    RB_ENTRY(shared_options) entry;
    Pb__JobOptions *options;
    Pb__Needs needs; /* with cpus at least 1 */
    uint32_t jobs, size;
    uint8_t encoded[];
} shared_options_t;

typedef struct {
    uint32_t first, last, bytes;
} size_run_t;

typedef VECTOR(size_run_t) task_sizes_t;

/* What most jobs never have. */
typedef struct {
    TAILQ_ENTRY(job) in_group;

    ranges_t failed_or_cancelled, skipped, just_ended;
    ranges_t children;           /* the tasks with parents */
    uint32_t rows;               /* what job_row_t.extra_rows should be */
    VECTOR(uint64_t) dependants; /* in order of id */
    RB_HEAD(child_tasks, child) waiting_children;
    RB_HEAD(child_watches, child) watches;
    uint32_t gathered, doubted, recalled;
    size_t prerequisites_passed, dependants_ended;
    struct homes *homes; /* NULL until a task has large inputs */

    task_sizes_t large_items, large_inputs;
    VECTOR(override_row_t) overrides;
    VECTOR(note_row_t) notes;
    RB_HEAD(mark_tree, mark) marks;
    uint64_t note_bytes;

    uint64_t steps_in; /* the latest batch with early Assigns, and how many */
    uint32_t steps;

    uint32_t roomless_task; /* whose output the disk has no room for */
    int64_t roomless_until;
    attempt_keys_t damaged_files; /* sorted; the next retry runs their tasks again */

    struct job_held {
        RB_HEAD(held_tree, held) all;
        uint32_t uncopied, to_copy; /* streams; the job's end waits for those to copy */
        uint32_t hidden;            /* tasks */
        uint32_t changes;
        uint64_t latest_size; /* of a result that was held or has consumers; 0 if it was not held */
        int64_t deferred_until; /* its background copies */
        ranges_t freed;         /* tasks whose values no client will ask for */
        ranges_t shown;  /* tasks that a client was given while a held result could be lost */
        bytes_t parents; /* bit T: task T is another's parent */
    } held;

    struct client {
        LIST_ENTRY(job) entry;
        VECTOR(peer_t) peers; /* its program's open connections */
        int64_t heard_at;
        bool listed, ended;
    } client;

    struct job_reuse {
        ranges_t ready; /* blocked tasks that wait only to be looked up */
        ranges_t
            missed; /* those that the latest lookup found nothing for, until they are released */
        bool asking, outdated; /* a lookup is under way; its answer will not count */
        prerequisites_read_t prerequisites;
    } reuse;

    struct retry {
        bool checks; /* the results of the tasks that succeeded, too */
        uint32_t highest_attempt;
        ranges_t reopened;
    } retry;

    VECTOR(lost_attempts_t) lost; /* lately, so what has come of their output is worth keeping */

    VECTOR(speculative_attempt_t) speculative_attempts;
    RB_HEAD(checkpoint_tree, checkpoint) checkpoints;
    uint64_t save_size; /* of the latest that any of its tasks made */
    bool feasible;
    uint32_t port; /* of the latest start of tasks that run together */
    int64_t feasible_until, timeout_at;
} job_extras_t;

typedef struct {
    alarm_t alarm;
    job_t *job;
} job_alarm_t;

/* A manager may hold millions of these. */
struct job {
    job_row_t row;
    RB_ENTRY(job) by_id, by_rank, by_key, by_name;
    RB_ENTRY(job) by_unended_rank;
    struct queued_job *queued; /* the scheduler's, while the job is ready */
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
    RB_HEAD(job_worker_tree, job_worker) job_workers;
    LIST_HEAD(, job_worker) reviews;
    LIST_HEAD(, waiter) waiters;
    TAILQ_ENTRY(job) in_touched;
    job_alarm_t *alarm;
    uint64_t file_bytes;  /* in its folder */
    int64_t asked_at;     /* steady time, less the core's stalled_time */
    uint64_t recorded_in; /* its row is written once a batch, at this step */
    uint32_t recorded_at;
    uint32_t recent_weight;

    uint32_t owner;
    uint32_t outcome_records; /* since the manager started */
    uint32_t leased, requeued, running, blocked;
    uint32_t slots, extra; /* the most that its leases can take at once, and those beside */

    uint32_t highest_success; /* attempt, since the manager started */
    uint32_t samples, timed, pairs;
    float variance;   /* of its work, from `pairs` of tasks that ran in turn on one worker */
    float work, load; /* of a task at speed 1; 0 if unknown */
    int64_t task_time;

    bool has_items : 1, has_parents : 1;
    bool plain : 1; /* one slot a task and nothing else */
    bool ready : 1, touched : 1, retrying : 1;
    bool recheck_blocked : 1, reopen_skipped : 1, end_told : 1;
    bool alarm_due : 1;         /* its alarm has, since it was last settled */
    bool copying : 1;           /* its end waits only for copies of held results */
    bool has_raised_memory : 1; /* some task of it has had */
    bool
        lacks_files : 1; /* no result has any; known only of a job made since the manager started */
    bool has_ended_before : 1; /* and its workers may not have been told */
    bool awaits_claims : 1;    /* see tasks/early/claims.h */
    bool suspended : 1;        /* its program is silent */
};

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

static inline bool job_awaits_prerequisites(const job_t *job)
{
    return !job->row.released && wire_prerequisite_count(job->options) > 0;
}

static inline bool job_runs_together(const job_t *job)
{
    return job->options->together_min > 0;
}

static inline bool job_shares_by_weight(const job_t *job)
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

/* What each of these tasks takes. */
static inline uint64_t span_memory(const job_t *job, const span_row_t *span)
{
    return MAX(job->needs->memory, span->raised_memory * MIB);
}

static inline void span_next_attempt(span_row_t *span)
{
    span->attempt += 1 + span->speculated;
    span->speculated = false;
}

/* Those that could be handed out, now or after a back-off. */
static inline uint32_t job_backlog(const job_t *job)
{
    return job->row.total + 1 - job->row.cursor + job->requeued;
}

/* A task lost this often may be what kills its workers. */
#define SUSPECT_LOSSES 3
#define LOSSES_LIMIT 5
