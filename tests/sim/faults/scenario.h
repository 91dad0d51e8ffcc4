/* What a seed decides: the machines, the jobs, what their tasks do, and what goes wrong. */
#pragma once

#include "tests/sim/cluster/caller.h"
#include "tests/sim/cluster/chance.h"
#include "tests/sim/cluster/head.h"
#include "tests/sim/cluster/host.h"
#include "tests/sim/cluster/trace.h"

#define MACHINES_LIMIT 6
#define PLANS_LIMIT 6
#define SEATS 3      /* of the whole cluster */
#define SLOTS_MOST 6 /* of a machine, and the least that a limit on a user or group allows */
#define PEOPLE 3     /* the first is the admin */

/* The fewer the kinds of fault, the more can be promised. */
typedef enum {
    REGIME_CALM,
    REGIME_MANAGER, /* only the manager crashes, fills its disk or has its clock stepped */
    REGIME_ANYTHING,
} regime_t;

typedef enum {
    HEALTH_GOOD,
    HEALTH_CANNOT_START,
    HEALTH_FAILS_ALL,
    HEALTH_NO_DIRECTORY,
} health_t;

typedef struct {
    host_t host;
    health_t health;
    uint64_t memory;
    uint32_t cards, dongles;
    int only_for; /* the person whose own it is, or -1 */
    event_t owner_leaves;
} machine_t;

typedef enum {
    NATURE_GOOD,
    NATURE_FLAKY, /* fails on its first run */
    NATURE_FAILS,
    NATURE_CANNOT_START,
    NATURE_FATAL, /* takes its machine down */
} nature_t;

/* The truth about a task, and what its client has been told. */
typedef struct {
    nature_t nature;
    uint32_t starts, failures, stops;
    bool passed;
    uint32_t latest_started, latest_assigned; /* attempts */
    bool cancel_asked;
    bool seen;
    outcome_t result; /* without its streams */
    uint64_t output;
} fact_t;

typedef enum {
    FEED_RANGE,
    FEED_ITEMS,
    FEED_OPEN,
    FEED_STAGED,
} feed_t;

typedef enum {
    LINK_AFTER,
    LINK_EACH,
    LINK_END,
} link_t;

/* One job, and the client that sees it through. */
typedef struct plan {
    int number, person;
    feed_t feed;
    bool function, hold, abandoned;
    bool copied; /* one task is sent, and the manager makes copies that run together */
    bool has_parents, has_dependants;
    const struct plan *upstream;
    link_t link;
    Pb__JobOptions options;
    arena_t arena;
    uint32_t total;
    int64_t task_time;
    fact_t *tasks; /* from 1 */

    /* What the client has asked for, whether or not it arrived. */
    bool released, sealed, cancel_asked, destroy_asked;
    uint32_t retries_asked;

    uint64_t id;
    uint32_t setbacks;
    caller_t caller;
    event_t next;
    unsigned whims;
    uint32_t sent, acknowledged;
    struct {
        uint32_t steps, sequence, sent, acknowledged, received, mark;
    } mail;
    bool met_all_workers; /* they had joined when it was submitted */
    bool held, complete, ended, gone, done;
} plan_t;

/* A seed uses only some of these, so that none hides the faults of another. */
typedef struct {
    bool demands, priorities, groups, dependencies, together, speculation, mail;
    bool small_jobs; /* of one user, at once, and mostly short: prefetched on each other's word */
} features_t;

typedef struct {
    regime_t regime;
    features_t features;
    int64_t span; /* faults stop after this long */
    bool faults_over, moves_asked, sick_machines;
    curve_key_t people[PEOPLE];
    machine_t machines[MACHINES_LIMIT];
    plan_t plans[PLANS_LIMIT];
    int machine_count, plan_count;
} scenario_t;

extern scenario_t scenario;

typedef struct {
    uint64_t tasks, starts, messages, commits, crashes;
} tally_t;

/* Returns only if every check held. */
void scenario_run(uint64_t seed, const char *pragmas, tally_t *tally);

plan_t *plan_named(const char *name);
plan_t *plan_of(const run_t *run);

/* plans.c */
void plan_make(plan_t *plan, int number);

/* demands.c */
void demands_equip(machine_t *machine);
void demands_draw(plan_t *plan, const machine_t *fitting);
void demands_check(const run_t *started);

/* dependencies.c */
void dependencies_draw(plan_t *plan);
void dependencies_name(plan_t *plan);
Pb__Parents *dependencies_list(const plan_t *plan, uint32_t first, arena_t *arena);
void dependencies_start_check(const run_t *run);
bool dependencies_allow_skip(const plan_t *plan, uint32_t task);

/* mail.c */
void mail_step(plan_t *plan);

/* client.c */
void client_start(plan_t *plan);
void client_pause(plan_t *plan);
void client_audit(plan_t *plan);

/* mishaps.c */
void mishaps_start(void);
bool mishaps_are_over(void);
void mishaps_stop(void);

/* ledger.c */
extern const workload_t ledger_workload;
size_t ledger_item(const plan_t *plan, uint32_t task, uint8_t item[8]);
bool workers_are_reliable(void);
bool job_may_stop(const plan_t *plan);
bool ledger_is_success_of(uint64_t output, const fact_t *fact);
void ledger_on_written(const batch_t *batch);
void ledger_on_results(plan_t *plan, const Pb__Results *results);
void ledger_on_end(const plan_t *plan, const Pb__JobInfo *info);
uint64_t ledger_clear(void); /* returns the number of starts */

/* queue_checks.c */
void queue_check(core_t *core, const batch_t *batch);
void queue_check_empty(core_t *core);
