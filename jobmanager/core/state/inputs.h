/* What the core is given: its settings, the time, and who sent a message. */
#pragma once

#include "common/net/sender.h"
#include "jobmanager/core/state/batch.h"

typedef struct core core_t;

/* "*" stands for every user who is not named. */
typedef struct {
    const char *name;
    uint64_t count;
} named_count_t;

typedef struct {
    const named_count_t *at;
    size_t count;
} named_counts_t;

typedef struct {
    const char *name;
    bool personal;
    int64_t worker_lease, client_lease, keep_silent, keep_delivered;
    bool wakes_workers;
    int64_t keep_workers; /* listed, once they are gone; 0 for ever */
    int64_t keep;         /* an ended job; 0 for ever */
    uint64_t disk_low;    /* free bytes under which a worker's disk is an event */
    bool hears_events;    /* the admin has a command for them */
    curve_key_t secret;   /* from which tasks' keys and tickets are derived */

    bool fair, preemption;
    bool through_manager;    /* workers do not fetch from each other */
    bool first_free_slot;    /* place without regard to what was learnt */
    int64_t usage_half_life; /* 0 for a day */
    int32_t user_priority;   /* the highest that a user who is no admin may ask for, under FIFO */
    named_counts_t shares, user_slots, user_disk, resources;
} core_settings_t;

typedef struct {
    int64_t steady, wall;
} moment_t;

/* One job's files. Those that several of its owner's folders share are `charged` to one. */
typedef struct {
    job_folder_t folder;
    uint64_t bytes, charged;
} folder_use_t;

/* Where a tunnel leads, which the caller keeps for the core. */
typedef struct {
    curve_key_t client;
    uint64_t job;
    uint32_t task, attempt, worker;
    bool is_answered; /* by that worker, so it stays there */

    /* Of the latest message, until the next call into the core. */
    bool from_worker;
    peer_t worker_peer; /* its session's */
    const char *worker_name, *user_name;
} tunnel_route_t;
