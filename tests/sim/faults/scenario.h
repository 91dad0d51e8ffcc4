/* What a seed decides: the machines, the jobs, what their tasks do, and what goes wrong. */
#pragma once

#include "tests/sim/cluster/caller.h"
#include "tests/sim/cluster/chance.h"
#include "tests/sim/cluster/head.h"
#include "tests/sim/cluster/host.h"
#include "tests/sim/cluster/trace.h"

#define MACHINES_LIMIT 6
#define PLANS_LIMIT 6
#define PEOPLE 3 /* the first is the admin */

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
    uint32_t starts, failures;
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

/* One job, and the client that sees it through. */
typedef struct {
    int number, person;
    feed_t feed;
    bool function, hold, abandoned;
    Pb__JobOptions options;
    uint32_t total;
    int64_t task_time;
    fact_t *tasks; /* from 1 */

    /* What the client has asked for, whether or not it arrived. */
    bool released, sealed, cancel_asked, destroy_asked;
    uint32_t retries_asked;

    uint64_t id;
    uint32_t running;
    caller_t caller;
    event_t next;
    unsigned whims;
    uint32_t sent, acknowledged;
    bool met_all_workers; /* they had joined when it was submitted */
    bool held, complete, ended, gone, done;
} plan_t;

typedef struct {
    regime_t regime;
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

/* client.c */
void client_start(plan_t *plan);
void client_audit(plan_t *plan);

/* mishaps.c */
void mishaps_start(void);
bool mishaps_are_over(void);
void mishaps_stop(void);

/* ledger.c */
extern const workload_t ledger_workload;
size_t ledger_item(const plan_t *plan, uint32_t task, uint8_t item[8]);
void ledger_on_written(const batch_t *batch);
void ledger_on_results(plan_t *plan, const Pb__Results *results);
void ledger_on_end(const plan_t *plan, const Pb__JobInfo *info);
uint64_t ledger_clear(void); /* returns the number of starts */

/* queue_checks.c */
void queue_check(core_t *core, const batch_t *batch);
void queue_check_empty(core_t *core);
