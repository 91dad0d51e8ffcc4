#include "tests/sim/faults/scenario.h"

#include "jobmanager/core/state/held.h"
#include "jobmanager/core/state/indexes.h"
#include "tests/sim/cluster/snapshot.h"
#include "tests/sim/faults/graphs.h"

#include <stdio.h>
#include <stdlib.h>

/* Far beyond the longest that a worker is set aside, and every back-off. */
#define PATIENCE (2 * HOUR)
#define MESSAGES_LIMIT 200000 /* a hundred times what a seed needs */
#define EXECUTORS_EVERY 8
#define GRAPH_EVERY 4 /* seeds */

scenario_t scenario;

static char *const person_names[PEOPLE] = {"admin", "ann", "bob"};

plan_t *plan_named(const char *name)
{
    return &scenario.plans[name[1] - '0'];
}

plan_t *plan_of(const run_t *run)
{
    return plan_named(run->job->spec->argv[0]);
}

static void on_taken(core_t *core, const batch_t *batch)
{
    queue_check(core, batch);
    snapshot_on_taken(core, batch);
    if (scenario.graph && batch)
        graph_on_taken(batch);
}

static void on_written(const batch_t *batch)
{
    if (!scenario.graph)
        ledger_on_written(batch);
    snapshot_on_written(batch);
}

static void on_recovered(core_t *core)
{
    snapshot_on_recovered(core);
    restore_on_recovered(core);
}

static void manager_make(const char *pragmas)
{
    static const named_count_t seats[] = {{"seat", SEATS}}, shares[] = {{"ann", 3}},
                               user_slots[] = {{"*", SLOTS_MOST}};

    head = (head_t){
        .settings = {.name = "lab",
                     .worker_lease = ONE_OF(int64_t, 6 * SECOND, 20 * SECOND, 20 * SECOND),
                     .client_lease = 5 * MINUTE,
                     .keep_delivered = 7 * DAY},
        .watcher = {.recovered = on_recovered,
                    .scheduled = queue_check,
                    .taken = on_taken,
                    .written = on_written},
        .commit_time = chance_spread(100, 100 * MILLISECOND),
        .pragmas = one_in(3) ? "PRAGMA wal_autocheckpoint = 20" : NULL,
    };
    head.settings.resources = (named_counts_t){seats, COUNT_OF(seats)};
    head.settings.first_free_slot = one_in(3);
    if (scenario.features.priorities) {
        head.settings.user_priority = 2;
        head.settings.fair = one_in(2);
        head.settings.preemption = one_in(2);
        head.settings.shares = (named_counts_t){shares, COUNT_OF(shares)};
        head.settings.user_slots = (named_counts_t){user_slots, one_in(3)};
    }
    head.pragmas = pragmas ? pragmas : head.pragmas;
    head_start();
    scenario.people[0] = head_admin_key();
    for (int i = 1; i < PEOPLE; i++)
        scenario.people[i] = head_enrol(person_names[i], PB__ROLE__USER);
}

/* The first machine is always good and shared, so that every job can end. */
static void machine_make(machine_t *machine, int number, curve_key_t pool_key)
{
    host_t *host = &machine->host;

    machine->only_for = number > 0 && one_in(8) ? (int)chance_between(0, PEOPLE - 1) : -1;
    if (number > 0 && scenario.sick_machines && one_in(2))
        machine->health = (health_t)chance_between(HEALTH_CANNOT_START, HEALTH_NO_DIRECTORY);
    snprintf(host->port.name, sizeof host->port.name, "w%d", number + 1);
    host->port.key = machine->only_for < 0
                         ? pool_key
                         : head_enrol_own_worker(scenario.people[machine->only_for]);
    host->slots = (uint32_t)chance_spread(1, SLOTS_MOST);
    demands_equip(machine);
    host->workload = scenario.graph ? &graph_workload : &ledger_workload;
    host_start(host);
    host_set_pace(host, ONE_OF(double, 0.5, 1, 1, 4));
}

static void scenario_make(bool graph, bool executors, const char *pragmas)
{
    scenario = (scenario_t){.graph = graph, .results_vary = graph && !one_in(3)};
    scenario.regime = ONE_OF(regime_t, REGIME_CALM, REGIME_MANAGER, REGIME_MANAGER, REGIME_ANYTHING,
                             REGIME_ANYTHING, REGIME_ANYTHING, REGIME_ANYTHING, REGIME_ANYTHING);
    scenario.regime = graph && one_in(2) ? REGIME_ANYTHING : scenario.regime;
    scenario.span =
        chance_spread(graph ? 5 * SECOND : 200 * MILLISECOND, graph ? 5 * MINUTE : MINUTE);
    if (!graph && !one_in(4))
        scenario.features =
            (features_t){one_in(3), one_in(3), one_in(4), one_in(3), one_in(4), one_in(4),
                         one_in(4), one_in(4), one_in(3), one_in(4), one_in(4), one_in(4)};
    scenario.sick_machines = !graph && one_in(3);
    scenario.machine_count = (int)chance_spread(1, MACHINES_LIMIT);
    scenario.plan_count = (int)chance_spread(1, PLANS_LIMIT);
    weather = (weather_t){.latency = chance_spread(20, 20 * MILLISECOND)};
    trace("regime %d for %.3f s", scenario.regime, (double)scenario.span / SECOND);
    restore_plan();
    manager_make(pragmas);

    curve_key_t pool_key = head_enrol("pool", PB__ROLE__WORKER);

    for (int i = 0; i < scenario.machine_count; i++)
        machine_make(&scenario.machines[i], i, pool_key);
    for (int i = 0; i < scenario.plan_count; i++)
        (executors ? executor_plan_make
         : graph   ? graph_plan_make
                   : plan_make)(&scenario.plans[i], i);
    mishaps_start();
}

static const plan_t *plan_unfinished(void)
{
    for (int i = 0; i < scenario.plan_count; i++)
        if (!scenario.plans[i].done)
            return &scenario.plans[i];
    return NULL;
}

static const host_t *host_unsettled(void)
{
    for (int i = 0; i < scenario.machine_count; i++) {
        const host_t *host = &scenario.machines[i].host;
        worker_status_t status = host->core ? worker_core_status(host->core) : (worker_status_t){0};

        if (!status.welcomed || status.busy || status.queued || status.storing ||
            status.unacknowledged || (status.held && head.core->job_count == 0))
            return host;
    }
    return NULL;
}

static bool all_has_ended(void)
{
    return !plan_unfinished() && mishaps_are_over() && head.core && !head.batch &&
           !host_unsettled();
}

static bool run_is_over(void)
{
    return all_has_ended() || head.messages > MESSAGES_LIMIT;
}

static void unended_trace(void)
{
    job_t *job;
    span_t *span;

    RB_FOREACH (job, job_ids, &head.core->jobs) {
        RB_FOREACH (span, span_tree, &job->spans)
            trace("tasks %lu.%u to %u are in state %d, on attempt %u", job->row.id, span->row.first,
                  span->row.last, span->row.state, span->row.attempt);
        for (const held_t *held = held_from(job, 1); held; held = held_next(held))
            trace("stream %d of task %lu.%u is in state %d, with worker %u and order %d",
                  held->row.stream, job->row.id, held->row.task, held->row.state, held->row.worker,
                  held->ordered);
    }
}

static void run_to_end(void)
{
    if (agenda_run(run_is_over, agenda_now() + PATIENCE) && all_has_ended())
        return;
    if (head.core)
        unended_trace();
    expect(!plan_unfinished(), "progress: job %lu (%s) never ends", plan_unfinished()->id,
           plan_unfinished()->options.name);
    expect(!host_unsettled(), "progress: %s never comes to rest", host_unsettled()->port.name);
    trace_failure("progress: the manager never comes to rest");
}

static void scenario_clear(tally_t *tally)
{
    mishaps_stop();
    for (int i = 0; i < scenario.machine_count; i++)
        host_stop(&scenario.machines[i].host);
    for (int i = 0; i < scenario.plan_count; i++) {
        caller_close(&scenario.plans[i].caller);
        free(scenario.plans[i].tasks);
        free(scenario.plans[i].unfetched.at);
        arena_clear(&scenario.plans[i].arena);
        tally->tasks += scenario.plans[i].total;
    }
    programs_clear();
    members_clear();
    executors_clear();
    graph_runs_clear();
    tally->starts += ledger_clear() + graph_ledger_clear();
    tally->messages += head.messages;
    tally->early_messages += head.early_messages;
    tally->commits += head.commits;
    tally->crashes += head.crashes;
    head_stop();
    snapshot_clear();
    network_clear();
    agenda_rewind();
}

static void jobs_end_check(void)
{
    queue_check_empty(head.core);
    files_check_removal();

    /* All that the clients were told must still be so after a last power cut. */
    head_crash(true, MILLISECOND);
    for (int i = 0; i < scenario.plan_count; i++)
        client_audit(&scenario.plans[i]);
    run_to_end();
}

/* An ended job needs no worker. Once the jobs are destroyed, no worker may hold anything. */
static void graph_end_check(void)
{
    if (one_in(2))
        head_crash(true, MILLISECOND);
    for (int i = 0; scenario.regime == REGIME_ANYTHING && i < scenario.machine_count; i++)
        if (one_in(2))
            host_crash(&scenario.machines[i].host, MILLISECOND);
    for (int i = 0; i < scenario.plan_count; i++)
        graph_audit(&scenario.plans[i]);
    run_to_end();
    for (int i = scenario.plan_count; i-- > 0;) {
        graph_destroy(&scenario.plans[i]);
        run_to_end();
    }
    queue_check_empty(head.core);
}

void scenario_run(uint64_t seed, const char *pragmas, tally_t *tally)
{
    chance_seed(seed);
    scenario_make(seed % GRAPH_EVERY == 0 || seed % EXECUTORS_EVERY == 1,
                  seed % EXECUTORS_EVERY == 1, pragmas);
    run_to_end();
    (scenario.graph ? graph_end_check : jobs_end_check)();
    scenario_clear(tally);
}
