/* The core's state, how records change it, and how its objects are found. */
#pragma once

#include "jobmanager/core/worker.h"

#include <stddef.h>

#define ORDER(a, b) (((a) > (b)) - ((a) < (b)))
#define CONTAINER_OF(pointer, type, member) ((type *)((char *)(pointer)-offsetof(type, member)))

struct user {
    user_row_t row;
    usage_row_t usage, tally; /* as stored, and as it is now */
    uint32_t task_key_salt;   /* 0 until its tasks have a key */
    uint32_t weight, slot_limit;
    uint64_t cpus;
    double charge; /* what the tasks that it holds are expected to add to its use */
    struct own_ready_queues ready_queues;
    TAILQ_ENTRY(user) in_active;
    uint64_t passed_over;
    RB_ENTRY(user) by_name;
    LIST_HEAD(, known_key) keys;
    uint32_t key_count;
};

typedef struct known_key {
    key_row_t row;
    RB_ENTRY(known_key) entry;
    LIST_ENTRY(known_key) of_user;
} known_key_t;

typedef struct kind {
    kind_row_t row;
    RB_ENTRY(kind) entry;
} kind_t;

typedef struct {
    worker_t *worker;
    double pace;
} ranked_t;

struct core {
    core_settings_t settings;
    moment_t now;
    cluster_row_t cluster;
    disk_t disk;
    uint64_t disk_free;
    int64_t commit_time, started_at, active_at;
    int64_t deaf_time; /* in all, for which it was frozen or could take no request */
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
    bytes_t revocations;
    bool doubting;
    alarm_t confirmation;

    RB_HEAD(job_ids, job) jobs;
    RB_HEAD(job_ranks, job) queue;
    RB_HEAD(job_keys, job) job_keys;
    RB_HEAD(job_names, job) job_names;
    RB_HEAD(options_tree, shared_options) options;
    RB_HEAD(ready_queue_shapes, ready_queue) ready_queue_shapes;
    RB_HEAD(ready_queue_turns, ready_queue) ready_queues; /* by the turn of their first jobs */
    LIST_HEAD(, ready_queue) offered;                     /* may have a task for an idle worker */
    RB_HEAD(apart_jobs, job) apart; /* ready, and slotless or running together */
    TAILQ_HEAD(, user) active_users;
    uint32_t active_count, recalled, kind_count;
    uint64_t queue_scan_serial;
    RB_HEAD(group_tree, group) groups;
    RB_HEAD(kind_tree, kind) kinds;
    counts_t counts;
    arena_t settings_arena;
    alarm_t flush, preemption;
    VECTOR(ranked_t) ranked; /* fastest first; of a large cluster, a sample */
    double ranked_weight;    /* how many workers each stands for */
    double load_per_slot;    /* from outside, over the cluster */
    double capacity;         /* slots, times their pace */
    int64_t ranked_at, ranked_until;
    TAILQ_HEAD(, job) touched;
    LIST_HEAD(, job) client_jobs;
    uint32_t job_count, unended_jobs;
    bool offer; /* every ready queue is to be offered */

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
RB_PROTOTYPE(job_worker_tree, job_worker, in_job, )
RB_PROTOTYPE(job_ids, job, by_id, )
RB_PROTOTYPE(job_ranks, job, by_rank, )
RB_PROTOTYPE(job_keys, job, by_key, )
RB_PROTOTYPE(job_names, job, by_name, )
RB_PROTOTYPE(ready_queue_jobs, job, in_ready_queue, )
RB_PROTOTYPE(apart_jobs, job, in_apart, )
RB_PROTOTYPE(dividing_jobs, job, in_dividing, )
RB_PROTOTYPE(ready_queue_turns, ready_queue, in_turn, )
RB_PROTOTYPE(own_ready_queues, ready_queue, in_own_turn, )
RB_PROTOTYPE(open_ready_queues, ready_queue, in_queue_scan, )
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
job_worker_t *job_worker_get(job_t *job, worker_t *worker);
void job_worker_free(job_worker_t *job_worker);
void job_worker_review_later(job_worker_t *job_worker);
void job_touch(core_t *core, job_t *job);
void job_changed(core_t *core, job_t *job);

/* apply_extras.c: what most jobs never have */
void apply_extra(core_t *core, const record_t *record);
job_extras_t *job_extras(job_t *job);
void job_extras_link(core_t *core, job_t *job);
void job_extras_free(core_t *core, job_t *job);
void client_forget(job_t *job);
void node_add(job_t *job, uint32_t task, const uint32_t *parents, uint32_t count);
void node_free(job_t *job, node_t *node);
size_t note_index_after(const job_t *job, uint32_t number);

/* widths.c: tasks are noted in rising order, and narrow ones count as nothing */
void widths_note_items(job_t *job, range_t tasks, uint32_t bytes);
void widths_note_inputs(job_t *job, uint32_t task, uint32_t bytes);
uint64_t widths_bytes(const job_t *job, range_t tasks);
uint32_t widths_fit(const job_t *job, uint32_t first, uint32_t most,
                    uint64_t bytes); /* or else 1 */

/* options.c */
void job_options_take(core_t *core, job_t *job, const Pb__JobOptions *options);
void job_options_release(core_t *core, job_t *job);

/* ready queues.c */
int job_turn_order(const job_t *a, const job_t *b);
void job_set_ready(core_t *core, job_t *job, bool ready);
job_t *job_first_ready(core_t *core);
ready_queue_t *ready_queue_of(core_t *core, job_t *job); /* of a ready one */
void ready_queue_set_offered(core_t *core, ready_queue_t *ready_queue, bool offered);
void job_offer(core_t *core, job_t *job); /* it may now have a task for an idle worker */

/* booking.c */
double job_task_charge(const job_t *job); /* what one that is held adds to its user's score */
void booking_change(core_t *core, job_worker_t *job_worker, const span_row_t *lease, int sign);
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
worker_t *worker_named(core_t *core, const char *name, uint32_t scope);
worker_t *worker_at(core_t *core, peer_t peer);
job_worker_t *job_worker_find(job_t *job, worker_t *worker);
span_t *span_from(job_t *job, uint32_t task); /* the one that holds it, or else the next */
span_t *span_holding(job_t *job, uint32_t task);
void worker_list_set(core_t *core, worker_list_t list, worker_t *worker, bool member);
void job_alarm_free(core_t *core, job_t *job);
