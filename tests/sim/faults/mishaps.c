/* What goes wrong, and what the admin and the desktops' owners do, until the faults stop. */
#include "tests/sim/cluster/held_files.h"
#include "tests/sim/faults/scenario.h"

static struct {
    event_t next, end, disk_freed;
    caller_t admin;
    int64_t mean_gap;
    bool paused, drained[MACHINES_LIMIT];
} mishaps;

static machine_t *machine_any(void)
{
    return &scenario.machines[chance_between(0, scenario.machine_count - 1)];
}

static port_t *port_any(void)
{
    return one_in(3) ? &scenario.plans[chance_between(0, scenario.plan_count - 1)].caller.port
                     : &machine_any()->host.port;
}

int64_t mishaps_outage(void)
{
    return one_in(3) ? chance_between(5 * SECOND, 45 * SECOND) : chance_spread(100, 5 * SECOND);
}

static void manager_crash(void)
{
    head_crash(one_in(2), mishaps_outage());
}

static void manager_plan_crash(void)
{
    head.planned.point = (crash_point_t)chance_between(CRASH_BEFORE_COMMIT, CRASH_AFTER_REPLY);
    head.planned.commits_before = (unsigned)chance_spread(1, 16) - 1;
    head.planned.power_cut = one_in(2);
    head.planned.downtime = mishaps_outage();
}

static void clock_step(void)
{
    int64_t step = chance_spread(MILLISECOND, 2 * HOUR);

    head.wall_offset += one_in(2) ? step : -step;
    trace("the manager's clock is now off by %ld s", head.wall_offset / SECOND);
}

static void on_disk_freed(void *unused)
{
    (void)unused;
    head_set_disk_full(false);
}

static void disk_fill(void)
{
    trace("the manager's disk is full");
    head_set_disk_full(true);
    event_after(&mishaps.disk_freed, mishaps_outage(), on_disk_freed, NULL);
}

static void worker_crash(void)
{
    host_crash(&machine_any()->host, mishaps_outage());
}

static void held_file_lose(void)
{
    held_files_lose_one(&machine_any()->host);
}

static void connection_reset(void)
{
    port_break(port_any());
}

static void partition(void)
{
    port_t *port = port_any();
    int64_t how_long = mishaps_outage();

    trace("%s is cut off for %.3f s", port->name, (double)how_long / SECOND);
    port_partition(port, how_long);
}

static void on_owner_leaves(void *subject)
{
    host_t *host = subject;

    if (!host->core)
        return;
    worker_core_suspend(host->core, false);
    worker_core_pause(host->core, NULL);
    host_pump(host);
}

static void owner_returns(void)
{
    machine_t *machine = machine_any();
    host_t *host = &machine->host;

    if (!host->core)
        return;
    trace("the owner of %s is back", host->port.name);
    worker_core_pause(host->core, "its owner is at it");
    if (one_in(2))
        worker_core_suspend(host->core, true);
    if (one_in(2))
        worker_core_evict(host->core);
    host_pump(host);
    event_after(&machine->owner_leaves, mishaps_outage(), on_owner_leaves, host);
}

static void worker_shut_down(void)
{
    host_t *host = &machine_any()->host;

    if (!host->core)
        return;
    trace("%s is told to stop", host->port.name);
    worker_core_leave(host->core);
    host_pump(host);
}

static void admin_undo(void *unused, const Pb__Message *reply);

static void admin_pause(bool paused)
{
    Pb__QueueControl *control =
        caller_ask(&mishaps.admin, PB__MESSAGE__BODY_QUEUE_CONTROL, admin_undo);

    control->paused = mishaps.paused = paused;
}

static void admin_control(machine_t *machine, Pb__WorkerControl__Action action)
{
    Pb__WorkerControl *control =
        caller_ask(&mishaps.admin, PB__MESSAGE__BODY_WORKER_CONTROL, admin_undo);

    control->name = machine->host.port.name;
    control->action = action;
    control->now = one_in(2);
    if (action <= PB__WORKER_CONTROL__ACTION__RESUME)
        mishaps.drained[machine - scenario.machines] = action == PB__WORKER_CONTROL__ACTION__DRAIN;
}

static void admin_undo(void *unused, const Pb__Message *reply)
{
    (void)unused, (void)reply;
    if (scenario.faults_over && mishaps.paused)
        admin_pause(false);
    for (int i = 0; i < scenario.machine_count; i++)
        if (scenario.faults_over && !mishaps.admin.request && mishaps.drained[i])
            admin_control(&scenario.machines[i], PB__WORKER_CONTROL__ACTION__RESUME);
}

static void admin_meddle(void)
{
    machine_t *machine = machine_any();

    if (mishaps.admin.request)
        return;
    if (one_in(3))
        admin_pause(!mishaps.paused);
    else if (one_in(5))
        caller_ask(&mishaps.admin, PB__MESSAGE__BODY_LIST_WORKERS, admin_undo);
    else
        admin_control(machine, chance_between(PB__WORKER_CONTROL__ACTION__DRAIN,
                                              PB__WORKER_CONTROL__ACTION__STOP));
}

static void on_mishap(void *unused)
{
    static void (*const kinds[])(void) = {
        manager_crash, manager_plan_crash, manager_plan_crash, manager_plan_crash, clock_step,
        disk_fill,     worker_crash,       worker_crash,       connection_reset,   connection_reset,
        partition,     partition,          partition,          owner_returns,      worker_shut_down,
        admin_meddle,  admin_meddle,
    };
    enum {
        MANAGERS_OWN = 6
    };

    if (scenario.graph && scenario.regime == REGIME_ANYTHING && one_in(2))
        (one_in(3) ? held_file_lose : worker_crash)();
    else
        kinds[chance_bits() %
              (scenario.regime == REGIME_MANAGER ? MANAGERS_OWN : COUNT_OF(kinds))]();
    event_after(&mishaps.next, chance_between(0, 2 * mishaps.mean_gap), on_mishap, unused);
}

static void on_faults_over(void *unused)
{
    trace("faults stop");
    scenario.faults_over = true;
    weather = (weather_t){.latency = weather.latency};
    event_clear(&mishaps.next);
    head.planned.point = CRASH_NOT;
    if (!mishaps.admin.request)
        admin_undo(unused, NULL);
}

void mishaps_start(void)
{
    mishaps = (typeof(mishaps)){.mean_gap = scenario.span / chance_spread(1, 24)};
    caller_open(&mishaps.admin, "admin", scenario.people[0], NULL);
    event_after(&mishaps.end, scenario.span, on_faults_over, NULL);
    if (scenario.regime == REGIME_CALM)
        return;
    event_after(&mishaps.next, chance_between(0, mishaps.mean_gap), on_mishap, NULL);
    if (one_in(2))
        manager_plan_crash();
    if (scenario.regime == REGIME_ANYTHING) {
        weather.loss = ONE_OF(unsigned, 0, 0, 100, 20, 5);
        weather.duplication = ONE_OF(unsigned, 0, 0, 50, 5);
        weather.reordering = ONE_OF(unsigned, 0, 0, 50, 8);
    }
}

/* The backup may be from a time when the queue was paused, or a worker drained. */
void mishaps_on_restore(void)
{
    mishaps.paused = true;
    for (int i = 0; i < scenario.machine_count; i++)
        mishaps.drained[i] = true;
}

bool mishaps_are_over(void)
{
    return scenario.faults_over && !mishaps.admin.request && !head.full;
}

void mishaps_stop(void)
{
    caller_close(&mishaps.admin);
    for (int i = 0; i < scenario.machine_count; i++)
        event_clear(&scenario.machines[i].owner_leaves);
}
