/* All that the core knows. The scheduler keeps its own state apart, in schedule/private.h. */
#pragma once

#include "jobmanager/core/state/disk_state.h"
#include "jobmanager/core/state/recent.h"
#include "jobmanager/core/state/wakeups.h"

#include <stddef.h>

#define ORDER(a, b) (((a) > (b)) - ((a) < (b)))
#define CONTAINER_OF(pointer, type, member) ((type *)((char *)(pointer)-offsetof(type, member)))

/* What a user stores on the manager. */
typedef struct {
    uint64_t rows, files, limit; /* a limit of 0 is none */
    int64_t refused_until;       /* a result of theirs waits for room */
    uint64_t refused_job;
    bool full; /* so their jobs start no tasks */
} user_disk_t;

struct user {
    user_row_t row;
    usage_row_t usage, usage_now; /* as stored, and as it is now */
    uint32_t task_key_salt;       /* 0 until its tasks have a key */
    uint32_t weight, slot_limit;
    user_disk_t disk;
    uint64_t cpus;
    uint32_t speculative_attempts;
    double charge; /* what the tasks that it holds are expected to add to its use */
    RB_ENTRY(user) by_name;
    LIST_HEAD(, known_key) keys;
    uint32_t key_count;
};

typedef struct known_key {
    key_row_t row;
    RB_ENTRY(known_key) entry;
    LIST_ENTRY(known_key) of_user;
    const worker_t *worker; /* the last to use it */
} known_key_t;

typedef struct kind {
    kind_row_t row;
    RB_ENTRY(kind) entry;
} kind_t;

typedef struct {
    uint64_t job, batch;
    uint32_t worker;
} ending_t;

struct core {
    core_settings_t settings;
    moment_t now;
    cluster_row_t cluster;
    disk_t disk;
    uint64_t disk_free;
    int64_t backup_at, quotas_review_at;
    int64_t commit_time, started_at, active_at;
    uint64_t run;         /* tells this start from others */
    int64_t stalled_time; /* in all, for which it was frozen or could take no request */
    arena_t status_arena, reply_arena;
    Pb__NodeStatus *status;

    batch_t *batch;
    uint64_t batch_serial, committed_serial;
    VECTOR(outgoing_t *) early; /* that have yet to be taken */
    size_t early_taken;
    VECTOR(ending_t) endings; /* see tasks/early/endings.h */
    recent_t recent;
    RB_HEAD(alarm_tree, alarm) alarms;
    uint64_t alarm_serial;
    size_t waiter_bytes;

    VECTOR(user_t *) users; /* by id, from 1 */
    RB_HEAD(user_names, user) user_names;
    RB_HEAD(key_tree, known_key) keys;
    bytes_t revocations;
    bool confirming_keys;
    alarm_t confirmation, forgetting, waking;

    RB_HEAD(job_ids, job) jobs;
    RB_HEAD(job_ranks, job) queue;
    RB_HEAD(unended_ranks, job) unended_queue;
    RB_HEAD(job_keys, job) job_keys;
    RB_HEAD(job_names, job) job_names;
    RB_HEAD(options_tree, shared_options) options;
    RB_HEAD(group_tree, group) groups;
    RB_HEAD(kind_tree, kind) kinds;
    counts_t counts;
    arena_t settings_arena;
    alarm_t flush;
    TAILQ_HEAD(, job) touched;
    LIST_HEAD(, job) client_jobs;
    uint32_t job_count, unended_jobs, ready_jobs, kind_count;

    VECTOR(worker_t *) workers; /* by id, from 1 */
    RB_HEAD(worker_names, worker) worker_names;
    RB_HEAD(worker_peers, worker) worker_peers;
    uint32_t connected, connected_slots, running, recalled;
    uint64_t leased;
    VECTOR(worker_t *) unsaved_speeds;

    struct {
        bool are_awaited, hold_all;
        VECTOR(uint64_t) jobs;
        alarm_t patience;
        uint64_t ended_in; /* the batch that holds the new epoch */
    } claims;

    struct sources *sources;
    struct {
        TAILQ_HEAD(, held) at_workers; /* and not yet copied; oldest first */
        uint32_t uncopied;
        alarm_t review;
        int64_t reviewed_at, discard_at;
    } held;

    struct scheduler *scheduler;
    VECTOR(wakeup_t) wakeups; /* that it has yet to read */
};

static inline bool core_starts_tasks(const core_t *core)
{
    return !core->cluster.paused && core->disk == DISK_FINE && !core->claims.hold_all;
}
