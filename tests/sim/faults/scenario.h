/* What a seed decides: the machines, the jobs, what their tasks do, and what goes wrong. */
#pragma once

#include "tests/sim/cluster/caller.h"
#include "tests/sim/cluster/chance.h"
#include "tests/sim/cluster/head.h"
#include "tests/sim/cluster/host.h"
#include "tests/sim/cluster/trace.h"

#define MACHINES_LIMIT 6
#define PLANS_LIMIT 6
#define PARENTS_LIMIT 3
#define SOURCES_LIMIT (PARENTS_LIMIT + 1)
#define SEATS 3      /* of the whole cluster */
#define SLOTS_MOST 6 /* of a machine, and the least that a limit on a user or group allows */
#define LOSSES_ALLOWED 5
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
    bool used; /* a dependant got its value */
    uint64_t used_output;

    /* In a graph. */
    bool varies;    /* its result, from run to run */
    uint32_t large; /* bit S: stream S is stored */

    /* In a fed job, of the item with this number. */
    bool item_sent;
    uint32_t item_place;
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
    LINK_ONE, /* for one task */
} link_t;

/* One job, and the client that sees it through. */
typedef struct plan {
    int number, person;
    feed_t feed;
    bool function, hold, abandoned;
    bool copied; /* one task is sent, and the manager makes copies that run together */
    bool has_parents, has_dependants;
    struct plan *upstream, *feeder, *fed;
    link_t link;
    uint32_t upstream_task;
    Pb__JobOptions options;
    arena_t arena;
    uint32_t total;
    int64_t task_time;
    fact_t *tasks; /* from 1 */

    /* What the client has asked for, whether or not it arrived. */
    bool released, sealed, cancel_asked, destroy_asked;
    uint32_t retries_asked;

    uint64_t id;
    uint32_t unsuccessful_attempts;
    caller_t caller;
    event_t next;
    unsigned whims;
    uint32_t sent, acknowledged, fetched;
    struct {
        uint32_t steps, sequence, sent, acknowledged, received, mark;
    } mail;
    bool met_all_workers; /* they had joined when it was submitted */
    bool held, complete, ended, succeeded, gone, done, audited;
    bool superseded; /* by a restore, so that little of the above still holds */

    /* In a graph. */
    bool frees, reads_lazily, read_waits;
    VECTOR(Pb__FileRef) unfetched;
} plan_t;

/* A task whose result another one reads. */
typedef struct {
    plan_t *plan;
    uint32_t task;
} source_t;

/* A seed uses only some of these, so that none hides the faults of another. */
typedef struct {
    bool demands, priorities, groups, dependencies, together, speculation, mail;
    bool small_jobs; /* of one user, at once, and mostly short */
    bool files, requests, feeds, restore;
} features_t;

typedef struct {
    regime_t regime;
    features_t features;
    int64_t span;             /* faults stop after this long */
    bool graph, results_vary; /* see graphs.h */
    bool faults_over, moves_asked, sick_machines;
    curve_key_t people[PEOPLE];
    machine_t machines[MACHINES_LIMIT];
    plan_t plans[PLANS_LIMIT];
    int machine_count, plan_count;
    int first_late; /* the plans from this one on begin after `restore_at` */
    int64_t restore_at;
} scenario_t;

extern scenario_t scenario;

typedef struct {
    uint64_t tasks, starts, messages, early_messages, commits, crashes;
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
bool dependencies_may_lack(const plan_t *plan, uint32_t upstream_task);
void dependencies_start_check(const run_t *run);
bool dependencies_allow_skip(const plan_t *plan, uint32_t task);
uint32_t dependencies_sources(plan_t *plan, uint32_t task, source_t sources[SOURCES_LIMIT]);
void dependencies_value_check(source_t source, uint64_t value);
void dependencies_end_check(const plan_t *plan, const Pb__JobInfo *info);

/* feeds.c */
void feeds_draw(plan_t *plan);
bool feeds_append(plan_t *feeder, uint32_t task, uint32_t sequence, caller_t *caller,
                  reply_handler_t *on_reply); /* false if that task has no more to add */
void feeds_item_check(plan_t *plan, const run_t *run);
void feeds_end_check(const plan_t *plan, const Pb__JobInfo *info);

/* files.c; sets of streams are bits */
job_key_t plan_key(const plan_t *plan);
uint64_t files_blob(const plan_t *plan);
uint32_t files_draw(void);
uint32_t files_named(const outcome_t *outcome);
void files_attach(plan_t *plan, reply_handler_t *on_reply);
bool files_fetch(plan_t *plan); /* false if none is left */
void files_check_removal(void);

/* programs.c */
void programs_on_start(const run_t *run);
bool programs_let_end(run_t *run);
void programs_on_end(const run_t *run);
void programs_probe(void); /* after anything that shows an attempt to be over */
void programs_clear(void);

/* members.c */
void members_on_start(const run_t *run);
bool members_let_end(const run_t *run);
void members_clear(void);

/* restore.c */
void restore_plan(void);
void restore_on_recovered(core_t *core);

/* mail.c */
void mail_step(plan_t *plan);

/* client.c */
void client_start(plan_t *plan);
void client_pause(plan_t *plan);
void client_audit(plan_t *plan);
Pb__Control *client_control(plan_t *plan, Pb__Control__Action action);
Pb__ReadResults *client_read(plan_t *plan, uint32_t first, int64_t wait);
void client_describe(plan_t *plan, reply_handler_t *on_reply);

/* mishaps.c */
void mishaps_start(void);
int64_t mishaps_outage(void);
void mishaps_on_restore(void);
bool mishaps_are_over(void);
void mishaps_stop(void);

/* ledger.c */
extern const workload_t ledger_workload;
size_t ledger_item(const plan_t *plan, uint32_t task, uint8_t item[8]);
bool workers_are_reliable(void);
bool job_may_stop_itself(const plan_t *plan);
bool job_may_stop(const plan_t *plan);
bool ledger_is_success_of(uint64_t output, const fact_t *fact);
uint32_t ledger_stored(uint64_t output);
uint64_t ledger_output(const outcome_t *outcome);
void ledger_on_refused(uint64_t output, uint64_t crashes);
void ledger_on_backup(void);
void ledger_restored_check(const plan_t *plan, const outcome_t *outcome);
void ledger_on_written(const batch_t *batch);
void ledger_on_results(plan_t *plan, const Pb__Results *results);
void ledger_on_end(const plan_t *plan, const Pb__JobInfo *info);
uint64_t ledger_clear(void); /* returns the number of starts */

/* queue_checks.c */
void queue_check(core_t *core, const batch_t *batch);
void queue_check_empty(core_t *core);
