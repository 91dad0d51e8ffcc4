/* Learned placement against a lower bound and against first-free-slot dispatch. The manager starts
 * each case knowing only the workers' calibrations, which are up to 25% off. */
#include "tests/sim/studies/mixed_case.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#define LOSSES_LISTED 8
#define WORTH_LISTING 0.01

typedef struct {
    const mixed_machine_t *machine;
    host_t *host;
    uint32_t running;
    event_t change;
} desk_t;

/* Each time is its excess over the lower bound, as a fraction. */
typedef struct {
    uint64_t seed;
    spread_t spread;
    size_t tasks;
    uint32_t slots;
    double first_free, learned, speculating;
} row_t;

typedef VECTOR(row_t) rows_t;

static struct {
    const mixed_case_t *drawn;
    desk_t desks[MIXED_MACHINES_LIMIT];
    ranges_t done;
    int64_t began;
} trial;

static void desk_pace(desk_t *desk)
{
    host_set_pace(desk->host, mixed_pace(desk->machine, desk->running, agenda_now() - trial.began));
}

static void on_load_change(void *subject)
{
    desk_t *desk = subject;

    desk->host->outside_load = (float)mixed_load(desk->machine, agenda_now() - trial.began);
    desk_pace(desk);
    event_after(&desk->change, desk->machine->period, on_load_change, desk);
}

static void on_start(run_t *run)
{
    desk_t *desk = &trial.desks[run->host->number];

    run->work = trial.drawn->works.at[run->task - 1];
    run->cpu_time = (uint64_t)(run->work / desk->machine->speed);
    desk->running++;
    desk_pace(desk);
}

static void on_end(const run_t *run)
{
    desk_t *desk = &trial.desks[run->host->number];

    if (run->reason == PB__REASON__WORKER_LOST)
        return;
    if (run->reason == PB__REASON__SUCCEEDED)
        ranges_add(&trial.done, run->task, run->task);
    desk->running--;
    desk_pace(desk);
}

static bool job_is_done(void)
{
    return trial.done.count == 1 && ranges_size(&trial.done) == trial.drawn->works.count;
}

static double job_time(const mixed_case_t *drawn, bool speculate)
{
    static const workload_t workload = {.start = on_start, .end = on_end};
    Pb__JobOptions options = PB__JOB_OPTIONS__INIT;

    trial = (typeof(trial)){.drawn = drawn};
    pool_open(pool_settings(), &workload);
    for (uint32_t i = 0; i < drawn->machine_count; i++) {
        desk_t *desk = &trial.desks[i];

        desk->machine = &drawn->machines[i];
        desk->host = pool_add_host(desk->machine->slots);
        desk->host->calibration = (float)desk->machine->calibration;
        desk->host->outside_load = (float)mixed_load(desk->machine, 0);
    }

    port_t *user = pool_add_user();

    pool_await_all();
    trial.began = agenda_now();
    for (uint32_t i = 0; i < drawn->machine_count; i++)
        on_load_change(&trial.desks[i]);
    options.speculate = speculate;
    pool_submit(user, options, (uint32_t)drawn->works.count, 0);
    pool_run_until(job_is_done);

    int64_t took = agenda_now() - trial.began;

    for (uint32_t i = 0; i < drawn->machine_count; i++)
        event_clear(&trial.desks[i].change);
    free(trial.done.at);
    pool_close();
    return (double)took;
}

static row_t case_run(uint64_t seed)
{
    mixed_case_t drawn = mixed_case_draw(seed);
    double bound = mixed_lower_bound(&drawn);
    row_t row = {seed, drawn.spread, drawn.works.count, .slots = drawn.slots};

    trace_set_replay("in case %lu\n", seed);
    row.first_free = mixed_first_free(&drawn) / bound - 1;
    row.learned = job_time(&drawn, false) / bound - 1;
    row.speculating = job_time(&drawn, true) / bound - 1;
    expect(MIN(row.first_free, MIN(row.learned, row.speculating)) > -1e-6,
           "a schedule beats the lower bound");
    free(drawn.works.at);
    return row;
}

/* Of the cases with that spread (SPREADS for any) and that many tasks a slot. */
static row_t medians_print(const rows_t *rows, const char *title, spread_t spread, double least,
                           double below)
{
    figures_t first_free = {0}, learned = {0}, speculating = {0};
    size_t losses = 0;

    for (const row_t *row = rows->at; row < rows->at + rows->count; row++) {
        double each = (double)row->tasks / row->slots;

        if ((spread != SPREADS && row->spread != spread) || each < least || each >= below)
            continue;
        VECTOR_PUSH(first_free, row->first_free);
        VECTOR_PUSH(learned, row->learned);
        VECTOR_PUSH(speculating, row->speculating);
        losses += 1 + row->learned > (1 + row->first_free) * (1 + WORTH_LISTING);
    }

    row_t medians = {.first_free = figures_quantile(&first_free, 0.5),
                     .learned = figures_quantile(&learned, 0.5),
                     .speculating = figures_quantile(&speculating, 0.5)};

    printf("%-22s %6zu %11.1f%% %8.1f%% %12.1f%% %7zu\n", title, learned.count,
           100 * medians.first_free, 100 * medians.learned, 100 * medians.speculating, losses);
    free(first_free.at);
    free(learned.at);
    free(speculating.at);
    return medians;
}

static double loss_of(const row_t *row)
{
    return (1 + row->learned) / (1 + row->first_free) - 1;
}

static int worst_first(const void *one, const void *other)
{
    return (loss_of(one) < loss_of(other)) - (loss_of(one) > loss_of(other));
}

static void losses_print(rows_t *rows)
{
    qsort(rows->at, rows->count, sizeof *rows->at, worst_first);
    for (const row_t *row = rows->at;
         row < rows->at + MIN(rows->count, LOSSES_LISTED) && loss_of(row) > WORTH_LISTING; row++)
        printf("case %lu takes %.0f%% longer than first-free: %zu %s tasks on %u slots\n",
               row->seed, 100 * loss_of(row), row->tasks, spread_names[row->spread], row->slots);
}

bool study_placement(uint64_t first_seed, uint64_t cases)
{
    rows_t rows = {0};

    for (uint64_t seed = first_seed; seed < first_seed + cases; seed++)
        VECTOR_PUSH(rows, case_run(seed));
    printf("Median excess over the lower bound, and cases lost to first-free by over 1%%:\n"
           "%-22s %6s %12s %9s %13s %7s\n",
           "", "cases", "first-free", "learned", "--speculate", "lost");

    row_t all = medians_print(&rows, "all", SPREADS, 0, INFINITY);

    for (spread_t spread = 0; spread < SPREADS; spread++)
        medians_print(&rows, spread_names[spread], spread, 0, INFINITY);
    medians_print(&rows, "1 to 4 tasks a slot", SPREADS, 0, 4);
    medians_print(&rows, "4 to 15 tasks a slot", SPREADS, 4, 15);
    medians_print(&rows, "15 to 50 tasks a slot", SPREADS, 15, 50);
    medians_print(&rows, "50 to 200 tasks a slot", SPREADS, 50, INFINITY);
    losses_print(&rows);
    free(rows.at);
    return all.learned <= 0.1 && all.learned <= all.first_free / 2;
}
