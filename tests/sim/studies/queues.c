/* What a long queue of one-task jobs costs the core, for each way in which they can wait. */
#include "tests/sim/studies/pool.h"

#include <malloc.h>
#include <stdio.h>

#define WORKERS 4
#define SLOTS 4
#define WORKER_MEMORY (16 * GIB)
#define SUBMITTED_AT_ONCE 200
#define GROWTH_ALLOWED 2

typedef struct {
    Pb__JobOptions options;
    Pb__Needs needs;
    uint64_t after;
} draft_t;

typedef struct {
    const char *name;
    void (*draft)(draft_t *draft, uint32_t number); /* which is also its id, from 1 */
    bool half_stuck;
} queue_t;

static struct {
    uint64_t ended, expected;
} progress;

static void draft_plain(draft_t *draft, uint32_t number)
{
    (void)draft, (void)number;
}

static void draft_requests(draft_t *draft, uint32_t number)
{
    draft->needs.memory = (number % 2 ? 100 * WORKER_MEMORY : 100 * MIB) + number;
}

static void draft_large(draft_t *draft, uint32_t number)
{
    draft->needs.memory = WORKER_MEMORY / 2 + number;
}

static void draft_pinned(draft_t *draft, uint32_t number)
{
    draft->options.on = number % 2 ? "nowhere" : "w1";
}

static void draft_licensed(draft_t *draft, uint32_t number)
{
    static Pb__Resource seat, *resources[] = {&seat};

    (void)number;
    seat = (Pb__Resource)PB__RESOURCE__INIT;
    seat.name = "seat";
    seat.count = draft->needs.n_resources = 1;
    draft->needs.resources = resources;
}

static void draft_grouped(draft_t *draft, uint32_t number)
{
    draft->options.group = "g";
    draft->options.weight = number % 3;
}

static void draft_chained(draft_t *draft, uint32_t number)
{
    draft->after = number - 1;
}

static void draft_fanned(draft_t *draft, uint32_t number)
{
    draft->after = number > 1;
}

static const queue_t queues[] = {
    {"alike", draft_plain, false},
    {"own memory; half fit nowhere", draft_requests, true},
    {"one fills a worker's memory", draft_large, false},
    {"--on one worker, or on none", draft_pinned, true},
    {"one of two licence seats", draft_licensed, false},
    {"in one group, by weight", draft_grouped, false},
    {"each after the last", draft_chained, false},
    {"all after the first", draft_fanned, false},
};

static void on_start(run_t *run)
{
    run->work = MILLISECOND;
}

static void on_end(const run_t *run)
{
    progress.ended += run->reason == PB__REASON__SUCCEEDED;
}

static bool all_have_ended(void)
{
    return progress.ended == progress.expected;
}

static void host_describe(const host_t *host, Pb__NodeStatus *node, arena_t *arena)
{
    (void)host, (void)arena;
    node->memory = WORKER_MEMORY;
}

static void jobs_submit(port_t *user, const queue_t *queue, uint32_t count)
{
    for (uint32_t number = 1; number <= count; number++) {
        draft_t draft = {PB__JOB_OPTIONS__INIT, PB__NEEDS__INIT, 0};

        queue->draft(&draft, number);
        draft.options.kind = number;
        draft.options.needs = &draft.needs;
        draft.options.after = &draft.after;
        draft.options.n_after = draft.after != 0;
        pool_submit(user, draft.options, 1, 0);
        if (number % SUBMITTED_AT_ONCE == 0 || number == count)
            pool_run_for(SECOND / 20);
    }
}

/* Returns the core's microseconds for each job. All are queued before any worker comes. */
static double queue_run(const queue_t *queue, uint32_t count, double *bytes_each)
{
    static const workload_t workload = {.start = on_start, .end = on_end};
    static const named_count_t seats = {"seat", 2};
    core_settings_t settings = pool_settings();
    head_costs_t costs = {0};

    settings.resources = (named_counts_t){&seats, 1};
    chance_seed(1);
    pool_open(settings, &workload);
    head.costs = &costs;
    progress.ended = 0;
    progress.expected = queue->half_stuck ? count / 2 : count;

    port_t *user = pool_add_user();

    pool_await_all();
    jobs_submit(user, queue, count);
    for (int i = 0; i < WORKERS; i++)
        pool_add_host(SLOTS)->describe = host_describe;
    pool_run_until(all_have_ended);

    size_t before = mallinfo2().uordblks;

    core_destroy(&head.core);
    *bytes_each = (double)(before - mallinfo2().uordblks) / count;
    pool_close();
    return (double)costs.core / 1e3 / count;
}

bool study_queues(uint32_t count)
{
    bool linear = true;

    printf("The core's time for each job, with a tenth of %u and with all; and its memory:\n",
           count);
    for (const queue_t *queue = queues; queue < queues + COUNT_OF(queues); queue++) {
        double bytes, few = queue_run(queue, howmany(count, 10), &bytes);
        double all = queue_run(queue, count, &bytes);

        printf("%-30s %7.1f us %7.1f us %7.0f bytes\n", queue->name, few, all, bytes);
        fflush(stdout);
        linear &= all < GROWTH_ALLOWED * few;
    }
    return linear;
}
