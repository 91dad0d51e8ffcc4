/* What very many workers cost the manager. Simulated time does not wait for it, so a share over
 * 100% is work that one real core could not keep up with. ZeroMQ and encryption are not counted. */
#include "tests/sim/studies/pool.h"

#include <malloc.h>
#include <stdio.h>
#include <stdlib.h>

#define PHASE (5 * SECOND)
#define SMALL_JOBS_A_SECOND 100

static struct {
    uint64_t ended;
    unsigned fails_one_in;
    head_costs_t costs;
    int64_t began;
    uint64_t messages;
    bool keeps_up;
} phase;

static void on_start(run_t *run)
{
    run->work = SECOND * (0.5 + chance_fraction());
    run->code = one_in(phase.fails_one_in);
    run->reason = run->code ? PB__REASON__EXITED : PB__REASON__SUCCEEDED;
}

static void on_end(const run_t *run)
{
    phase.ended += run->reason != PB__REASON__WORKER_LOST;
}

static void phase_begin(void)
{
    phase.ended = 0;
    phase.costs = (head_costs_t){0};
    phase.began = agenda_now();
    phase.messages = head.messages;
}

static void phase_end(const char *name)
{
    double seconds = (double)(agenda_now() - phase.began) / SECOND;
    double core = (double)phase.costs.core / 1e9, store = (double)phase.costs.store / 1e9;

    printf("%-34s %5.1f s %10.0f %8.0f %7.2f s %4.0f%% %7.2f s %4.0f%% %7.0f ms\n", name, seconds,
           (double)(head.messages - phase.messages) / seconds, (double)phase.ended / seconds, core,
           100 * core / seconds, store, 100 * store / seconds, (double)phase.costs.longest / 1e6);
    phase.keeps_up &= MAX(core, store) < MAX(seconds, (double)PHASE / SECOND);
    phase_begin();
}

static void small_jobs_run(port_t *user)
{
    Pb__JobOptions options = PB__JOB_OPTIONS__INIT;

    for (int i = 0; i < SMALL_JOBS_A_SECOND * PHASE / SECOND; i++) {
        pool_submit(user, options, 1, 0);
        pool_run_for(SECOND / SMALL_JOBS_A_SECOND);
    }
}

static void idle_phases(port_t *user)
{
    Pb__JobOptions options = PB__JOB_OPTIONS__INIT;

    pool_await_all();
    phase_end("all join at once");
    pool_run_for(2 * PHASE);
    phase_end("idle");
    small_jobs_run(user);
    phase_end("100 one-task jobs a second");
    options.on = "nowhere";
    pool_submit(user, options, 1, 0);
    small_jobs_run(user);
    phase_end("the same, behind one that is stuck");
}

static void busy_phases(port_t *user, host_t **hosts, uint32_t workers)
{
    Pb__JobOptions options = PB__JOB_OPTIONS__INIT;

    options.retries = 1;
    pool_submit(user, options, JOB_TASKS_LIMIT, 0);
    pool_run_for(PHASE);
    phase_end("1 s tasks");
    phase.fails_one_in = 100;
    pool_run_for(PHASE);
    phase_end("1 s tasks, 1% failing");
    phase.fails_one_in = 0;
    head_crash(false, MILLISECOND);
    pool_await_all();
    phase_end("restart, until all are adopted");
    for (uint32_t i = 0; i < workers; i += 10)
        host_crash(hosts[i], HOUR);
    pool_run_for(2 * PHASE);
    phase_end("a tenth of the workers are lost");
}

bool study_scale(uint32_t workers)
{
    static const workload_t workload = {.start = on_start, .end = on_end};
    host_t **hosts = mem_zeroed(workers * sizeof *hosts);

    chance_seed(1);
    pool_open(pool_settings(), &workload);
    head.costs = &phase.costs;
    phase.keeps_up = true;
    for (uint32_t i = 0; i < workers; i++)
        hosts[i] = pool_add_host(1);

    port_t *user = pool_add_user();

    printf("%u workers of one slot. Processor time, and its share of the simulated time:\n"
           "%-34s %7s %10s %8s %15s %15s %10s\n",
           workers, "", "lasts", "messages/s", "tasks/s", "core", "store", "longest");
    phase_begin();
    idle_phases(user);
    busy_phases(user, hosts, workers);

    size_t before = mallinfo2().uordblks;

    core_destroy(&head.core);
    printf("The core holds %.0f MiB.\n", (double)(before - mallinfo2().uordblks) / MIB);
    pool_close();
    free(hosts);
    return phase.keeps_up;
}
